"""Every text and address that a message shows reaches the agents."""

import itertools
import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from panelist.adapters.discord.content import all_text

MEDIA = {"url": "https://example.com/WORD", "placeholder": "hash", "proxy_url": "https://proxy"}
LEAVES = [
    {"type": 10, "content": "# WORD\nWORD"},
    {"type": 2, "style": 5, "label": "WORD", "url": "https://example.com/WORD"},
    {"type": 2, "style": 1, "label": "WORD", "custom_id": "secret"},
    {"type": 3, "placeholder": "WORD", "options": [{"label": "WORD", "value": "secret"}]},
    {"type": 11, "media": MEDIA, "description": "WORD"},
    {"type": 12, "items": [{"media": MEDIA, "description": "WORD"}]},
    {"type": 13, "file": MEDIA, "name": "WORD.pdf"},
    {"type": 14, "divider": True},
    {"type": 99, "caption": "WORD", "link": {"href": "https://example.com/WORD"}},
]


def holders(inner):
    return st.one_of(
        st.builds(
            lambda kind, items: {"type": kind, "components": items},
            st.sampled_from([1, 17, 98]),
            st.lists(inner, max_size=3),
        ),
        st.builds(lambda a, b: {"type": 9, "components": [a], "accessory": b}, inner, inner),
    )


@settings(max_examples=60)
@given(st.lists(st.recursive(st.sampled_from(LEAVES), holders, max_leaves=10)), st.booleans())
def test_any_tree_of_components_gives_up_all_its_text_in_order(components, forwarded):
    numbers = itertools.count()
    source = re.sub("WORD", lambda _: f"word{next(numbers)}x", json.dumps(components))
    message = {"flags": 1 << 15, "content": "", "components": json.loads(source)}
    text = all_text({"message_snapshots": [{"message": message}]} if forwarded else message)
    assert re.findall(r"word\d+x", text) == re.findall(r"word\d+x", source)
    assert text.count("https://example.com/") == source.count("https://example.com/")
    assert not re.search("secret|hash|proxy", text)


def test_an_embed_gives_its_addresses():
    embed = {"author": {"name": "CI", "url": "https://example.com/ci"}, "image": MEDIA}
    assert all_text({"embeds": [embed]}).split("\n") == [
        "> CI",
        "> https://example.com/ci",
        "> https://example.com/WORD",
    ]


async def test_a_card_addresses_nobody(rig, server):
    await rig.listen()
    card = [{"type": 17, "components": [{"type": 10, "content": "@analyst build failed"}]}]
    message = await rig.heard("", by="ci", bot=True, flags=1 << 15, components=card)
    assert (message.text, message.typed) == ("> @analyst build failed", "")
