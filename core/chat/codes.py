"""Codes for the stored reasons and endings that the program itself has to recognise.

A turn's reason and a task's ending are usually sentences, which only `/panel why` reads. Where a
decision depends on one, a code is stored instead, so that the wording can change freely.
"""

from enum import StrEnum


class Code(StrEnum):
    DEBATE_CONCLUSION = "debate-conclusion"
    MANAGER_PICK = "manager-pick"
    TURN_LIMIT = "turn-limit"


_SENTENCES = {
    Code.DEBATE_CONCLUSION: "closes the debate",
    Code.MANAGER_PICK: "picked by the manager",
    Code.TURN_LIMIT: "the turn limit was reached",
}
# Databases of format 1 may hold these sentences in place of the codes. Never change them.
_STORED_IN_FORMAT_1 = {
    "closes the debate": Code.DEBATE_CONCLUSION,
    "picked by the manager": Code.MANAGER_PICK,
    "the turn limit was reached": Code.TURN_LIMIT,
}
_BY_STORED_TEXT = _STORED_IN_FORMAT_1 | {code.value: code for code in Code}


def code_of(stored: str) -> Code | None:
    """Return the code of a stored reason or ending, or None if it is only a sentence."""
    return _BY_STORED_TEXT.get(stored)


def sentence_for(stored: str) -> str:
    """Return a stored reason or ending in words that a person can read."""
    code = code_of(stored)
    return _SENTENCES[code] if code else stored
