"""Recognises a message that a proxy bot, such as PluralKit, has posted again for a person."""

from collections import deque
from typing import NamedTuple

from cachetools import LRUCache

from panelist.adapters.discord.directory import time_of
from panelist.adapters.discord.rest import Json
from panelist.core.support.clock import SECOND

_PLURALKIT = "466378653216014359"
"""The public PluralKit's application. Other proxy bots are recognised by what they do."""
_LONGEST_DELAY = 10 * SECOND
_LONGEST_TAG = 30
"""A person marks a message for the proxy with a few characters, which the copy lacks."""


class _Original(NamedTuple):
    content: str
    sent_at: int


class Reposts:
    def __init__(self) -> None:
        self._recent: LRUCache[str, deque[_Original]] = LRUCache(2000)
        """The latest messages by people, for each channel or thread."""

    def is_repost(self, message: Json) -> bool:
        """Call this for every message in order, since it also notes what people write."""
        content, sent_at = (message.get("content") or "").strip(), time_of(message["id"])
        recent = self._recent.setdefault(str(message["channel_id"]), deque(maxlen=10))
        if not message.get("webhook_id"):
            if not message["author"].get("bot"):
                recent.append(_Original(content, sent_at))
            return False
        if str(message.get("application_id")) == _PLURALKIT:
            return True
        return any(
            0 <= sent_at - original.sent_at <= _LONGEST_DELAY
            and _repeats(content, original.content)
            for original in recent
        )


def _repeats(copy: str, original: str) -> bool:
    """The copy must be most of the message, or an alert's "ok" could pass for one."""
    tag_length = len(original) - len(copy)
    return copy in original and tag_length <= _LONGEST_TAG and tag_length < len(copy)
