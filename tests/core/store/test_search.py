from dataclasses import replace
from itertools import count

import pytest

from panelist.core.chat.messages import Message, Room
from panelist.core.store.history import END
from panelist.core.support.clock import now
from tests.core.rig import ALICE, GENERAL

PUBLIC = replace(GENERAL, thread="public")
OTHER_PUBLIC = replace(GENERAL, thread="other")
PRIVATE = replace(GENERAL, thread="private")
# The index sees the words of this channel's key within the words of GENERAL's key, and vice versa.
ELSEWHERE = Room(GENERAL.platform, GENERAL.workspace, f"{GENERAL.channel}-2")
_numbers = count()


async def write(store, room, *texts):
    async with store.db.transaction(room.top.key):
        await store.rooms.ensure(room, public=room != PRIVATE)
        for text in texts:
            state = await store.rooms.get(room)
            position = max(now(), state.position + 1)
            message = Message(room, f"s{next(_numbers)}", ALICE, text)
            await store.history.add(message, "person", position)
            await store.rooms.heard(room, position, position, "", addressed=True)


async def search(store, room, words, limit=10, share_threads=True):
    state = await store.rooms.get(room)
    found = await store.search.history(state, words, END, limit, share_threads=share_threads)
    return [match.entry.text for match in found]


@pytest.fixture
async def budgets(store):
    await write(store, GENERAL, "budget early")
    for room in (PUBLIC, OTHER_PUBLIC, PRIVATE):
        await write(store, room, f"budget {room.thread}")
    await write(store, GENERAL, "budget late")
    await write(store, ELSEWHERE, "budget elsewhere")


@pytest.mark.parametrize(
    ("room", "share_threads", "seen"),
    [
        (GENERAL, True, "early public other late"),
        (PUBLIC, True, "early public other late"),
        (PRIVATE, True, "early private"),
        (ELSEWHERE, True, "elsewhere"),
        (GENERAL, False, "early late"),
        (PUBLIC, False, "early public"),
    ],
)
async def test_a_search_stays_within_its_audience(store, budgets, room, share_threads, seen):
    found = await search(store, room, "budgets", share_threads=share_threads)
    assert set(found) == {f"budget {word}" for word in seen.split()}


async def test_what_a_reset_hid_is_not_found_from_another_room(store, budgets):
    await store.rooms.reset(OTHER_PUBLIC)
    assert "budget other" not in await search(store, GENERAL, "budget")
    await store.rooms.reset(GENERAL)
    assert await search(store, GENERAL, "budget") == []
    assert set(await search(store, PUBLIC, "budget")) == {"budget early", "budget public"}


async def test_a_match_says_where_and_when_it_was_written(store):
    before = now()
    await write(store, PUBLIC, "The launch is in May.")
    state = await store.rooms.get(GENERAL)
    [match] = await store.search.history(state, "launch", END, 5, share_threads=True)
    assert match.room == PUBLIC
    assert before <= match.sent_at <= now()


async def test_shared_history_is_reported_only_when_there_is_some(store):
    async def has_shared(room):
        return await store.search.has_shared_history(await store.rooms.get(room))

    await write(store, GENERAL, "one")
    await write(store, PRIVATE, "two")
    assert not await has_shared(GENERAL)
    await write(store, PUBLIC, "three")
    assert [await has_shared(room) for room in (GENERAL, PUBLIC, PRIVATE)] == [True, False, False]
    await write(store, GENERAL, "four")
    assert await has_shared(PUBLIC)


async def test_an_old_message_is_found_by_frequent_words_that_are_rare_together(store):
    await write(store, GENERAL, "The launch date is 3 May.")
    await write(store, GENERAL, *["The launch went well.", "What is the date?"] * 110)
    found = await search(store, GENERAL, "What is the launch date?", limit=1)
    assert found == ["The launch date is 3 May."]


async def test_a_rare_word_and_a_short_message_rank_first(store):
    long_paste = "Zanzibar " + "lorem ipsum " * 2000
    await write(store, GENERAL, "Zanzibar", long_paste, *["office"] * 20)
    assert await search(store, GENERAL, "Zanzibar office", 3) == ["Zanzibar", long_paste, "office"]


@pytest.mark.parametrize("words", ['"', "", "NEAR(a b) OR * : & | !", "channel: general", "the"])
async def test_no_text_is_query_syntax_and_the_channels_key_is_no_match(store, words):
    await write(store, GENERAL, "hello")
    assert await search(store, GENERAL, words) == []
