"""Cuts Markdown source in two, for a platform that streams the source of a reply's first part."""

import re
from collections.abc import Sequence

import regex
from markdown_it.token import Token

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.common.markup.parser import lines_of, open_blocks

_BETWEEN_BLOCKS = regex.compile(r"\r?\n(?:[ \t]*\r?\n)+(?=\S)")
_LESSER_CUTS = (
    regex.compile(r"\r\n?|(?<!\r)\n"),
    regex.compile(r"(?<=[.!?]) (?=\p{L})|(?<=[。！？])(?=\p{L})"),
    regex.compile(r" (?=\p{L})"),
)
_GRAPHEME = regex.compile(r"\X")
_HALF_A_TOKEN = re.compile(r"[@<][!@\w]{0,10}\Z")
_BACKTICKS = re.compile(r"\\.|`+")


def first_cut(markdown: str, marks: Sequence[int]) -> int:
    """The earliest of: a block's end after `marks[0]`, a line's after the next mark, then a
    sentence's, a word's, a grapheme's, and the sixth mark itself.

    Only white space and one character beyond a cut decide it, so text that has been shown
    without its trailing white space never ends up on the far side.
    """
    block, *lesser, grapheme, last = marks
    cuts = [last]
    for pattern, mark in zip(_LESSER_CUTS, lesser, strict=True):
        if found := pattern.search(markdown, mark, last + 1):
            cuts.append(found.start())
    if min(cuts) > grapheme:
        ends = (found.end() for found in _GRAPHEME.finditer(markdown, 0, last + 1))
        cuts.append(next((end for end in ends if end >= grapheme), last))
    for found in _BETWEEN_BLOCKS.finditer(markdown, block):
        if found.start() >= min(cuts):
            break
        if not _innermost(markdown[: found.start()], "fence", "heading_open"):
            return found.start()
    return min(cuts)


def closing_fence(markdown: str) -> str:
    """The line, with its line break, that closes a fence left open; else nothing."""
    fence = _innermost(markdown, "fence")
    return "\n" + _margin(markdown, fence) + fence.markup if fence else ""


def ends_in_code(markdown: str) -> bool:
    """Whether the last character is in code. A backtick not yet closed is taken to open some."""
    block = _innermost(markdown, "fence", "code_block", "inline")
    if block is None or block.type != "inline":
        return block is not None
    opened = ""
    for run in _BACKTICKS.findall(block.content):
        if opened:
            opened = "" if run.lstrip("\\") == opened else opened
        elif run[0] == "`":
            opened = run
    return bool(opened)


def remainder(markdown: str, cut: int) -> str:
    """What follows the cut, as Markdown that stands alone: a fence or a table starts anew."""
    head, tail = markdown[:cut], markdown[cut:]
    if _HALF_A_TOKEN.search(head[-12:]) and tail[:1].strip():
        tail = GAP + tail
    blocks = open_blocks(head)
    kinds = [block.type for block in blocks]
    lines = lines_of(tail)
    mid_line = bool(lines[0])
    if not mid_line:
        del lines[0]
    if "fence" in kinds:
        margin = _margin(head, blocks[-1])
        if mid_line:
            lines[0] = margin + lines[0]
        lines.insert(0, margin + blocks[-1].markup)
    elif "code_block" in kinds and mid_line:
        lines[0] = "    " + lines[0]
    elif kinds[:1] == ["table_open"] and lines and "|" in lines[0]:
        columns = max(line.count("|") + 1 - line.startswith("|") * 2 for line in lines[:2]) or 1
        lines[:0] = ["|" + " |" * columns, "|" + "-|" * columns]
    return "\n".join(_outdented(lines) if "list_item_open" in kinds else lines)


def _innermost(markdown: str, *kinds: str) -> Token | None:
    return next((block for block in reversed(open_blocks(markdown)) if block.type in kinds), None)


def _margin(markdown: str, fence: Token) -> str:
    """What keeps a line inside the quotes and list items that hold the fence."""
    opener = lines_of(markdown)[fence.map[0] if fence.map else 0]
    return re.sub(r"[^>\t]", " ", opener.partition(fence.markup)[0])


def _outdented(lines: list[str]) -> list[str]:
    """Without its first line, the rest of a list item would be read as indented code."""
    result, depth = [], None
    for line in lines:
        if line.strip():
            indent = len(line) - len(line.lstrip(" "))
            depth = indent if depth is None else min(depth, indent)
        result.append(line[depth:] if line.strip() else line)
    return result
