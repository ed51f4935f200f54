"""Slack's markup reaches the model as readable text, and addresses only whom it should."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.adapters.slack.reading import Reader
from panelist.core.team.mentions import read_mentions
from tests.adapters.slack.harness import heard, listening
from tests.support import until


def rich(*containers):
    return [{"type": "rich_text", "elements": list(containers)}]


def container(kind, *parts, **fields):
    elements = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
    return {"type": f"rich_text_{kind}", "elements": elements, **fields}


def addressed(inbox, message):
    return list(read_mentions(message.typed or message.text, inbox.team).agents)


@pytest.fixture
async def read(slack, inbox):
    async with listening(slack, inbox):
        await until(lambda: len(slack.space.groups) == 2 and inbox.values)
        yield lambda text, **how: heard(slack, inbox, text, **how)


@pytest.mark.parametrize(
    ("sent", "text"),
    [
        (
            "see <https://a.example/?x=1&amp;y=2|the plan>",
            "see [the plan](https://a.example/?x=1&y=2)",
        ),
        ("<https://a.example> <http://b.example|b.example>", "https://a.example http://b.example"),
        ("<mailto:analyst@a.example|analyst@a.example>", "analyst@a.example"),
        ("<!here> <!date^1^{date}|1 January> <#C9|plans>", "@here 1 January #plans"),
        ("&lt; stays as typed", "&lt; stays as typed"),
        ("run ```ls -l``` now", "run\n```\nls -l\n```\nnow"),
    ],
)
async def test_tokens_and_entities(read, sent, text):
    assert (await read(sent)).text == text


async def test_people_and_channels_by_name(slack, read):
    slack.add_channel("layoffs", kind="private_channel")
    public, private = slack.id_of("random"), slack.id_of("layoffs")
    message = await read(f"ask {slack.mention('bob')} in <#{public}> or <#{private}|>")
    assert message.text == f"ask @bob in #random or #{private}"
    assert message.mentions_people


async def test_an_agents_group_addresses_it_and_a_namesake_does_not(slack, inbox, read):
    group = slack.mention("analyst")
    slack.add_person("writer")
    other = slack.space.add_group("design", "Design", "U1")["id"]
    message = await read(f"{group}hi {slack.mention('writer')} <!subteam^{other}|@writer>")
    assert message.text == "@analyst hi @writer @writer"
    assert addressed(inbox, message) == ["analyst"]


@pytest.mark.parametrize(
    "text", ["> @writer said\n@analyst check", "```@writer\nx``` @analyst", "`@writer` @analyst"]
)
async def test_code_and_quotes_end_where_slack_ends_them(inbox, read, text):
    assert addressed(inbox, await read(text)) == ["analyst"]


async def test_rich_text(slack, inbox, read):
    bold = {"type": "text", "text": "this ", "style": {"bold": True}}
    code = {"type": "text", "text": "@writer", "style": {"code": True}}
    blocks = rich(
        container("quote", "@writer said\nso"),
        container("section", "@analyst read ", bold, code, {"type": "not_yet_invented"}),
        container("preformatted", "```\n@writer"),
        container("list", container("section", "a"), container("section", "b"), style="ordered"),
    )
    message = await read("fallback", blocks=blocks)
    assert message.text == (
        "> @writer said\n> so\n\n@analyst read **this** `@writer`\n\n"
        "````\n```\n@writer\n````\n\n1. a\n2. b"
    )
    assert addressed(inbox, message) == ["analyst"]


async def test_a_forward_is_read_but_addresses_nobody(slack, inbox, read):
    file = slack.add_file("q3.csv", "text/csv", b"1")
    share = {"is_share": True, "author_name": "Bob", "text": "@writer go\nnow", "files": [file]}
    message = await read("", attachments=[share])
    assert message.text == "> Forwarded from Bob:\n> @writer go\n> now"
    assert (message.typed, message.attachments[0].name) == ("", "q3.csv")


async def test_a_pasted_table_and_a_bots_blocks(read):
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in ("ab", "12")]
    pasted = await read("sum", attachments=[{"blocks": [{"type": "table", "rows": rows}]}])
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Build &amp; test failed"}}
    card = await read("", by="ci", bot=True, blocks=[section])
    assert pasted.text == "sum\n\n> | a | b |\n> | --- | --- |\n> | 1 | 2 |"
    assert card.text == "Build & test failed"


_WORDS = ["table", "mrkdwn", "link", "user", "channel", "<@U1|a>", "<!", "```", "&gt; a\nb"]
_WORDS += [f"rich_text_{kind}" for kind in ("section", "list", "quote", "preformatted")]
_KEYS = ["type", "elements", "text", "rows", "style", "indent", "url", "user_id", "fields"]
_ANY_JSON = st.recursive(
    st.none() | st.integers(-2, 5) | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner),
    max_leaves=12,
)


@given(st.lists(_ANY_JSON, max_size=3))
def test_blocks_of_any_shape_leave_something_to_read(blocks):
    reader = Reader("U0", name=lambda _: "", agent=lambda _: "")
    assert reader.own_words({"text": "plain", "blocks": blocks}).strip()
