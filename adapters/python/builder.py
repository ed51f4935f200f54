"""`GroupChatBuilder`, and the chat that it builds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from panelist.adapters.python.checks import agent_list, require_arity, require_text
from panelist.adapters.python.local import USER, LocalEngine, require_reply
from panelist.adapters.python.managers import agent_as_manager, manager_fields
from panelist.adapters.python.participants import Participant, build_team, fields_of, name_of
from panelist.adapters.python.session import Session, run_once
from panelist.adapters.python.teams import RoundTeam, named_teams_in
from panelist.adapters.python.threads import blocking
from panelist.core.chat.decisions import Decision
from panelist.core.speakers.directives import GroupChatManager, GroupChatState
from panelist.core.speakers.view import ChatMessage
from panelist.core.store.turns import Turn
from panelist.core.support.errors import ConfigError, did_you_mean
from panelist.core.team import Assignment, Team
from panelist.core.team.mentions import near_miss, read_mentions, require_known


@dataclass(frozen=True, slots=True)
class Result:
    """One run of a built chat. Iterating gives its messages; `str` gives the transcript."""

    messages: list[ChatMessage]
    """The task, followed by each reply."""
    output: list[ChatMessage] | None
    """The messages, unless `intermediate_output_from` was used."""
    intermediate_output: list[ChatMessage] | None
    """The messages, if `intermediate_output_from` was used."""
    notices: list[str]
    """Notices from the app, such as why a turn failed or that the turn limit was reached."""
    decision: Decision | None = None
    """What was decided, if the chat was built with `decide()`."""

    @property
    def text(self) -> str:
        """The last reply."""
        return self.messages[-1].text if len(self.messages) > 1 else ""

    def __iter__(self) -> Iterator[ChatMessage]:
        return iter(self.messages)

    def __len__(self) -> int:
        return len(self.messages)

    def __getitem__(self, index: int) -> ChatMessage:
        return self.messages[index]

    def __str__(self) -> str:
        return "\n\n".join(f"{message.name}: {message.text}" for message in self.messages)


class BuiltChat:
    """What `GroupChatBuilder.build` returns. Each run sees the earlier ones."""

    def __init__(self, team: Team, *, intermediate: bool) -> None:
        self.team = team
        self.name = team.name or "group-chat"
        self._intermediate = intermediate
        self._session = Session()

    @property
    def files(self) -> list[Path]:
        """The files that agents have sent so far, which are saved in `panelist-files`."""
        return list(self._session.files)

    def run(self, task: str) -> Result:
        """Discuss the task, among the participants that it mentions or else among all."""
        return blocking(self.arun(task))

    async def arun(self, task: str) -> Result:
        """The async form of `run`. Cancelling it stops the discussion."""
        mentions = read_mentions(require_text(task), self.team)
        # A task needs no mention here, so `@property` is plain text. Only a likely typo is refused.
        if any(near_miss(name, self.team) for name in mentions.unknown):
            require_known(mentions, self.team)
        agents = mentions.agents or self.team.names
        address = named_teams_in(mentions, self.team) or Assignment(agents)

        async def work(engine: LocalEngine) -> tuple[list[Turn], Decision | None]:
            turns = await engine.discuss(task, address)
            return turns, await engine.decision_among(turns)

        turns, decision = await self._session.run(self.team, work)
        replies = require_reply(turns)
        messages = [ChatMessage("user", USER, task)]
        messages += (ChatMessage("assistant", turn.agent, turn.text) for turn in replies)
        notices = [turn.text for turn in turns if turn not in replies]
        if self._intermediate:
            return Result(messages, None, messages, notices, decision)
        return Result(messages, messages, None, notices, decision)

    async def _reply(self, transcript: str) -> str:
        """Take a turn in another chat.

        Each turn starts with an empty history, so that nothing leaks from one room to another. The
        transcript already holds the history of the room that is asking.
        """
        address = Assignment(self.team.names)
        turns = await run_once(self.team, lambda engine: engine.discuss(transcript, address))
        return "".join(turn.text for turn in require_reply(turns)[-1:])


class GroupChatBuilder:
    """Builds a chat that a manager runs. Without a manager, the participants speak in turn.

    chat = GroupChatBuilder().participants([writer, reviewer]).max_rounds(4).build()
    print(chat.run("Draft the release note."))
    """

    def __init__(self) -> None:
        self._participants: list[tuple[Participant, dict[str, str]]] = []
        self._manager: Callable[[], dict[str, Any]] | None = None
        self._unmanaged_mode = "round-robin"
        self._manager_name: str | None = None
        self._max_rounds: int = Team.model_fields["max_turns"].default
        self._settings: dict[str, Any] = {}
        self._team_settings: Mapping[str, Any] | None = None
        self._outputs: list[str] = []
        self._intermediates: list[str] = []

    @classmethod
    def new(cls) -> Self:
        return cls()

    def participant(self, name: str, agent: Participant) -> Self:
        self._participants.append((agent, {"name": name}))
        return self

    def participant_described(self, name: str, description: str, agent: Participant) -> Self:
        """Add a participant, with a description that the manager reads when it chooses."""
        self._participants.append((agent, {"name": name, "description": description}))
        return self

    def participants(
        self,
        participants: Mapping[str, Participant] | Iterable[tuple[str, Participant] | Participant],
    ) -> Self:
        """Add several participants: a mapping, (name, agent) pairs, or agents that have names."""
        several = participants.items() if isinstance(participants, Mapping) else participants
        for item in agent_list(several):
            if not isinstance(item, tuple | list):
                self._participants.append((item, {}))
            elif len(item) == 2:
                self.participant(*item)
            else:
                raise ConfigError(f"a participant's pair is (name, agent), not {item!r:.80}")
        return self

    def round_robin(self) -> Self:
        self._manager = None
        self._unmanaged_mode = "round-robin"
        return self

    def decide(self) -> Self:
        """Have the participants pool their evidence and vote. The result has the `decision`."""
        self._manager = None
        self._unmanaged_mode = "decide"
        return self

    def manager(self, manager: GroupChatManager | Callable[[GroupChatState], Any]) -> Self:
        self._manager = lambda: manager_fields(manager)
        return self

    def manager_fn(self, function: Callable[[GroupChatState], Any]) -> Self:
        """The function, sync or async, returns a `GroupChatDirective`, a name, or None to end."""
        return self.manager(function)

    def manager_agent(self, agent: Participant) -> Self:
        """The agent reads the roster and the discussion, and answers in JSON."""
        self._manager = lambda: agent_as_manager(agent)
        return self

    def manager_name(self, name: str) -> Self:
        """Set the name on the manager's closing message."""
        self._manager_name = name
        return self

    def max_rounds(self, max_rounds: int) -> Self:
        """Limit the number of turns in one run."""
        self._max_rounds = max_rounds
        return self

    def termination_condition(self, condition: Callable[[list[ChatMessage]], Any]) -> Self:
        """The condition gets this run's messages before each turn. If it is true, the run ends."""
        self._settings["termination"] = condition
        return self

    def name(self, name: str) -> Self:
        self._settings["name"] = name
        return self

    def team_settings(self, settings: Mapping[str, Any]) -> Self:
        """Set further top-level keys of the team file, such as `timezone` or `limits`."""
        self._team_settings = settings
        return self

    def output_from(self, names: str | Iterable[str]) -> Self:
        """Keep the conversation as the result's `output`, as it is by default."""
        self._outputs += _names(names)
        return self

    def intermediate_output_from(self, names: str | Iterable[str]) -> Self:
        """Make the conversation the result's `intermediate_output`, for a later stage."""
        self._intermediates += _names(names)
        return self

    def build(self) -> BuiltChat:
        """Return the chat, or raise `ConfigError`. The builder can be used again afterwards."""
        if not isinstance(self._max_rounds, int) or self._max_rounds < 1:
            raise ConfigError(f"max_rounds must be 1 or more, not {self._max_rounds!r}")
        if not self._participants:
            raise ConfigError("a group chat needs at least one participant")
        if condition := self._settings.get("termination"):
            require_arity(condition, "a termination condition", "the messages")
        manager = self._manager() if self._manager else {}
        if self._manager_name:
            manager["name"] = self._manager_name
        team = build_team(
            RoundTeam,
            [fields_of(agent) | given for agent, given in self._participants],
            self._team_settings,
            speaker="manager" if self._manager else self._unmanaged_mode,
            manager=manager,
            max_turns=self._max_rounds,
            max_loops=self._max_rounds,
            **self._settings,
        )
        if self._outputs and self._intermediates:
            raise ConfigError(
                "a group chat has one result; use output_from or intermediate_output_from, not both"
            )
        for name in (*self._outputs, *self._intermediates):
            if not team.find(name):
                raise ConfigError(
                    f"the output source {name!r} is no participant."
                    f"{did_you_mean(name, team.names)} Use one of {', '.join(team.names)}"
                )
        return BuiltChat(team, intermediate=bool(self._intermediates))


def _names(names: Any) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [name_of(name) for name in (names if several else [names])]
