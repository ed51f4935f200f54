"""Prepares agents' replies for Slack's `markdown_text`, which posts and streams both take.

Text can only be appended to a stream, so the first part ends by a rule that later text cannot
move backwards.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.common.markup.parser import code_lines, sendable
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.source import closing_fence, ends_in_code, first_cut, remainder
from panelist.adapters.common.markup.split import ATTACHED
from panelist.adapters.common.markup.standard import to_standard
from panelist.core.chat.posts import Part

_LONGEST_WHOLE = 11_800
"""Slack takes 12,000 characters in a post. This leaves room for an agent's name."""
_LIMIT = 10_000
"""Bytes in a stream, and in each part of a split reply. Slack is reported to refuse a stream from
about 10,600 bytes."""
_CUT_MARKS = (9000, 9450, 9650, 9800, 9900, _LIMIT)
"""The marks for `first_cut`, in bytes."""
_LONGEST_POSTED = 22_000
_MOST_PARTS = 6
"""A reply of more characters, or of more parts, is posted as its first part and a file."""
_LONGEST_FENCE_LINE = 200
_MOST_MENTIONS = 50
"""Each one costs a parse of the text before it. Later ones stay plain names."""

# Slack makes a block of each heading, rule, table and fence, and of the text between two of them.
# It refuses a message of more than 50.
_OWN_BLOCK = re.compile(r" {0,3}(?:#{1,6}\s|```|~~~|(?:[-*_=|:] ?){3,}\s*$|\|[ :]*-)")
_MOST_OWN_BLOCKS = 23
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")

# Whether Slack decodes entities in Markdown is not documented, so only gaps are used here.
_PINGS = re.compile(
    r"(?:<|\]\()(?=\\{0,2}!(?:channel|here|everyone|group|subteam)|\\{0,2}@\w)"
    r"|(?:@|&#0{0,5}64;|&#x0{0,4}40;|&commat;)(?=everyone|here|channel)",
    re.IGNORECASE,
)
_PING_REACH = 20
_TOKEN_START = re.compile(r"[@<]|&(?:[#c]|\Z)|\](?:\((?!h)|\Z)", re.IGNORECASE)
_ADDED = ("\\", GAP)
"""The characters that `to_standard` adds."""
_LINK = re.compile(
    r"://\w|\bwww\.\w|\w\.[a-z]{2,24}[/?]\w|\w\.(?:com|net|org|io|dev|app|ai|co|info|xyz)\b",
    re.IGNORECASE,
)


def render_reply(
    reply: str, people: Mapping[str, str], *, streamed: bool = False, attach: bool = True
) -> list[Part]:
    """Split a reply into one or more parts. If it was `streamed`, the first must fit its stream.

    Without `attach`, a very long reply is split like any other, with the same first part.
    """
    reply = sendable(reply)
    too_long = attach and len(reply) > _LONGEST_POSTED
    text = _prepared(reply[: 2 * _LIMIT] if too_long else reply, People(people))
    if text.strip() and not (streamed or too_long) and _fits_one_post(text):
        return [Part(_closed(text.rstrip()), markdown=True)]
    texts = list(islice(_split(text), _MOST_PARTS + 1 if attach else None)) or [GAP]
    if too_long or (attach and len(texts) > _MOST_PARTS):
        return [Part(texts[0] + ATTACHED, file=reply, markdown=True)]
    return [Part(text, markdown=True) for text in texts]


def streamable(draft: str, people: Mapping[str, str]) -> str:
    """Return what can be streamed of a reply so far.

    This leaves out an ending that later text could turn into a mention or a ping.
    """
    known = People(people)
    draft = sendable(draft[: 2 * _LIMIT]).rstrip()
    reach = max(_PING_REACH, known.reach)
    undecided = _TOKEN_START.search(draft, max(len(draft) - reach, 0))
    settled = len(to_standard(draft[: undecided.start()])) if undecided else None
    text = _prepared(draft, known, settled)
    return text[: _earliest_cut(text)].rstrip()


