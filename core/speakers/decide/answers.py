"""Reads what agents answer in `decide` mode: proposals, stances and ballots."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from panelist.core.chat.decisions import Ballot, Evidence
from panelist.core.prompts.decide import RULED_OUT
from panelist.core.speakers.decide.question import LONGEST_OPTION, distinct
from panelist.core.speakers.loose_json import json_objects
from panelist.core.support.secrets import storable
from panelist.core.team import fold

_DECORATION = " \t*_`\"'“”.[]"
_LONGEST_REASON = 400


def read_proposals(answer: str) -> list[str]:
    listed = _field(answer, "options")
    options = [item for item in _as_list(listed) if isinstance(item, str)]
    return [storable(option) for option in distinct(options) if len(option) <= LONGEST_OPTION]


def options_spoken_of(text: str, options: Sequence[str]) -> list[str]:
    """Return the options that the text names, in full or by a word that no other option has."""
    words = {option: set(re.findall(r"\w+", fold(option))) for option in options}
    uses = Counter(word for own in words.values() for word in own)
    folded = fold(text)
    return [
        option
        for option, own in words.items()
        if fold(option) in folded or any(uses[word] == 1 and word in folded for word in own)
    ]


def read_stance(agent: str, text: str, answer: str, options: Sequence[str]) -> Evidence:
    """Read the answer to the question of what an agent's statement, `text`, amounts to."""
    findings = _field(answer, "options")
    pairs = findings.items() if isinstance(findings, dict) else ()
    named = [name for name, finding in pairs if fold(str(finding)).strip(_DECORATION) == RULED_OUT]
    rules_out = tuple(_options_among(named, options))
    favours = _option_named(_field(answer, "favours"), options)
    return Evidence(
        agent=agent,
        text=text,
        rules_out=rules_out,
        favours=None if favours in rules_out else favours,
        unchecked=not isinstance(findings, dict),
    )


def read_ballot(agent: str, answer: str, options: Sequence[str]) -> Ballot | None:
    """Return None if the answer chooses no option."""
    for fields in json_objects(answer):
        if choice := _option_named(fields.get("choice"), options):
            reason = " ".join(str(fields.get("reason") or "").split())
            return Ballot(
                agent=agent,
                choice=choice,
                confidence=_percent(fields.get("confidence")),
                refutes=tuple(_options_among(fields.get("refuted"), options)),
                reason=storable(reason)[:_LONGEST_REASON],
            )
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
