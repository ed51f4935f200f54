"""Slack's markup reaches the model as readable text, and addresses only whom it should."""

import json
import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panelist.adapters.slack.mrkdwn import Mrkdwn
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


async def test_a_typed_command_keeps_a_persons_name_unless_it_erases(slack, read):
    app, bob = slack.mention("app"), slack.mention("bob")
    assert (await read(f"{app} remember {bob} pays")).typed == "@panel remember bob pays"
    assert (await read(f"{app} erase person {bob}")).typed.endswith(slack.id_of("bob"))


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


def read_alone(message):
    reader = Reader(Mrkdwn("U0", name=lambda _: "", agent=lambda _: ""))
    return "\n\n".join(filter(None, (reader.own_words(message), reader.cards(message))))


@pytest.mark.slow
@given(st.lists(_ANY_JSON, max_size=3))
def test_blocks_of_any_shape_leave_something_to_read(blocks):
    assert read_alone({"text": "plain", "blocks": blocks, "attachments": blocks}).strip()


@pytest.mark.parametrize("kind", ["attachment_mention", "message_mention", "not_yet_invented"])
def test_an_element_with_only_an_address_gives_it(kind):
    element = {"type": kind, "url": "https://a.example/1", "channel_id": "C1", "message_ts": "1.2"}
    blocks = rich(container("section", "review ", element, " please"))
    assert read_alone({"blocks": blocks}) == "review https://a.example/1 please"


def test_an_address_that_only_the_plain_text_has_is_read_once():
    link = {"type": "link", "url": "https://a.example/?a=1&b=2"}
    blocks = rich(container("section", link, " and ", {"type": "canvas", "file_id": "F1"}))
    text = "<https://a.example/?a=1&amp;b=2> and <https://a.example/docs/F1|Plan>"
    shown = read_alone({"text": text, "blocks": blocks})
    assert shown.split() == [link["url"], "and", "https://a.example/docs/F1"]


def test_a_date_without_a_fallback_is_spelt_out():
    date = {"type": "date", "timestamp": 1_800_000_000, "format": "{date_short}"}
    assert read_alone({"blocks": rich(container("section", "by ", date))}).startswith(
        "by 2027-01-15"
    )


@pytest.mark.parametrize("kind", ["table", "data_table"])
def test_a_tables_cells_stay_in_their_columns(kind):
    def cell(text):
        return {"type": "raw_text", "text": text}

    rows = [[*map(cell, "abc")], [cell("EU"), None, cell("20")]]
    rows.append([cell("x|y"), cell("1\n2"), {"type": "raw_number", "value": 0}])
    assert read_alone({"blocks": [{"type": kind, "rows": rows}]}).split("\n")[2:] == [
        "| EU |  | 20 |",
        "| x\\|y | 1<br>2 | 0 |",
    ]


def test_an_alerts_headline_fields_and_buttons_are_read():
    button = {"type": "button", "text": {"type": "plain_text", "text": "Runbook"}, "value": "v1"}
    card = {
        "color": "#d00",
        "title": "CPU high",
        "title_link": "https://a.example/1",
        "fields": [{"title": "Host", "value": "db1", "short": True}],
        "footer": "Grafana",
        "blocks": [{"type": "actions", "elements": [{**button, "url": "https://a.example/2"}]}],
    }
    assert read_alone({"text": "FIRING", "attachments": [card]}) == (
        "FIRING\n\n> [CPU high](https://a.example/1)\n> Host: db1\n> Grafana\n"
        "> [Runbook](https://a.example/2)"
    )


def _shapes(**fields):
    """TEXT and URL stand for a text and an address, which the test makes unique."""
    return st.fixed_dictionaries(
        {k: v if isinstance(v, st.SearchStrategy) else st.just(v) for k, v in fields.items()}
    )


def _some(strategy):
    return st.lists(strategy, max_size=3)


_INLINE = st.one_of(
    _shapes(type="text", text="TEXT", style=st.sampled_from([{}, {"bold": True}, {"code": True}])),
    _shapes(type=st.sampled_from(["link", "canvas", "new"]), url="URL", text="TEXT"),
    _shapes(type=st.sampled_from(["link", "message_mention"]), url="URL"),
    _shapes(type="new", label="TEXT", target_url="URL"),
)
_LABEL = _shapes(type=st.sampled_from(["mrkdwn", "plain_text", "raw_text"]), text="TEXT")
_RICH = st.sampled_from([f"rich_text_{kind}" for kind in ("section", "quote", "preformatted")])
_BLOCK = st.recursive(
    _LABEL
    | _shapes(type=_RICH, elements=_some(_INLINE))
    | _shapes(type="image", image_url="URL", alt_text="TEXT", title=_LABEL)
    | _shapes(type="button", url="URL", text=_LABEL),
    lambda inner: st.one_of(
        _shapes(type=st.sampled_from(["rich_text", "rich_text_list"]), elements=_some(inner)),
        _shapes(type="section", text=_LABEL, fields=_some(_LABEL), accessory=inner),
        _shapes(type="table", rows=_some(_some(inner | st.none()))),
        _shapes(type="new", title="TEXT", url="URL", body=inner, children=_some(inner)),
    ),
    max_leaves=6,
)
_CARD = _shapes(
    pretext="TEXT",
    title="TEXT",
    title_link="URL",
    text="TEXT",
    footer="TEXT",
    image_url="URL",
    fields=_some(_shapes(title="TEXT", value="TEXT")),
    blocks=_some(_BLOCK),
)


@settings(max_examples=60)
@given(_shapes(blocks=_some(_BLOCK), attachments=st.lists(_CARD, max_size=1)))
def test_every_text_and_address_in_any_tree_of_blocks_is_read(shape):
    numbers = count()
    source = re.sub("TEXT|URL", lambda found: f"{found[0]}{next(numbers)}z", json.dumps(shape))
    source = source.replace("URL", "https://a.example/")
    shown = read_alone(json.loads(source))
    assert [
        word for word in re.findall(r"(?:TEXT|https)\S*?\d+z", source) if word not in shown
    ] == []
