"""Lays Markdown out as a flat list of blocks, each a list of lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from markdown_it.token import Token
from rich.cells import cell_len

from panelist.adapters.common.markup.dialect import Dialect, Span
from panelist.adapters.common.markup.inline import Inline, plain
from panelist.adapters.common.markup.parser import lines_of, parse
from panelist.adapters.common.markup.people import People

_WIDEST_GRID = 72
"""The most columns that a table's grid may take. A wider code block wraps in a thread pane."""
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}(?!\S)", re.ASCII)
_CHECKBOX = re.compile(r"\[([ xX])\] ")
_CELL_BREAK = re.compile(r"<br ?/?>")
_RULE = "─" * 12
_COLUMN_GAP = "  "

Cell = list[Token]


class Line(NamedTuple):
    prefix: str
    """Quote marks, indentation and a bullet. This is markup, so it is not escaped."""
    spans: Sequence[Span]
    verbatim: bool = False


@dataclass(slots=True)
class Block:
    lines: list[Line]
    fence: str = ""
    """The line that opens a code block. It is empty for prose."""
    separator: str = "\n\n"
    """The line breaks between the previous block and this one."""
    heading: bool = False


def literal(markdown: str, dialect: Dialect) -> list[Block]:
    """Return the source as one block, as it was typed."""
    return [Block(_verbatim(markdown.strip(), dialect))]


def layout(markdown: str, dialect: Dialect, people: People, compact: bool = False) -> list[Block]:
    """Lay Markdown out as blocks. With `compact`, a table takes no more room than its source."""
    tokens = parse(markdown)
    if tokens is None:
        return literal(markdown, dialect)
    return _Layout(dialect, people, compact).run(tokens)


def _verbatim(text: str, dialect: Dialect) -> list[Line]:
    return [Line("", [Span(line)], verbatim=True) for line in lines_of(dialect.defuse(text))]


