"""Reads the `Options:`, `Vote:` and `Review:` lines of a task."""

import re

from panelist.core.chat.decisions import Decision
from panelist.core.support.errors import PanelistError
from panelist.core.team import fold

MOST_OPTIONS = 12
LONGEST_OPTION = 200

# A slash command has only one line, so a label may also follow a sentence.
_LABEL = re.compile(r"(?:^|(?<=\s))[*_]{0,2}(options|vote|review)[*_]{0,2}[:：][*_]{0,2}", re.I)
_OPENING_MENTIONS = re.compile(
    r"\A\s*(?:(?:[@/]panel[,:]?\s+|/)decide\b:?)?(?:\s*@[\w-]+[,:]?)*", re.I
)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\(?(?:\d{1,2}|[A-Za-z])[.)])\s+(\S.*)")
_PERIOD = re.compile(r"(?:in |for )?(\d+(?:\.\d+)?) ?([a-z]+?)s?\.?", re.I)
_UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("w", "week"), 7 * 86_400),
    "month": 30 * 86_400,
}
_LONGEST_SECONDS = {"vote": 7 * 86_400, "review": 730 * 86_400}


def read_question(text: str) -> Decision:
    """Return a decision that is yet to be made. It has no options if the task lists none."""
    labels = list(_LABEL.finditer(text))
    question = text[: labels[0].start()] if labels else text
    options: list[str] = []
    seconds = {"vote": 0.0, "review": 0.0}
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        name = label[1].lower()
        value = text[label.end() : following.start() if following else len(text)]
        first_line, *later_lines = value.split("\n")
        if name == "options":
            listed, later_lines = _listed_options(first_line, later_lines)
            options = _checked(distinct(listed))
        elif period := _period(name, first_line.strip()):
            seconds[name] = period
        else:
            later_lines.insert(0, label[0] + first_line)
        question += "\n".join(later_lines)
    return Decision(
        question=_OPENING_MENTIONS.sub("", question).strip(),
        options=tuple(options),
        vote_seconds=seconds["vote"],
        review_seconds=seconds["review"],
    )


def has_options(text: str) -> bool:
    return any(label[1].lower() == "options" for label in _LABEL.finditer(text))


def distinct(options: list[str]) -> list[str]:
    """Return the options on one line each, without empty ones and repeats."""
    by_folded: dict[str, str] = {}
    for option in options:
        if tidy := " ".join(option.split()).removesuffix("."):
            by_folded.setdefault(fold(tidy), tidy)
    return list(by_folded.values())


def _listed_options(first_line: str, later_lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the options on the label's line or in a list below it, and the lines after them."""
    if first_line.strip():
        return _split_line(first_line), later_lines
    items = []
    for number, line in enumerate(later_lines):
        if item := _LIST_ITEM.fullmatch(line.rstrip()):
            items.append(item[1])
        elif line.strip():
            return items, later_lines[number:]
    return items, []


def _checked(options: list[str]) -> list[str]:
    if not 2 <= len(options) <= MOST_OPTIONS:
        raise PanelistError(
            f"a decision takes 2 to {MOST_OPTIONS} options, and this one lists {len(options)}. "
            "Write them as `Options: A; B; C`"
        )
    if max(map(len, options)) > LONGEST_OPTION:
        raise PanelistError(
            f"an option has at most {LONGEST_OPTION} characters. Put the details in the question"
        )
    return options


def _split_line(line: str) -> list[str]:
    """Commas separate options only where no stronger separator does, and never within a number."""
    for separator in (r"[;；]", r"\|", r",\s+(?:or\s+)?|[，、]|\s+or\s+"):
        if re.search(separator, line):
            return re.split(separator, line)
    return [line]


def _period(name: str, value: str) -> float:
    """Return 0 for words such as `Review: the contract`, which are part of the question."""
    period = _PERIOD.fullmatch(value)
    if period is None or period[2].lower() not in _UNIT_SECONDS:
        if re.fullmatch(r"[\d./-]+", value):
            raise PanelistError(f"`{name.title()}:` takes a length of time, such as `2h` or `30d`")
        return 0
    seconds = float(period[1]) * _UNIT_SECONDS[period[2].lower()]
    if seconds > _LONGEST_SECONDS[name]:
        raise PanelistError(
            f"`{name.title()}:` takes at most {_LONGEST_SECONDS[name] // 86_400} days"
        )
    return seconds
