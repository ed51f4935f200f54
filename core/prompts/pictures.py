"""Chooses the pictures that go in a prompt."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile

from panelist.core.chat.messages import Attachment
from panelist.core.store.history import Entry

MAX_PICTURES = 10
MAX_EARLIER_PICTURES = 4
_QUESTION_MESSAGES = 4


def choose_pictures(
    entries: Sequence[Entry], current: Sequence[Entry], thread: str
) -> dict[str, list[Attachment]]:
    """Return the pictures to send, by message id.

    Those of the `current` messages come first. A few more may come from the question that was
    answered just before, and from the message that opens the thread.
    """
    chosen: dict[str, list[Attachment]] = {}
    room_left = _take(reversed(current), MAX_PICTURES, chosen)
    opener = [entry for entry in entries if entry.id == thread]
    earlier = [*_previous_question(entries, current), *opener]
    _take(earlier, min(room_left, MAX_EARLIER_PICTURES), chosen)
    return chosen


def _previous_question(entries: Sequence[Entry], current: Sequence[Entry]) -> list[Entry]:
    """Return what people wrote just before the last answer, the latest first."""
    if not current:
        return []
    before = [entry for entry in reversed(entries) if entry.position < current[0].position]
    from_the_answer = dropwhile(lambda entry: entry.by_agent, before)
    return list(takewhile(lambda entry: not entry.by_agent, from_the_answer))[:_QUESTION_MESSAGES]


def _take(entries: Iterable[Entry], room_left: int, chosen: dict[str, list[Attachment]]) -> int:
    for entry in entries:
        # Once a message has been read, only its usable pictures are listed as attachments.
        if room_left and entry.files and entry.file_text and entry.id not in chosen:
            chosen[entry.id] = entry.attachments[:room_left]
            room_left -= len(chosen[entry.id])
    return room_left
