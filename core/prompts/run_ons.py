"""Finds a run-on: the end of a reply in which the model wrote a teammate's turn.

Lines that begin with a name are mostly the agent's own: action items, a summary of who said what,
a story. So a run-on needs all of these signs:

1. The teammate may speak next, or the reply opened with the agent's own label.
2. The line does not continue a list, and nothing introduces it.
3. From there to the end, everything stands under the label of someone else.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from panelist.core.team import fold

_LABEL = re.compile(
    r"""[ \t]*+(?:\#++[ \t]*+)?(?P<open>[*_]{0,3})
        \[?(?P<name>[^:：\n*\]"]{1,80}?)\]?
        (?:(?P=open)[:：]|[:：](?P=open))(?![/:\\])[ \t]*""",
    re.VERBOSE,
)
_DECORATION = "*_#[] \t"
_INTRODUCTION = re.compile(r"\s*(?:#+ .*|\*\*[^*]+\*\*|.*[:：][*_]*)\s*\Z")
_QUOTES = tuple("\"“„«「'‘")


class Label(NamedTuple):
    name: str
    """The folded text before the colon. For "@critic: your view?" it includes the @."""
    rest: str


def read_label(line: str) -> Label | None:
    found = _LABEL.match(line)
    return Label(fold(found["name"].strip()), line[found.end() :]) if found else None


@dataclass(frozen=True, slots=True)
class Speakers:
    """The folded names that can be a speaker's label."""

    own: frozenset[str]
    teammates: frozenset[str]
    people: frozenset[str]
    may_be_next: frozenset[str]
    hands_over: bool

    @staticmethod
    def of(
        own_names: Iterable[str],
        teammates: Iterable[str],
        people: Iterable[str],
        may_be_next: Iterable[str],
        hands_over: bool,
    ) -> "Speakers":
        own = _forms((*own_names, "assistant"))
        return Speakers(
            own=own,
            teammates=_forms(teammates) - own,
            people=frozenset(map(fold, (*people, "user"))) - own,
            may_be_next=_forms(may_be_next),
            hands_over=hands_over,
        )

    def is_other(self, label: Label | None) -> bool:
        return bool(label and (label.name in self.teammates or label.name in self.people))

    def is_own_heading(self, line: str) -> bool:
        return line.startswith(("#", "**")) and fold(line.strip(_DECORATION)) in self.own

    def may_become_label(self, unfinished_line: str) -> bool:
        begun = fold(unfinished_line.strip(_DECORATION + ":："))
        return any(name.startswith(begun) for name in (*self.own, *self.teammates, *self.people))


def run_on_start(lines: Sequence[str], speakers: Speakers, opened_as_self: bool) -> int:
    """Return the index of the run-on's first line, or the number of lines if there is none."""
    if not (opened_as_self or speakers.may_be_next or speakers.hands_over):
        return len(lines)
    for index, label in _labels_outside_code(lines):
        if not speakers.is_other(label):
            continue
        before = lines[:index]
        is_run_on = (
            label.name in speakers.teammates
            and (opened_as_self or _may_speak_next(label.name, before, speakers))
            and _stands_apart(before)
            and _all_under_other_labels(lines[index - 1 :], speakers)
        )
        return index if is_run_on else len(lines)
    return len(lines)


def takes_turns(lines: Sequence[str], speakers: Speakers) -> bool:
    """Whether the agent's label comes back after another's, as in a dialogue that was asked for."""
    other_spoke = False
    for _, label in _labels_outside_code(lines):
        if other_spoke and label.name in speakers.own:
            return True
        other_spoke = other_spoke or label.name not in speakers.own
    return False


def _labels_outside_code(lines: Sequence[str]) -> Iterator[tuple[int, Label]]:
    in_code = False
    for index, line in enumerate(lines):
        label = None if in_code or line.startswith(("  ", "\t")) else read_label(line)
        if label:
            yield index, label
        if line.count("```") % 2 or line.startswith("~~~"):
            in_code = not in_code


def _may_speak_next(name: str, before: Sequence[str], speakers: Speakers) -> bool:
    if name in speakers.may_be_next:
        return True
    return speakers.hands_over and any(f"@{name}" in fold(line) for line in before)


def _stands_apart(before: Sequence[str]) -> bool:
    """Whether the agent has said something, which neither introduces the line nor is its list."""
    if before and _is_item(before[-1]):
        return False
    written = [line for line in before if line.strip()]
    if not written:
        return False
    for line in reversed(written):
        if _INTRODUCTION.match(line):
            return False
        if not _is_item(line):
            break
    return True


def _is_item(line: str) -> bool:
    """Whether the line looks like "Support: tell the customers"."""
    label = read_label(line)
    return bool(label and len(label.name.split()) <= 2)


def _all_under_other_labels(lines: Sequence[str], speakers: Speakers) -> bool:
    """The first of `lines` is the one before the run-on."""
    may_continue = False
    for previous, line in pairwise(lines):
        label = read_label(line)
        if label and label.name in speakers.own:
            return False
        if label and speakers.is_other(label):
            # After quoted speech, or a label in mid-paragraph, a plain line may be narration.
            may_continue = not previous.strip() and not label.rest.startswith(_QUOTES)
        elif not line.strip():
            may_continue = False
        elif not (may_continue or line.startswith("  ")):
            return False
    return True


def _forms(names: Iterable[str]) -> frozenset[str]:
    """Return the names with and without an article, since small models write "The critic:"."""
    articles = ("", "a ", "an ", "the ")
    return frozenset(article + fold(name) for name in names for article in articles)
