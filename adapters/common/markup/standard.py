"""Rewrites Markdown for a platform that renders CommonMark itself.

The result shows what our own parser reads: see `symbols`.
"""

import regex

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.common.markup.parser import code_lines
from panelist.adapters.common.markup.symbols import (
    NOT_A_QUOTE,
    is_escape,
    read_run,
    standard_run,
)
from panelist.adapters.common.markup.urls import BARE_URL

_LINE = regex.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_SPECIAL = regex.compile(rf"{BARE_URL.pattern}|`+|\\|\*+|_+|&(?=#?\w{{1,32}};)")
_PUNCTUATION = regex.compile(r"[!-/:-@\[-`{-~]")
_NEW_BLOCK = regex.compile(r"[\s>]*(?:$|#|\||[-*+] |\d+[.)] )")


def to_standard(markdown: str) -> str:
    """Add the backslashes and gaps that CommonMark needs to show the text as it was meant.

    Whatever the result holds before the last white space stays the same as the text grows.
    """
    code = code_lines(markdown)
    paragraph = _Paragraph()
    lines = []
    for number, line in enumerate(_LINE.findall(markdown)):
        if number in code or _NEW_BLOCK.match(line):
            paragraph = _Paragraph()
        lines.append(line if number in code else paragraph.rewrite(line))
    return "".join(lines)


class _Paragraph:
    def __init__(self) -> None:
        self._open_code = ""
        """The backticks that opened the code span that we are in, if any."""
        self._open_marks = {"*": 0, "_": 0}

    def rewrite(self, line: str) -> str:
        starts_with_symbol = NOT_A_QUOTE.match(line) or line.startswith("+ ")
        result = "\\" if starts_with_symbol and not self._open_code else ""
        done = 0
        while found := _SPECIAL.search(line, done):
            result += line[done : found.start()]
            text, done = found[0], found.end()
            if text.startswith("`"):
                self._note_backticks(text)
            elif self._open_code or text.startswith("http"):
                pass
            elif text == "\\":
                text, done = _backslash(line, found.start())
            elif text == "&":
                text = "\\&"
            else:
                text = self._marks(line, found.start())
            result += text
        return result + line[done:]

    def _note_backticks(self, backticks: str) -> None:
        if not self._open_code:
            self._open_code = backticks
        elif self._open_code == backticks:
            self._open_code = ""

    def _marks(self, line: str, start: int) -> str:
        mark, meant, standard = line[start], read_run(line, start), standard_run(line, start)
        marks = mark * meant.length
        if meant.can_close and self._open_marks[mark]:
            self._open_marks[mark] = max(0, self._open_marks[mark] - meant.length)
            # A gap is neither a space nor punctuation, so marks take effect beside it.
            return marks if standard.can_close else GAP + marks
        if meant.can_open:
            self._open_marks[mark] += meant.length
            return marks if standard.can_open else marks + GAP
        is_rule = not line.strip(f"{mark} >\r\n")
        if (standard.can_open or standard.can_close) and not is_rule:
            return f"\\{mark}" * meant.length
        return marks


def _backslash(line: str, position: int) -> tuple[str, int]:
    """Return what to write for the backslash there, and the position at which to go on."""
    following = line[position + 1 : position + 2]
    if is_escape(line, position):
        return "\\" + following, position + 2
    if following and following in "[]\\":
        return "\\\\\\" + following, position + 2
    needs_escape = _PUNCTUATION.match(following) or following in ("\r", "\n")
    return "\\\\" if needs_escape else "\\", position + 1
