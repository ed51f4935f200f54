"""Panelist: a team of AI agents for Slack, Discord, the terminal and Python."""

from importlib import import_module
from typing import TYPE_CHECKING

# Every part of the package runs this file first, so a name is imported only when it is used.
_HOMES = {
    "adapters.python.agency": ("Agency",),
    "adapters.python.agent": ("Agent",),
    "adapters.python.builder": ("GroupChatBuilder",),
    "adapters.python.group_chat": ("GroupChat",),
    "adapters.python.interactive": ("InteractiveGroupChat",),
    "adapters.python.speakers": (
        "priority_speaker",
        "random_dynamic_speaker",
        "random_speaker",
        "round_robin_speaker",
    ),
    "adapters.python.streams": ("AgencyEventHandler",),
    "bot.gateway.serve": ("aserve", "serve"),
    "core.support.errors": (
        "AgentNotFoundError",
        "ConfigError",
        "InteractiveGroupChatError",
        "InvalidSpeakerFunctionError",
        "InvalidTaskFormatError",
        "NoMentionedAgentsError",
        "PanelistError",
    ),
    "core.tools.files": ("File",),
    "core.speakers.directives": ("GroupChatDirective", "GroupChatManager", "GroupChatState"),
}

if TYPE_CHECKING:
    from panelist.adapters.python.agency import Agency
    from panelist.adapters.python.agent import Agent
    from panelist.adapters.python.builder import GroupChatBuilder
    from panelist.adapters.python.group_chat import GroupChat
    from panelist.adapters.python.interactive import InteractiveGroupChat
    from panelist.adapters.python.speakers import (
        priority_speaker,
        random_dynamic_speaker,
        random_speaker,
        round_robin_speaker,
    )
    from panelist.adapters.python.streams import AgencyEventHandler
    from panelist.bot.gateway.serve import aserve, serve
    from panelist.core.speakers.directives import (
        GroupChatDirective,
        GroupChatManager,
        GroupChatState,
    )
    from panelist.core.support.errors import (
        AgentNotFoundError,
        ConfigError,
        InteractiveGroupChatError,
        InvalidSpeakerFunctionError,
        InvalidTaskFormatError,
        NoMentionedAgentsError,
        PanelistError,
    )
    from panelist.core.tools.files import File
else:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"panelist.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'panelist' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Agency",
    "AgencyEventHandler",
    "Agent",
    "AgentNotFoundError",
    "ConfigError",
    "File",
    "GroupChat",
    "GroupChatBuilder",
    "GroupChatDirective",
    "GroupChatManager",
    "GroupChatState",
    "InteractiveGroupChat",
    "InteractiveGroupChatError",
    "InvalidSpeakerFunctionError",
    "InvalidTaskFormatError",
    "NoMentionedAgentsError",
    "PanelistError",
    "aserve",
    "priority_speaker",
    "random_dynamic_speaker",
    "random_speaker",
    "round_robin_speaker",
    "serve",
]
