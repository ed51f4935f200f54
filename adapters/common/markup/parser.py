"""The Markdown parser, set up so that it drops no text.

Raw HTML, entities, reference definitions and links that a chat cannot open stay as they were
typed. So do the symbols in paths, formulas and names from code.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline import StateInline, escape
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

from panelist.adapters.common.markup.symbols import NOT_A_QUOTE, is_escape, read_run
from panelist.adapters.common.markup.urls import BARE_URL as BARE_URL

_DEEPEST = 40
_LINK = re.compile(r"(?:https?://|mailto:)\S", re.IGNORECASE)
_NEWLINE = re.compile(r"\r\n?")
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        # On Slack, a link to `!channel` would be a ping.
        return bool(_LINK.match(url))


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Take a URL whole, so that its underscores and stars are not read as emphasis."""
    if silent or not state.pending.endswith(("http", "https")):
        return False
    scheme = "https" if state.pending.endswith("s") else "http"
    found = BARE_URL.match(state.src, max(0, state.pos - len(scheme)), state.posMax)
    if found:
        state.pending += found[0][len(scheme) :]
        state.pos = found.end()
    return bool(found)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Collect a run of `*` or `_`, for the library to pair with another."""
    mark = state.src[state.pos]
    if silent or mark not in "*_":
        return False
    run = read_run(state.src, state.pos)
    for _ in range(run.length):
        state.push("text", "", 0).content = mark
        delimiter = Delimiter(
            marker=ord(mark),
            length=run.length,
            token=len(state.tokens) - 1,
            end=-1,
            open=run.can_open,
            close=run.can_close,
        )
        state.delimiters.append(delimiter)
    state.pos += run.length
    return True


def _backslash(state: StateInline, silent: bool) -> bool:
    """Drop a backslash only where it is an escape, and keep it in a path or a formula."""
    if state.src[state.pos] != "\\":
        return False
    if is_escape(state.src, state.pos):
        return escape(state, silent)
    # A bracket after it opens no link, and a second backslash escapes nothing.
    length = 2 if state.src.startswith(("[", "]", "\\"), state.pos + 1, state.posMax) else 1
    if not silent:
        state.pending += state.src[state.pos : state.pos + length]
    state.pos += length
    return True


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    is_symbol = NOT_A_QUOTE.match(state.src, state.bMarks[start] + state.tShift[start])
    return not is_symbol and blockquote(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table. Cells beyond the header's count are added to the last cell, not dropped."""
    first = len(state.tokens)
    if not table(state, start, end, True) or _mostly_missing(state, start, end):
        return False
    if not table(state, start, end, silent):
        return False
    cells: list[Token] = []
    line = start
    for token in state.tokens[first:]:
        if token.type == "tr_open" and token.map:
            cells, line = [], token.map[0]
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            typed = escapedSplit(getLine(state, line).strip().removeprefix("|"))
            if "".join(typed[len(cells) :]).strip():
                cells[-1].content = "|".join(typed[len(cells) - 1 :]).strip("| ")
    return True


def _mostly_missing(state: StateBlock, start: int, end: int) -> bool:
    """Whether padding the short rows would make a vast table out of a little text."""
    columns = getLine(state, start + 1).count("|")
    stop = next((line for line in range(start, end) if state.isEmpty(line)), end)
    cells = columns * (stop - start)
    characters = state.eMarks[stop - 1] - state.bMarks[start]
    return cells > characters + 1000


def new_parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "maxNesting": _DEEPEST})
    parser.enable(["table", "strikethrough"]).disable(["reference", "entity", "text_join"])
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
    interrupts = ["paragraph", "blockquote", "list"]
    parser.block.ruler.at("blockquote", _quote, {"alt": interrupts})
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _backslash)
    parser.inline.ruler.after("text", "bare_url", _bare_url)
    return parser


_FULL = new_parser()
_BLOCKS_ONLY = new_parser().disable("inline")


def sendable(text: str) -> str:
    """Replace the characters that UTF-8 or a platform cannot carry. The length stays the same."""
    return _UNSENDABLE.sub("\ufffd", text)


def lines_of(text: str) -> list[str]:
    """Split the text into lines in the same way as the parser."""
    return _NEWLINE.sub("\n", text).split("\n")


def parse(markdown: str) -> list[Token] | None:
    """Return the tokens, or None if the text nests so deeply that the parser skipped some."""
    tokens = _FULL.parse(markdown)
    return None if any(token.level >= _DEEPEST - 1 for token in tokens) else tokens


def code_lines(markdown: str) -> set[int]:
    """Return the numbers of the lines that belong to a code block, counted from 0."""
    return {
        number
        for token in _BLOCKS_ONLY.parse(markdown)
        if token.map and token.type in ("fence", "code_block")
        for number in range(*token.map)
    }


def open_blocks(markdown: str) -> list[Token]:
    """Return the blocks that hold the last line, outermost first, except for a closed fence."""
    last = len(lines_of(markdown)) - 1
    return [
        token
        for token in _BLOCKS_ONLY.parse(markdown + "\n")
        if token.map
        and token.map[0] <= last < token.map[1]
        and (token.type != "fence" or token.content.count("\n") == last - token.map[0])
    ]
