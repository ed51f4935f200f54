"""Reads what agents answer in `decide` mode: proposals, stances and ballots."""

from collections.abc import Sequence
from typing import Any

from panelist.core.chat.decisions import Ballot, Evidence
from panelist.core.prompts.decide import STANCE_LINE
from panelist.core.speakers.decide.question import LONGEST_OPTION, distinct
from panelist.core.speakers.loose_json import json_objects
from panelist.core.support.secrets import storable
from panelist.core.team import fold

_NO_OPTION = {"", "none", "nothing", "no option", "n/a"}
_DECORATION = " \t*_`\"'“”.[]"
_LONGEST_REASON = 400


def read_proposals(answer: str) -> list[str]:
    listed = _field(answer, "options")
    options = [item for item in _as_list(listed) if isinstance(item, str)]
    return [storable(option) for option in distinct(options) if len(option) <= LONGEST_OPTION]


def stance_in_reply(agent: str, text: str, options: Sequence[str]) -> Evidence | None:
    """Read the reply's closing lines. Return None unless it is clear what they rule out."""
    lines = {label.lower(): value for label, value in STANCE_LINE.findall(text)}
    rules_out = _only_options(lines["rules out"], options) if "rules out" in lines else None
    if rules_out is None:
        return None
    favours = _only_options(lines.get("favours") or lines.get("favors", ""), options)
    return _evidence(agent, text, rules_out, favours or [])


def stance_in_answer(agent: str, text: str, answer: str, options: Sequence[str]) -> Evidence:
    """Read the answer of an agent that was asked what its reply, `text`, amounts to."""
    rules_out = _options_among(_field(answer, "rules_out"), options)
    return _evidence(agent, text, rules_out, _options_among(_field(answer, "favours"), options))


def read_ballot(agent: str, answer: str, options: Sequence[str]) -> Ballot | None:
    """Return None if the answer chooses no option."""
    for fields in json_objects(answer):
        if choice := _option_named(fields.get("choice"), options):
            return Ballot(
                agent=agent,
                choice=choice,
                confidence=_percent(fields.get("confidence")),
                refutes=tuple(_options_among(fields.get("refuted"), options)),
                reason=storable(" ".join(str(fields.get("reason") or "").split()))[
                    :_LONGEST_REASON
                ],
            )
    return None


def _evidence(agent: str, text: str, rules_out: list[str], favours: list[str]) -> Evidence:
    favoured = favours[0] if len(favours) == 1 and favours[0] not in rules_out else None
    return Evidence(agent=agent, text=text, rules_out=tuple(rules_out), favours=favoured)


def _only_options(line: str, options: Sequence[str]) -> list[str] | None:
    """Return the options on a line that holds nothing else.

    Further words could turn the meaning round, as in "none, although B is dear".
    """
    if fold(line).strip(_DECORATION) in _NO_OPTION:
        return []
    for pieces in ([line], line.split(";"), line.split(",")):
        named = [_option_named(piece, options) for piece in pieces]
        if all(named):
            return [option for option in options if option in named]
    return None


def _options_among(value: Any, options: Sequence[str]) -> list[str]:
    named = {_option_named(item, options) for item in _as_list(value)}
    return [option for option in options if option in named]


def _option_named(value: Any, options: Sequence[str]) -> str | None:
    if value is None:
        return None
    wanted = " ".join(fold(str(value)).split()).strip(_DECORATION)
    for spelling in (wanted, wanted.removeprefix("option ")):
        for option in options:
            if spelling == fold(option).strip(_DECORATION):
                return option
    return None


def _field(answer: str, name: str) -> Any:
    return next((fields[name] for fields in json_objects(answer) if name in fields), None)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _percent(value: Any) -> int:
    try:
        number = float(str(value).rstrip("% "))
        return max(0, min(100, round(number * 100 if 0 < number < 1 else number)))
    except (ValueError, OverflowError):
        return 0
