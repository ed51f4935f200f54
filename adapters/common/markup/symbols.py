"""Decides whether a `*`, `_`, `\\` or `>` is Markdown or part of what the model is saying.

CommonMark would eat the symbols in `2*3*4`, `__init__.py` and `C:\\temp\\*.txt`, and would show the
stars of `**「重要」**です`. These rules look no further ahead than the end of the word, so a
decision about a stream's text never changes.
"""

from typing import NamedTuple

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
"""The scripts in which words, or their particles, follow each other without a space."""
NOT_A_QUOTE = regex.compile(r">>> |>[=\d_.<:$€£]")
"""Matches the start of a line such as `>= 5`, or of a Python prompt."""

_REACH = 200
_EAST_ASIAN = regex.compile(rf"[{UNSPACED}\u3001-\u303f\uff01-\uff60]")
_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")
_WORD_START = regex.compile(r"(?r)\S*")
_WORD_END = regex.compile(r"\S*")
_PYTHON_NAMES = frozenset(
    """init main name all file doc dict class str repr eq ne lt le gt ge hash len iter next call
    new del enter exit aenter aexit await getitem setitem delitem getattr setattr contains add sub
    mul bool slots future version pycache import module annotations builtins proto tests
    mocks""".split()  # noqa: SIM905
)
_DUNDER = regex.compile(r"(?<![a-z0-9_])__([a-z][a-z0-9_]*?)__(?![a-z0-9_])")
_GLOB = regex.compile(r"\*\*/\S*?(?:/\*\*|\*\.)")
_BOLD_LETTERS = regex.compile(r"\*\*\p{L}{2,}\*\*")
_ENCLOSED = ("()", "[]", "{}", '""', "''", "“”")
_WINDOWS_PATH = regex.compile(r"(?<!\w)[A-Za-z]:\\|%\w+%\\|(?<!\S)(?:\.{1,2}|~)\\|(?<!\S)\\\\\w")
_MEANT_BACKSLASH = regex.compile(r"\\[\p{L}\p{N}]|\\\*\.\w|¯\\")
_ESCAPABLE = "*_~`|#<>$&@!"


class Run(NamedTuple):
    """What a run of `*` or `_` can do. One that can do neither is text."""

    length: int
    can_open: bool
    can_close: bool


def standard_run(text: str, start: int) -> Run:
    """Judge the run that begins at `start` as CommonMark does."""
    length, before, after = _surroundings(text, start)
    opens = not after.isspace() and not (_is_punctuation(after) and _is_wordlike(before))
    closes = not before.isspace() and not (_is_punctuation(before) and _is_wordlike(after))
    if text[start] == "*":
        return Run(length, opens, closes)
    return Run(
        length,
        can_open=opens and (not closes or _is_punctuation(before)),
        can_close=closes and (not opens or _is_punctuation(after)),
    )


def read_run(text: str, start: int) -> Run:
    """Judge the run that begins at `start` as its writer most likely meant it."""
    return _stars(text, start) if text[start] == "*" else _underscores(text, start)


def is_escape(text: str, position: int) -> bool:
    """Whether the backslash there only protects the next character from Markdown."""
    following = text[position + 1 : position + 2]
    line = text[max(0, position - _REACH) : position + 2].rpartition("\n")[2]
    if not following or following.isspace() or _WINDOWS_PATH.search(line):
        return False
    word, _ = _word_at(text, position)
    if _MEANT_BACKSLASH.search(word):
        return False
    return following in _ESCAPABLE or bool(regex.fullmatch(r"[ >]*(?:\\[-+]|\d+\\[.)])", line))


def _stars(text: str, start: int) -> Run:
    length, before, after = _surroundings(text, start)
    _, can_open, can_close = standard_run(text, start)
    ends_operand = before.isalnum() or before in ")]）"
    between_operands = ends_operand and (after.isalnum() or after in "([（")
    if _EAST_ASIAN.match(before) or _EAST_ASIAN.match(after):
        can_open, can_close = not after.isspace(), not before.isspace()
        # `长*宽*高` looks just like italics inside a sentence. Stars that stay lose no meaning.
        if before in "/\\" or (between_operands and length == 1):
            can_open = False
    elif between_operands:
        # This is a product or a power, unless it is bold that touches a word's other letters.
        can_open = bool(_BOLD_LETTERS.match(text, start))
        can_close = length > 1 and not after.isdigit()
    elif before in "/\\":
        can_open = length > 1 and after.isalnum()
        can_close = length > 1 and after != "/" and can_close
    elif length > 1 and before in ":.!?%" and after.isalpha():
        can_close = True
    if length == 1:
        # `.*`, `*.py` and `*/5` are patterns, but an ellipsis may touch italics.
        has_ellipsis = ".." in text[max(0, start - 2) : start + 3]
        in_pattern = (before == "." or after in "./") and not has_ellipsis
        can_open = can_open and not in_pattern
        if before + after in _ENCLOSED:
            can_open = can_close = False
    elif _GLOB.match(text, start, start + _REACH):
        can_open = False
    return Run(length, can_open, can_close)


def _underscores(text: str, start: int) -> Run:
    length, before, after = _surroundings(text, start)
    word, offset = _word_at(text, start)
    in_path = before in "/\\" or after in "/\\"
    if in_path or _is_in_python_name(word, offset):
        return Run(length, can_open=False, can_close=False)
    run = standard_run(text, start)
    # After a dot comes a private attribute, as in `self._cache`.
    return run._replace(can_open=False) if before == "." else run


def _is_in_python_name(word: str, offset: int) -> bool:
    for found in _DUNDER.finditer(word):
        if found.start() <= offset < found.end():
            is_used = word[: found.start()].endswith((".", "/", "\\")) or bool(
                regex.match(r"[(/\\]|\.\w", word[found.end() :])
            )
            return is_used or "_" in found[1] or found[1] in _PYTHON_NAMES
    return False


def _surroundings(text: str, start: int) -> tuple[int, str, str]:
    """Return a run's length and its two neighbours. The text's ends count as spaces."""
    end = start
    while end < len(text) and text[end] == text[start]:
        end += 1
    return end - start, text[start - 1] if start else " ", text[end : end + 1] or " "


def _word_at(text: str, position: int) -> tuple[str, int]:
    """Return the text between the spaces around a position, and the position within it."""
    head = _WORD_START.match(text, max(0, position - _REACH), position)
    tail = _WORD_END.match(text, position, position + _REACH)
    assert head and tail
    return head[0] + tail[0], len(head[0])


def _is_punctuation(character: str) -> bool:
    return bool(_PUNCTUATION.match(character))


def _is_wordlike(character: str) -> bool:
    return not character.isspace() and not _is_punctuation(character)
