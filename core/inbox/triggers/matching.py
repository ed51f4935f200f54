"""Decides which triggers an event sets off."""

import logging

from panelist.core.chat.messages import Message
from panelist.core.team import Team
from panelist.core.team.triggers import Trigger

log = logging.getLogger(__name__)

_PATTERN_SECONDS = 0.1


def triggers_for(message: Message, team: Team, *, asks: bool) -> list[Trigger]:
    """Return the triggers that a message sets off. Its author must have passed the access rules.

    `asks` says that it mentions agents or is a command. A person's message is then an ordinary
    task or command, unless a trigger names that person.
    """
    room, author = message.room, message.author
    # A reply in a thread does not count, so neither does another bot's answer to our triage.
    # Only a trigger that names the thread itself sees it.
    places = (room.channel if room.thread in ("", message.id) else "", room.thread)
    if message.reposted and not author.bot:
        return []  # Its original was the event.
    pattern_applies = author.id in team.access.allow_bots if author.bot else not asks
    return [
        trigger
        for trigger in team.triggers
        if trigger.channel in places
        and not trigger.secret_env
        and (author.id in trigger.senders if trigger.senders else pattern_applies)
        and matches(trigger, message.text)
    ]


def matches(trigger: Trigger, text: str) -> bool:
    """Whether the trigger's pattern, if it has one, is found in an event's text."""
    if not trigger.match:
        return True

    import regex  # Unlike `re`, it can give up. It loads only if a trigger has a pattern.

    try:
        return bool(regex.search(trigger.match, text, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        log.warning(
            "The pattern of the trigger %s is too slow, so an event counted as a match; "
            "make `match` simpler",
            trigger.name,
        )
        return True
