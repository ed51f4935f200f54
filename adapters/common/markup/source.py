"""Cuts Markdown source in two, for a platform that streams the source of a reply's first part."""

import re
from collections.abc import Sequence

import regex
from markdown_it.token import Token

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.common.markup.parser import lines_of, open_blocks

_BETWEEN_BLOCKS = regex.compile(r"\r?\n(?:[ \t]*\r?\n)+(?=\S)")
_CUTS_INSIDE_A_BLOCK = (
    regex.compile(r"\r\n?|(?<!\r)\n"),
    regex.compile(r"(?<=[.!?]) (?=\p{L})|(?<=[。！？])(?=\p{L})"),
    regex.compile(r" (?=\p{L})"),
)
_GRAPHEME = regex.compile(r"\X")
_HALF_A_TOKEN = re.compile(r"[@<][!@\w]{0,10}\Z")
_BACKTICKS = re.compile(r"\\.|`+")


def first_cut(markdown: str, marks: Sequence[int]) -> int:
    """Return the position at which the first part ends.

    `marks` are six rising positions. The cut is the earliest of: the end of a block after the
    first mark, of a line after the second, of a sentence after the third, of a word after the
    fourth, of a grapheme after the fifth, and the sixth mark itself.

    A cut depends only on the white space and the one character that follow it. Text that was
    already shown, without its trailing white space, therefore never moves to the second part.
    """
    block, *inside_block, grapheme, last = marks
    cuts = [last]
    for pattern, mark in zip(_CUTS_INSIDE_A_BLOCK, inside_block, strict=True):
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
    """Return a line break and the line that closes an open fence, or "" if none is open."""
    fence = _innermost(markdown, "fence")
    return "\n" + _margin(markdown, fence) + fence.markup if fence else ""


def ends_in_code(markdown: str) -> bool:
    """Whether the last character is in code. An unclosed backtick counts as opening code."""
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
    """Return the text after the cut as complete Markdown. An open fence or table is reopened."""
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
        columns = max(_count_columns(line) for line in lines[:2]) or 1
        lines[:0] = ["|" + " |" * columns, "|" + "-|" * columns]
    return "\n".join(_outdented(lines) if "list_item_open" in kinds else lines)


def _count_columns(row: str) -> int:
    bars = row.count("|")
    return bars - 1 if row.startswith("|") else bars + 1


def _innermost(markdown: str, *kinds: str) -> Token | None:
    return next((block for block in reversed(open_blocks(markdown)) if block.type in kinds), None)


def _margin(markdown: str, fence: Token) -> str:
    """Return the prefix that keeps a line inside the quotes and list items around the fence."""
    opener = lines_of(markdown)[fence.map[0] if fence.map else 0]
    return re.sub(r"[^>\t]", " ", opener.partition(fence.markup)[0])


def _outdented(lines: list[str]) -> list[str]:
    """Remove a list item's indentation, which would mean code once the item's start is cut off."""
    result, depth = [], None
    for line in lines:
        if line.strip():
            indent = len(line) - len(line.lstrip(" "))
            depth = indent if depth is None else min(depth, indent)
        result.append(line[depth:] if line.strip() else line)
    return result
