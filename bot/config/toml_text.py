"""Parses TOML as people type it: mends what can mean only one thing, and explains the rest."""

import re
import tomllib
from pathlib import Path
from typing import Any

from panelist.bot.config.text_file import DOUBLE_CURLY, SINGLE_CURLY, plain_spaces
from panelist.core.support.errors import ConfigError

_CURLY = DOUBLE_CURLY + SINGLE_CURLY
_KEY = re.compile(r"\s*([A-Za-z_][\w -]{0,30}?)\s*=")


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Parse the text. Only lines that TOML refuses are mended, so a prompt's quotes stay."""
    lines = text.split("\n")
    while True:
        try:
            return tomllib.loads("\n".join(lines))
        except tomllib.TOMLDecodeError as error:
            reason = str(error)
        found = re.search(r"at line (\d+)", reason)
        index = int(found[1]) - 1 if found else _last_filled_line(lines)
        if not found and (ending := _curly_ending(lines)) is not None:
            index = ending
        mended = _mended(lines[index])
        if mended == lines[index]:
            key = _KEY.match(mended)
            place = f"{path}, line {index + 1}: " + (f"{key[1]}: " if key else "")
            raise ConfigError(place + _explained(reason, mended))
        lines[index] = mended
        if mended.count('"""') == 1 and (ending := _curly_ending(lines, index)) is not None:
            lines[ending] = _straight_triples(lines[ending])


def _last_filled_line(lines: list[str]) -> int:
    return max(index for index, line in enumerate(lines) if line.strip() or not index)


def _curly_ending(lines: list[str], after: int = -1) -> int | None:
    """Find the next line with three curly quotes in a row, which close a multi-line string."""
    later = range(after + 1, len(lines))
    return next((i for i in later if _straight_triples(lines[i]) != lines[i]), None)


def _straight_triples(line: str) -> str:
    return re.sub(f'["{DOUBLE_CURLY}]{{3}}', '"""', line)


def _straight_quotes(line: str) -> str:
    """Straighten the curly quotes that open or close a value, and leave those inside it."""
    for curly, straight in ((DOUBLE_CURLY, '"'), (SINGLE_CURLY, "'")):
        opened = re.sub(rf"(^\s*|[=\[{{]\s*|[{curly}\"]\s*,\s*)[{curly}]", rf"\1{straight}", line)
        if straight in opened:
            line = re.sub(rf"[{curly}](?=\s*(?:$|[#\]}}=]|,\s*(?:$|[\"'\]])))", straight, opened)
    return line


def _joined_key(line: str) -> str:
    key = _KEY.match(line)
    return line.replace(key[1], key[1].replace(" ", "_"), 1) if key else line


def _lowered_constant(line: str) -> str:
    return re.sub(r"(?i)=\s*(true|false|inf)(?=\s*(?:#|$))", lambda found: found[0].lower(), line)


def _mended(line: str) -> str:
    """Apply the mildest repair that changes the line. It may need no other."""
    repairs = (plain_spaces, _joined_key, _straight_triples, _straight_quotes, _lowered_constant)
    for repair in repairs:
        mended = repair(line)
        if mended != line:
            return mended
    return line


def _explained(reason: str, line: str) -> str:
    """Explain what is wrong with the line. It is never quoted, because it may hold a secret."""
    value = line.partition("=")[2].strip()
    if "Cannot overwrite" in reason or "Cannot declare" in reason or "Duplicate" in reason:
        return "given twice; remove one, or start each agent with its own [[agents]] line"
    if "end of document" in reason and re.match("Unterminated|Unclosed|Expected ['\"]{3}", reason):
        return "the file ends inside a text or a list; close the quote or bracket left open"
    if "\\" in value and re.search("Unescaped|hex value|Unicode", reason):
        return "a backslash starts an escape; write / or \\\\, or put the text in 'single quotes'"
    if line.startswith("```"):
        return "remove the ``` lines, which came along from a Markdown page"
    if re.match(r"\s*(;|//)", line):
        return "start a comment with #"
    if line.lstrip().startswith("[") and "=" not in line:
        return "write a table's name alone on its line, like [defaults] or [[agents]]"
    if not _KEY.match(line) and re.match(r"\s*(- )?[\w-]+\s*:", line):
        return 'write key = "value": the team file is TOML, not YAML'
    if not _KEY.match(line):
        return 'expected key = "value"; start a comment with #, and put long text between """'
    if not value or value.startswith("#"):
        return "has no value; give one or remove the line"
    if any(quote in value for quote in _CURLY):
        return 'its curly quotes are ambiguous; put straight quotes (") around the text'
    if re.fullmatch(r"[-+$€£]?[\d.,' ]+%?\s*(#.*)?", value):
        return "write the number in digits, with . for the decimal point and no leading zero"
    if value[0] == "[":
        return 'write a list as ["one", "two"]'
    if value[0] in "\"'":
        return 'its quotes do not pair up; put text with quotes or several lines between """'
    return 'put text in double quotes, like key = "text"; a switch is true or false'
