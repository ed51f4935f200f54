"""Pages of history, by `ts`. Slack may repeat or overshoot, so callers filter by time."""

from panelist.adapters.slack.api import Api, Json, micros, timestamp


async def messages_since(
    api: Api, channel: str, since: int, *, whole_page: bool = False
) -> dict[str, Json]:
    """The top of a channel back to `since`; with `whole_page`, to the end of that page."""
    found = {}
    async for page in api.pages(
        "conversations.history",
        "messages",
        channel=channel,
        oldest=None if whole_page else timestamp(since - 1),
        limit=200,
        include_all_metadata=True,
    ):
        found.update({entry["ts"]: entry for entry in page})
        if any(micros(entry["ts"]) < since for entry in page):
            break
    return found


async def replies_since(api: Api, channel: str, thread: str, since: int) -> dict[str, Json]:
    pages = api.pages(
        "conversations.replies",
        "messages",
        channel=channel,
        ts=thread,
        oldest=timestamp(since - 1),
        limit=200,
        include_all_metadata=True,
    )
    return {entry["ts"]: entry async for page in pages for entry in page}
