"""Brings what was said in a channel's public threads into its prompts."""

from collections.abc import Sequence

from panelist.core.prompts.sizes import shorten
from panelist.core.store.history import Entry, ThreadMessage

_REPLIES_TO_AN_ANSWER = 3
_REPLY_TOKENS = 200


def with_replies(entries: Sequence[Entry], replies: Sequence[ThreadMessage]) -> list[Entry]:
    """Put what people wrote under an answer right after it, since it may be a correction."""
    if not replies:
        return list(entries)
    answers = [entry for entry in entries if entry.by_agent]
    # A thread either shows a discussion's answers, or was begun on one of them.
    last_shown_in = {answer.also_in: answer for answer in answers}
    at_position = {answer.position: answer for answer in answers}
    known = {entry.id for entry in entries}
    under: dict[str, list[Entry]] = {}
    for thread, fork, reply in replies:
        answer = last_shown_in.get(thread) or at_position.get(fork)
        if answer and reply.id not in known and reply.text.strip():
            text = f"(in the thread under that answer) {shorten(reply.text, _REPLY_TOKENS)}"
            under.setdefault(answer.id, []).append(
                reply._replace(text=text, files="", file_text="")
            )
    merged = []
    for entry in entries:
        merged += [entry, *_first_and_latest(under.get(entry.id, []))]
    return merged


def with_threads(entries: Sequence[Entry], said: Sequence[ThreadMessage]) -> list[Entry]:
    """Merge whole threads into a channel's messages, in the order of time, for a summary."""
    numbers: dict[str, int] = {}
    known = {entry.id for entry in entries}
    merged = list(entries)
    for thread, _, entry in said:
        number = numbers.setdefault(thread, len(numbers) + 1)
        if entry.id not in known:
            merged.append(entry._replace(text=f"(in thread {number}) {entry.text}"))
    return sorted(merged, key=lambda entry: entry.position)


def _first_and_latest(replies: list[Entry]) -> list[Entry]:
    """The first reply is the likeliest correction, and the latest ones are the last word."""
    return replies[:1] + replies[1:][-_REPLIES_TO_AN_ANSWER:]
