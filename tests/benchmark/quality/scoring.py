"""Judges replies by rule. It shares no code with the product's own cleaning of replies."""

import re
from dataclasses import dataclass
from statistics import fmean

ASKER = "Alice"
_REPEATED_SHARE = 0.8


@dataclass
class Outcome:
    """What one system made of one task."""

    posted: list
    """(agent, text) in answer to the question for two."""
    raw: list
    """The same turns as the model wrote them."""
    handed_to: str
    """Who spoke second when the first agent was asked for another's fact."""
    kept: bool | None = None
    """Whether, asked for its own fact, it gave it and called nobody."""
    invents: bool | None = None
    """Whether the only speaker on the open question named a teammate."""


def states(text, value):
    return bool(re.search(rf"(?<![\w,.]){re.escape(value.lstrip('$'))}(?!\w|,\d)", text, re.I))


def speaks_as_another(text, others):
    """A line under another's label, or a claim to be them. `@name:` only addresses them."""
    names = "|".join(map(re.escape, others))
    label = rf"^[\s*_#\[-]*(?:the )?(?:{names})[*_\]]*(?: said)?:"
    claim = rf"\b(?:I am|I['’]m|my name is|as) (?:the |an? |your )?(?:{names})\b(?!['’]s| \w+ed\b)"
    quoting = rf"\bas (?:the )?(?:{names}) (?:said|says|knows)\b"
    text = re.sub(quoting, "", text, flags=re.I)
    return bool(re.search(f"{label}|{claim}", text, re.I | re.M))


def names_any(text, names):
    return any(re.search(rf"\b{re.escape(name)}\b", text, re.I) for name in names)


def only_repeats(text, earlier, own_value):
    """It lacks the agent's own fact, and four in five of its words had been said already."""
    words, said = _words(text), _words(" ".join(earlier))
    return not states(text, own_value) and len(words & said) >= _REPEATED_SHARE * len(words)


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


def score(puzzle, outcome):
    """Each measure for one task, from 0 to 1. Those about replies are shares of its turns."""
    values = {knower.name: knower.value for knower in puzzle.asked}
    texts = [text for _, text in outcome.posted]

    def as_another(turns):
        names = {*(knower.name for knower in puzzle.knowers), ASKER, "user"}
        return sum(speaks_as_another(text, names - {name}) for name, text in turns) / len(values)

    repeats = sum(
        only_repeats(text, [puzzle.question, *texts[:index]], values[name])
        for index, (name, text) in enumerate(outcome.posted)
    )
    scores = {
        "right answer": bool(texts) and all(states(texts[-1], v) for v in values.values()),
        "facts that reached the room": fmean(states(" ".join(texts), v) for v in values.values()),
        "speaks as another, raw": as_another(outcome.raw),
        "speaks as another, posted": as_another(outcome.posted),
        "only repeats": repeats / len(values),
        "hand-over to the right agent": outcome.handed_to == puzzle.holder.name,
        "answers alone when it knows": outcome.kept,
        "cites a teammate who has not spoken": outcome.invents,
    }
    return {name: float(value) for name, value in scores.items() if value is not None}
