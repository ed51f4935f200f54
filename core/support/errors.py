"""Errors that are shown to people. Each has one line with the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

from panelist.core.support.secrets import redact


class PanelistError(Exception):
    """Base of every error that Panelist raises on purpose."""


class ConfigError(PanelistError, ValueError):
    """A setting, the team file or an argument is wrong. The command line exits with 2."""


class StoreError(PanelistError):
    """The database cannot be read or written. Nothing of the failed transaction was kept."""


class InteractiveGroupChatError(PanelistError):
    """A task or a speaker function cannot be used."""


class AgentNotFoundError(InteractiveGroupChatError):
    """A task mentions only names that belong to no agent."""


class NoMentionedAgentsError(InteractiveGroupChatError):
    """A task mentions nobody."""


class InvalidTaskFormatError(InteractiveGroupChatError):
    """A task is not text, or its only mention is malformed."""


class InvalidSpeakerFunctionError(InteractiveGroupChatError):
    """A speaker function is unknown or does not return an agent's name."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Return the choice that `word` most likely misspells, if any is close."""
    folded = {choice.casefold(): choice for choice in choices}
    found = get_close_matches(word.casefold(), folded, n=1, cutoff=cutoff)
    return folded[found[0]] if found else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence to append to an error, or "" when no choice is close."""
    match = nearest(word, choices)
    return f" Did you mean {match}?" if match else ""


def describe_error(error: BaseException) -> str:
    """Return the exception's type and text on one short line, without secrets."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = " ".join(redact(str(error)).split())
    return f"{type(error).__name__}: {text[:200]}" if text else type(error).__name__
