"""Reads channels and threads. Pages may repeat or overshoot, so entries are kept by `ts`."""

from collections.abc import AsyncIterator

from panelist.adapters.slack.api import Api, Json
from panelist.adapters.slack.timestamps import to_stored_time, to_ts
from panelist.core.chat.messages import Room

_SCOPE_PREFIXES = {
    "public_channel": "channels",
    "private_channel": "groups",
    "im": "im",
    "mpim": "mpim",
}


async def joined_channels(api: Api) -> list[Json]:
    kinds = [kind for kind, prefix in _SCOPE_PREFIXES.items() if not api.me.lacks(f"{prefix}:read")]
    pages = api.pages(
        "users.conversations", "channels", types=",".join(kinds), exclude_archived=True, limit=999
    )
    return [channel async for page in pages for channel in page]


async def messages_before(api: Api, room: Room, before: str, limit: int) -> AsyncIterator[Json]:
    """Yield the `limit` latest entries and some more, since the caller skips those of no use.

    A reply is waiting for this, so it does not wait out a rate limit.
    """
    args: Json = {"channel": room.channel, "latest": before or None, "retries": False}
    if room.thread:
        pages = api.pages("conversations.replies", "messages", ts=room.thread, limit=999, **args)
    else:
        pages = api.pages("conversations.history", "messages", limit=2 * limit, **args)
    read = 0
    async for page in pages:
        for entry in page:
            if not before or to_stored_time(entry["ts"]) < to_stored_time(before):
                read += 1
                yield entry
        # A thread comes oldest first, so its latest messages are on its last page.
        if read >= 2 * limit and not room.thread:
            return


async def messages_since(
    api: Api, channel: str, since: int, *, whole_page: bool = False, paced: bool = False
) -> dict[str, Json]:
    """Read the top of a channel back to `since`, or with `whole_page` to the end of that page."""
    found = {}
    async for page in api.pages(
        "conversations.history",
        "messages",
        paced=paced,
        channel=channel,
        oldest=None if whole_page else to_ts(since - 1),
        limit=200,
        include_all_metadata=True,
    ):
        found.update({entry["ts"]: entry for entry in page})
        if any(to_stored_time(entry["ts"]) < since for entry in page):
            break
    return found


async def replies_since(
    api: Api, channel: str, thread: str, since: int, *, paced: bool = False
) -> dict[str, Json]:
    pages = api.pages(
        "conversations.replies",
        "messages",
        paced=paced,
        channel=channel,
        ts=thread,
        oldest=to_ts(since - 1),
        limit=200,
        include_all_metadata=True,
    )
    return {entry["ts"]: entry async for page in pages for entry in page}