class _Layout:
    def __init__(self, dialect: Dialect, people: People, compact: bool) -> None:
        self._dialect = dialect
        self._inline = Inline(dialect, people)
        self._compact = compact
        self._blocks: list[Block] = []
        self._quote_depth = 0
        self._markers: list[str] = []
        """The bullet or number of each open list item, outermost first."""
        self._markers_written = 0
        """How many of those markers were already written on an earlier line."""
        self._numbers: list[list[int]] = []
        """The numbers that the author gave to the items so far, in each open list."""
        self._separator = "\n\n"

    def run(self, tokens: list[Token]) -> list[Block]:
        rest = iter(tokens)
        for token in rest:
            if token.level == 0:
                self._separator = "\n\n"
            match token.type:
                case "paragraph_open":
                    self._paragraph(next(rest).children or [], tight=token.hidden)
                case "heading_open":
                    self._heading(next(rest).children or [], int(token.tag[1]))
                case "fence" | "code_block":
                    self._code(token)
                case "table_open":
                    self._table(list(takewhile(lambda t: t.type != "table_close", rest)))
                case "hr":
                    self._prose([[Span(_RULE)]])
                case "blockquote_open" | "blockquote_close":
                    self._quote_depth += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self._numbers.append([])
                case "bullet_list_close" | "ordered_list_close":
                    self._numbers.pop()
                case "list_item_open":
                    self._markers.append(self._marker(token))
                case "list_item_close":
                    self._write_pending_markers()
                    self._markers.pop()
                    self._markers_written = len(self._markers)
        return self._blocks

    def _marker(self, item: Token) -> str:
        if item.markup == "+":
            # It may mean "plus" or "added", which a bullet would not.
            return "+ "
        if not item.info:
            bullets = self._dialect.bullets
            return bullets[len(self._markers) % len(bullets)] + " "
        typed = self._numbers[-1]
        typed.append(int(item.info))
        # "1. 1. 1." leaves the counting to the renderer.
        all_ones = typed[:2] == [1, 1] and typed[-1] == 1
        number = len(typed) if all_ones else typed[-1]
        # A platform with lists of its own would renumber a countdown or a list of years.
        out_of_step = number != typed[0] + len(typed) - 1
        backslash = "\\" if out_of_step and self._dialect.has_backslash else ""
        return f"{number}{backslash}{item.markup} "

    def _prefix(self) -> str:
        indent = "".join(map(self._dialect.indent, self._markers[: self._markers_written]))
        prefix = indent + "".join(self._markers[self._markers_written :])
        self._markers_written = len(self._markers)
        return "> " + prefix if self._quote_depth else prefix

    def _write_pending_markers(self) -> None:
        if self._markers_written < len(self._markers):
            self._prose([[]])

    def _add(self, block: Block) -> None:
        block.separator = self._separator
        self._blocks.append(block)
        self._separator = "\n" if self._markers else "\n\n"

    def _prose(self, lines: list[list[Span]]) -> None:
        self._add(Block([Line(self._prefix(), spans) for spans in lines]))

    def _paragraph(self, tokens: list[Token], tight: bool) -> None:
        opens_item = self._markers_written < len(self._markers)
        if opens_item and tokens and (box := _CHECKBOX.match(tokens[0].content)):
            tokens[0].content = ("☐ " if box[1] == " " else "☑ ") + tokens[0].content[box.end() :]
        if not tight:
            self._separator = "\n\n"
        self._prose(self._inline.lines(tokens))

    def _heading(self, tokens: list[Token], level: int) -> None:
        if level <= self._dialect.heading_levels and not self._markers:
            mark = "#" * level + " "
            self._add(Block([Line(self._prefix() + mark, s) for s in self._inline.lines(tokens)]))
        else:
            self._prose(self._inline.lines(tokens, "strong"))
        self._blocks[-1].heading = True

    def _code(self, token: Token) -> None:
        info = token.info.strip()
        found = _LANGUAGE.match(info)
        language = found[0] if found else ""
        if caption := info[len(language) :].strip():
            self._prose([[Span(self._dialect.defuse(caption))]])
        if token.content.strip():
            self._fenced(token.content.removesuffix("\n"), language)

    def _fenced(self, text: str, language: str = "") -> None:
        # A fence works only at the start of a line, so it leaves its list or quote.
        self._write_pending_markers()
        fence = "```" + (language if self._dialect.shows_language else "")
        self._add(Block(_verbatim(text, self._dialect), fence))

    def _table(self, tokens: list[Token]) -> None:
        rows: list[list[Cell]] = []
        for token in tokens:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(token.children or [])
                for child in rows[-1][-1]:
                    if child.type == "text":
                        child.content = _CELL_BREAK.sub(" ", child.content)
        texts = [[plain(cell) for cell in row] for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
        grid_width = sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1)
        if not self._compact and grid_width <= _WIDEST_GRID:
            aligns = [str(t.attrGet("style")) for t in tokens if t.type == "th_open"]
            self._fenced(_grid(texts, widths, [align.endswith("right") for align in aligns]))
        elif self._compact or len(rows) == 1 or not any(texts[0]):
            for row in filter(any, rows):
                self._prose(self._inline.lines(_joined_with_bars(row)))
                self._separator = "\n"
        else:
            for row in rows[1:]:
                self._record(rows[0], row)

    def _record(self, header: list[Cell], row: list[Cell]) -> None:
        """Write a row of a wide table: its first cell in bold, then a line for each other cell."""
        colon = _text_token(": ")
        bullet = Span(self._dialect.bullets[0] + " ", rendered=True)
        first, *others = (
            [*name, colon, *cell] if name else cell for name, cell in zip(header, row, strict=True)
        )
        lines = self._inline.lines(first, "strong")
        for cell in others:
            lines += [[bullet, *spans] for spans in self._inline.lines(cell)]
        self._prose(lines)


def _text_token(content: str) -> Token:
    return Token(type="text", tag="", nesting=0, content=content)


def _joined_with_bars(row: list[Cell]) -> list[Token]:
    tokens = list(row[0])
    for cell in row[1:]:
        tokens += [_text_token(" | "), *cell]
    return tokens


def _grid(rows: list[list[str]], widths: list[int], right: list[bool]) -> str:
    header, *body = rows
    rule = ["-" * width for width in widths]
    shown_rows = [header, rule, *body] if any(header) else body
    lines = []
    for row in shown_rows:
        cells = []
        for text, width, flush_right in zip(row, widths, right, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if flush_right else text + padding)
        lines.append(_COLUMN_GAP.join(cells).rstrip())
    return "\n".join(lines)
