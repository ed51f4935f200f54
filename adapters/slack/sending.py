"""What every message of ours is sent with: its place, its metadata, and no link previews."""

from zlib import crc32

from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.core.chat.messages import Room

# Slack drops metadata whose type has a dot in it.
_METADATA_TYPE = "panelist_post"
_THREAD_REFUSALS = ("restricted_action_non_threadable_channel", "restricted_action_thread_locked")


def post_metadata(key: str, text: str = "") -> Json:
    """Everybody in the workspace can read metadata, so it holds only a checksum of the text."""
    payload = {"key": key, "sum": f"{crc32(text.encode()):08x}"}
    return {"event_type": _METADATA_TYPE, "event_payload": payload}


def our_metadata(entry: Json) -> Json:
    """Return the payload that `post_metadata` gave a message, or nothing."""
    metadata = entry.get("metadata") or {}
    if metadata.get("event_type") != _METADATA_TYPE:
        return {}
    return metadata.get("event_payload") or {}


async def send_message(
    api: Api, room: Room, metadata: Json, content: Json, *, wait: bool = False
) -> str:
    """Post a message and return its `ts`. With `wait`, rate limits are waited out.

    Every post has metadata, so in a thread only a stream is ever without it.
    """
    arguments = {
        **content,
        "channel": room.channel,
        "metadata": metadata,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    posted = await call_in_thread(api, "chat.postMessage", room, arguments, wait=wait)
    return str(posted["ts"])


async def call_in_thread(
    api: Api, method: str, room: Room, arguments: Json, *, wait: bool = False
) -> Json:
    """Make a call that posts in the room's thread, or in its channel if Slack forbids that."""
    call = api.call_when_allowed if wait else api.call
    try:
        return await call(method, **arguments, thread_ts=room.thread or None)
    except SlackRefused as error:
        if error.code not in _THREAD_REFUSALS:
            raise
    return await call(method, **arguments)
