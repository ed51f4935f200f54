"""Packs blocks into messages.

A cut falls between blocks if possible, and otherwise between lines, words or graphemes.
"""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import regex

from panelist.adapters.common.markup.blocks import Block, Line
from panelist.adapters.common.markup.dialect import Dialect, Span

ATTACHED = "\n\n… The whole reply is attached."
_CLOSE = "\n```"
_PLAIN = re.compile(r"[^\W\d_][^\0-\x1f*_`~|\[<>&@\\\ud800-\udfff]*(?<!\s)")
_SPACE = regex.compile(r"(?r)\S[ \t]+(?=[^\s\p{M}\u200d])")
_GRAPHEME = regex.compile(r"\X")


def is_plain(markdown: str, dialect: Dialect) -> bool:
    """Whether the reply is one short line without markup, which needs no rendering."""
    has_markup = not _PLAIN.fullmatch(markdown) or "://" in markdown
    return not has_markup and dialect.size(markdown) <= dialect.limit


def split(blocks: Sequence[Block], dialect: Dialect, limit: int) -> Iterator[str]:
    """Yield texts of at most `limit` in size. Each one closes the fences that it opens."""
    text = ""
    for index, block in enumerate(blocks):
        whole = _write(block, block.lines, dialect)
        size = dialect.size(block.separator + whole)
        room = limit - dialect.size(text)
        need = size
        if block.heading and index + 1 < len(blocks):
            following = blocks[index + 1]
            need += dialect.size(following.separator + _write(following, following.lines, dialect))
        # A block that does not fit starts the next message, unless too much room would go unused.
        most_unused = limit * 3 // 4 if need <= limit else limit // 4
        if need > room and text and room < most_unused:
            yield text
            text, room = "", limit
        if size <= room:
            text = _joined(text, block.separator, whole)
            continue
        lines = deque(block.lines)
        while lines:
            room = limit - dialect.size(text + block.separator if text else "")
            taken = _take(block, lines, dialect, room, limit, force=not text)
            text = _joined(text, block.separator, _write(block, taken, dialect))
            if lines and text:
                yield text
                text = ""
    if text:
        yield text


def _joined(text: str, separator: str, more: str) -> str:
    return text + separator + more if text and more else text or more


def _line(line: Line, dialect: Dialect) -> str:
    return line.prefix + dialect.write(line.spans, verbatim=line.verbatim)


def _write(block: Block, lines: Iterable[Line], dialect: Dialect) -> str:
    body = "\n".join(_line(line, dialect) for line in lines)
    if not body.strip():
        return ""
    return f"{block.fence}\n{body}{_CLOSE}" if block.fence else body.rstrip()


def _take(
    block: Block, lines: deque[Line], dialect: Dialect, room: int, limit: int, force: bool
) -> list[Line]:
    """Remove and return the lines that fit in `room`. With `force`, take at least part of one."""
    frame = dialect.size(block.fence + "\n" + _CLOSE) if block.fence else 0
    room -= frame
    taken: list[Line] = []
    while lines and (size := dialect.size(_line(lines[0], dialect))) <= room:
        room -= size + 1
        taken.append(lines.popleft())
    if not lines:
        return taken
    never_fits = size > limit - frame
    if (force and not taken) or (never_fits and room > limit // 4):
        head, tail = _cut(lines[0], dialect, room, prose=not block.fence)
        if head.spans:
            taken.append(head)
            lines[0] = tail
    return taken


def _cut(line: Line, dialect: Dialect, room: int, prose: bool) -> tuple[Line, Line]:
    """Cut a line in two. Styles carry over, and a link or a mention is never divided."""
    text = "".join("\ufffc" if span.rendered else span.text for span in line.spans)[: room + 64]

    def size(end: int) -> int:
        return dialect.size(_line(line._replace(spans=_slice(line.spans, 0, end)), dialect))

    candidates = range(min(len(text), room) + 1)
    end = max(bisect_right(candidates, room, key=size) - 1, 0)
    space = _SPACE.search(text, 0, end + 1)
    if space and space.end() > end // 2:
        ends = [space.end()]
    else:
        ends = [found.end() for found in _GRAPHEME.finditer(text) if found.end() <= end]
    # A cut can add or remove style marks, so an earlier cut does not always give a smaller head.
    end = next((at for at in reversed(ends) if size(at) <= room), end)
    quote = "> " if prose and line.prefix.startswith(">") else ""
    head = line._replace(spans=_slice(line.spans, 0, end))
    return head, Line(quote, _slice(line.spans, end, None), line.verbatim)


def _slice(spans: Sequence[Span], start: int, end: int | None) -> list[Span]:
    """Slice spans by character position. A rendered span counts as one character."""
    kept, at = [], 0
    for span in spans:
        if end is not None and at >= end:
            break
        length = 1 if span.rendered else len(span.text)
        if at + length > start:
            piece = span.text[max(start - at, 0) : None if end is None else end - at]
            kept.append(span if span.rendered else span._replace(text=piece))
        at += length
    return kept
