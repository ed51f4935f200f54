"""Packs blocks into messages: cut between blocks, else lines, else words, else graphemes."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import regex

from panelist.adapters.common.markup.blocks import Block, Line
from panelist.adapters.common.markup.dialect import Dialect, Span

ATTACHED = "\n\n… The whole reply is attached."
_CLOSE = "\n```"
_PLAIN = re.compile(r"[^\W\d_][^\0-\x1f*_`~\[<>&@\\\ud800-\udfff]*(?<!\s)")
_SPACE = regex.compile(r"(?r)\S[ \t]+(?=[^\s\p{M}\u200d])")
_GRAPHEME = regex.compile(r"\X")


def is_plain(markdown: str, dialect: Dialect) -> bool:
    """Whether the reply is one short line with no markup, and so its own rendering."""
    return bool(_PLAIN.fullmatch(markdown)) and dialect.size(markdown) <= dialect.limit


def split(blocks: Sequence[Block], dialect: Dialect, limit: int) -> Iterator[str]:
    """Texts of at most `limit`, made on demand. Each closes the fences that it opens."""
    text = ""
    for index, block in enumerate(blocks):
        whole = _write(block, block.lines, dialect)
        size = dialect.size(block.joint + whole)
        room = limit - dialect.size(text)
        need = size
        if block.heading and index + 1 < len(blocks):
            following = blocks[index + 1]
            need += dialect.size(following.joint + _write(following, following.lines, dialect))
        # A block moves whole to the next message, unless that would leave a mere scrap here.
        if need > room and text and room < (limit * 3 // 4 if need <= limit else limit // 4):
            yield text
            text, room = "", limit
        if size <= room:
            text = _joined(text, block.joint, whole)
            continue
        lines = deque(block.lines)
        while lines:
            room = limit - dialect.size(text + block.joint if text else "")
            taken = _take(block, lines, dialect, room, limit, must=not text)
            text = _joined(text, block.joint, _write(block, taken, dialect))
            if lines and text:
                yield text
                text = ""
    if text:
        yield text


def _joined(text: str, joint: str, more: str) -> str:
    return text + joint + more if text and more else text or more


def _line(line: Line, dialect: Dialect) -> str:
    return line.prefix + dialect.write(line.spans)


def _write(block: Block, lines: Iterable[Line], dialect: Dialect) -> str:
    body = "\n".join(_line(line, dialect) for line in lines)
    if not body.strip():
        return ""
    return f"{block.fence}\n{body}{_CLOSE}" if block.fence else body.rstrip()


def _take(
    block: Block, lines: deque[Line], dialect: Dialect, room: int, limit: int, must: bool
) -> list[Line]:
    """Remove and return the lines that fit in `room`; with `must`, at least a piece of one."""
    frame = dialect.size(block.fence + "\n" + _CLOSE) if block.fence else 0
    room -= frame
    taken: list[Line] = []
    while lines and (size := dialect.size(_line(lines[0], dialect))) <= room:
        room -= size + 1
        taken.append(lines.popleft())
    if lines and ((must and not taken) or (size > limit - frame and room > limit // 4)):
        head, tail = _cut(lines[0], dialect, room, prose=not block.fence)
        if head.spans:
            taken.append(head)
            lines[0] = tail
    return taken


def _cut(line: Line, dialect: Dialect, room: int, prose: bool) -> tuple[Line, Line]:
    """The line in two. Styles carry over; a link or a mention counts as one character."""
    text = "".join("\ufffc" if span.ready else span.text for span in line.spans)[: room + 64]

    def size(end: int) -> int:
        return dialect.size(_line(Line(line.prefix, _slice(line.spans, 0, end)), dialect))

    end = max(bisect_right(range(min(len(text), room) + 1), room, key=size) - 1, 0)
    space = _SPACE.search(text, 0, end + 1)
    if space and space.end() > end // 2:
        ends = [space.end()]
    else:
        ends = [found.end() for found in _GRAPHEME.finditer(text) if found.end() <= end]
    # Marks come and go with the cut, so a shorter head is not always a smaller one.
    end = next((at for at in reversed(ends) if size(at) <= room), end)
    quote = "> " if prose and line.prefix.startswith(">") else ""
    return Line(line.prefix, _slice(line.spans, 0, end)), Line(quote, _slice(line.spans, end, None))


def _slice(spans: Sequence[Span], start: int, end: int | None) -> list[Span]:
    kept, at = [], 0
    for span in spans:
        if end is not None and at >= end:
            break
        length = 1 if span.ready else len(span.text)
        if at + length > start:
            piece = span.text[max(start - at, 0) : None if end is None else end - at]
            kept.append(span if span.ready else span._replace(text=piece))
        at += length
    return kept