def continuation(sent: str, text: str) -> str | None:
    """Return what must be appended to `sent` to show `text`, or None if nothing would do.

    An escape can depend on later text, so the two may differ in backslashes and gaps.
    """
    if text.startswith(sent):
        return text[len(sent) :]
    position = 0
    for character in sent:
        while text.startswith(_ADDED, position) and text[position] != character:
            position += 1
        if text.startswith(character, position):
            position += 1
        elif character not in _ADDED:
            return None
    return text[position:]


def has_link(text: str) -> bool:
    """Whether Slack might fetch an address in this text, to preview it."""
    return bool(_LINK.search(text.replace("\\", "")))


def signed(name: str, text: str) -> str:
    """Put a bold name in front of a part, where a persona cannot be shown."""
    name = re.sub(r"[\\`*_~\[\]<>&]", r"\\\g<0>", " ".join(name.split())[:80])
    # A fence, a list, a quote and a heading work only at the start of a line.
    separator = " " if re.match(r"[^\W\d]", text) else "\n\n"
    return f"**{_PINGS.sub(_defused, name)}**:{separator}{text}" if name else text


def _defused(ping: re.Match[str]) -> str:
    return ping[0] + GAP


def _prepared(markdown: str, people: People, end: int | None = None) -> str:
    """Escape what is not meant as markup, defuse pings and mention people, up to `end`."""
    text = to_standard(markdown)
    end = len(text) if end is None else end
    edits = [(found.start(), found.end(), _defused(found)) for found in _PINGS.finditer(text)]
    for start, stop, person in islice(people.find(text), _MOST_MENTIONS):
        if not ends_in_code(text[: start + 1]):
            edits.append((start, stop, f"<@{person}>"))
    pieces, done = [], 0
    for start, stop, replacement in sorted(edits):
        if done <= start < end:
            pieces += [text[done:start], replacement]
            done = stop
    return "".join(pieces) + text[done:end]


def _fits_one_post(text: str) -> bool:
    # Slack may count an emoji as two characters.
    length = len(text.encode("utf-16-le")) // 2
    return length <= _LONGEST_WHOLE and _block_limit(text) == len(text)


def _closed(text: str) -> str:
    fence = closing_fence(text)
    return text + fence if len(fence) < _LONGEST_FENCE_LINE else text


def _split(text: str) -> Iterator[str]:
    """Yield the parts. Each closes the fence that it opens, and the next one reopens it."""
    while text.strip():
        cut = _cut(text)
        head = text[:cut].rstrip()
        if head:
            yield _closed(head)
        if cut == len(text):
            return
        rest = remainder(text, cut)
        # Reopening a huge fence or table would add as much text as the cut took away.
        too_much_added = len(rest) - (len(text) - cut) > cut // 2
        text = (text[cut:] if too_much_added else rest).lstrip("\r\n")


def _cut(text: str) -> int:
    fits = len(text) <= _LIMIT and len(text.encode()) <= _LIMIT
    return _block_limit(text) if fits else _earliest_cut(text)


def _earliest_cut(text: str) -> int:
    """Return where the first part ends if the text goes on past one message."""
    window = text[:_LIMIT]
    if len(window.encode()) < _CUT_MARKS[0]:
        return _block_limit(text)
    sizes = list(accumulate(len(character.encode()) for character in window))
    cut = first_cut(text, [bisect_right(sizes, mark) for mark in _CUT_MARKS])
    return _block_limit(text[:cut])


def _block_limit(text: str) -> int:
    """Return the length of the longest start of the text that Slack makes few enough blocks of."""
    lines = _LINE.findall(text)
    starts = [number for number, line in enumerate(lines) if _OWN_BLOCK.match(line)]
    if len(starts) > _MOST_OWN_BLOCKS:
        code = code_lines(text)
        starts = [number for number in starts if number not in code or number - 1 not in code]
    if len(starts) <= _MOST_OWN_BLOCKS:
        return len(text)
    number = starts[_MOST_OWN_BLOCKS]
    if "|" in lines[number]:
        number -= 1  # A table starts with its header, on the line before the dashes.
    return len("".join(lines[:number]).rstrip("\r\n"))
