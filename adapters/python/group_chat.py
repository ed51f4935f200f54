"""`GroupChat`: a list of agents and a list of messages, which the caller may change at any time."""

import logging
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from panelist.adapters.python.checks import agent_list, require_text
from panelist.adapters.python.local import LocalEngine, require_reply
from panelist.adapters.python.managers import agent_as_manager, parse_directive
from panelist.adapters.python.participants import (
    Participant,
    build_team,
    fields_of,
    name_of,
    print_replies,
)
from panelist.adapters.python.session import run_once
from panelist.adapters.python.teams import RoundTeam
from panelist.adapters.python.threads import blocking
from panelist.core.store.turns import Turn
from panelist.core.support.errors import ConfigError, did_you_mean
from panelist.core.team import Assignment, Team, fold

log = logging.getLogger(__name__)


@dataclass
class GroupChat:
    """Agents that take turns, for role play or a simulation.

    chat = GroupChat([host, guest], [], max_round=4)
    print(chat.format_history(chat.run("Begin the interview.")))
    """

    agents: list[Any]
    messages: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `role`, which is its author's name, and a `content`."""
    max_round: int = 10
    admin_name: str = "Admin"
    """The author of a task."""
    team_settings: Mapping[str, Any] | None = None
    """Further top-level keys of the team file."""
    files: list[Path] = field(default_factory=list, init=False, repr=False, compare=False)
    """The files that agents have sent so far, which are saved in `panelist-files`."""

    def __post_init__(self) -> None:
        if not isinstance(self.agents, list):
            self.agents = agent_list(self.agents)
        if not isinstance(self.messages, list):
            raise ConfigError("messages is a list, which the chat adds to; give [] for none")
        if not isinstance(self.admin_name, str) or not self.admin_name.strip():
            raise ConfigError(f"admin_name is a name, such as 'Admin', not {self.admin_name!r}")

    @property
    def agent_names(self) -> list[str]:
        return [name_of(agent) for agent in self.agents]

    @property
    def team(self) -> Team:
        """The team that the current attributes describe. `serve` runs it."""
        return self._team()

    def reset(self) -> None:
        self.messages.clear()

    def agent_by_name(self, name: str) -> Any:
        """Return the agent of that name, in any letter case, or raise `ValueError`."""
        return self.agents[self._index(name_of(name))]

    def next_agent(self, agent: Participant) -> Any:
        """Return the agent after this one in the list. The first comes after the last."""
        return self.agents[(self._index(name_of(agent)) + 1) % len(self.agents)]

    def select_speaker_msg(self) -> str:
        return (
            f"These agents are in a group chat:\n{self._participant_roles()}\n\n"
            f"Read the conversation, then choose who speaks next: {', '.join(self.agent_names)}. "
            "Answer with the name alone."
        )

    def select_speaker(self, last_speaker: Participant, selector: Participant) -> Any:
        """Ask `selector` who speaks next. After two useless answers, take the next in the list."""
        self._warn_if_small()
        return blocking(self._select(last_speaker, selector))

    async def aselect_speaker(self, last_speaker: Participant, selector: Participant) -> Any:
        """The async form of `select_speaker`."""
        self._warn_if_small()
        return await self._select(last_speaker, selector)

    def format_history(self, messages: Iterable[Mapping[str, Any]]) -> str:
        return "\n".join(f"{role}: {content}" for role, content in _names_and_texts(messages))

    def run(self, task: str, selector: Participant | None = None) -> list[dict[str, Any]]:
        """Add the task and up to `max_round` replies to `messages`, and return `messages`.

        The agents speak in the list's order, or as `selector` decides.
        """
        return blocking(self.arun(task, selector))

    async def arun(self, task: str, selector: Participant | None = None) -> list[dict[str, Any]]:
        """The async form of `run`. Cancelling it stops the discussion."""
        team, text = self._team(selector), require_text(task)
        said = _names_and_texts(self.messages)

        async def work(engine: LocalEngine) -> list[Turn]:
            await engine.load_history(said)
            turns = await engine.discuss(text, Assignment(team.names), author=self.admin_name)
            self.files += engine.saved_files
            return turns

        replies = require_reply(await run_once(team, work))
        print_replies(self.agents, replies)
        self.messages.append({"role": self.admin_name, "content": task})
        self.messages += ({"role": turn.agent, "content": turn.text} for turn in replies)
        return self.messages

    def _participant_roles(self) -> str:
        roles = (
            (fields["name"], fields.get("description") or fields.get("prompt"))
            for fields in map(fields_of, self.agents)
        )
        return "\n".join(f"{name}: {about}" if about else name for name, about in roles)

    def _team(self, selector: Participant | None = None) -> Team:
        if not isinstance(self.max_round, int) or self.max_round < 1:
            raise ConfigError(f"max_round must be 1 or more, not {self.max_round!r}")
        managed = {"speaker": "manager", "manager": agent_as_manager(selector)} if selector else {}
        agents = map(fields_of, self.agents)
        return build_team(
            RoundTeam,
            agents,
            self.team_settings,
            max_turns=self.max_round,
            max_loops=self.max_round,
            **managed,
        )

    def _index(self, name: str) -> int:
        names = self.agent_names
        for index, known in enumerate(names):
            if fold(known) == fold(name.strip().removeprefix("@")):
                return index
        fix = f"Use one of {', '.join(names)}" if names else "Add it to the chat's agents"
        raise ConfigError(f"There is no agent {name!r}.{did_you_mean(name, names)} {fix}")

    def _warn_if_small(self) -> None:
        if len(self.agents) < 3:
            warnings.warn(
                "With fewer than 3 agents there is little to select: direct communication, "
                "or next_agent, saves a model call.",
                stacklevel=3,
            )

    async def _select(self, last_speaker: Participant, selector: Participant) -> Any:
        fallback, names = self.next_agent(last_speaker), self.agent_names
        question = (
            f"{self.select_speaker_msg()}\n\nThe conversation:\n"
            f"{self.format_history(self.messages)}\n\n{name_of(last_speaker)} spoke last."
        )

        async def work(engine: LocalEngine) -> str | None:
            for text in (question, f"Answer with just one of: {', '.join(names)}."):
                for turn in await engine.discuss(text, Assignment(())):
                    if turn.state == "failed":
                        log.warning("The next agent in the list is taken, since %s", turn.text)
                        return None
                    directive = parse_directive(turn.text, names)
                    if directive and directive.agent_name:
                        return directive.agent_name
            return None

        fields = fields_of(selector)
        if "function" in fields:
            fields["name"] = "selector"
        name = await run_once(build_team(Team, [fields]), work)
        return self.agent_by_name(name) if name else fallback


def _names_and_texts(messages: Iterable[Mapping[str, Any]]) -> list[tuple[str, str]]:
    try:
        return [(str(message["role"]), str(message["content"])) for message in messages]
    except (KeyError, TypeError):
        raise ConfigError('messages is a list of {"role": NAME, "content": TEXT}') from None
