"""`InteractiveGroupChat`: a chat in which a task addresses agents by @mention."""

import inspect
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from panelist.adapters.python import speakers
from panelist.adapters.python.checks import agent_list, require_text
from panelist.adapters.python.files import Source, listed, read_files
from panelist.adapters.python.local import USER, LocalEngine, log_notices
from panelist.adapters.python.managers import manager_fields
from panelist.adapters.python.output import SYSTEM, Record, formatter, shows_notices
from panelist.adapters.python.participants import Participant, build_team, fields_of, print_replies
from panelist.adapters.python.session import Session
from panelist.adapters.python.speakers import CUSTOM, CustomSpeaker, round_robin_speaker
from panelist.adapters.python.teams import InteractiveTeam, named_teams_in
from panelist.adapters.python.threads import blocking
from panelist.core.chat.decisions import Decision
from panelist.core.speakers import mode_of, state_key
from panelist.core.speakers.directives import GroupChatManager
from panelist.core.store.history import END
from panelist.core.support.clock import now
from panelist.core.support.errors import (
    ConfigError,
    InteractiveGroupChatError,
    NoMentionedAgentsError,
)
from panelist.core.team import Assignment, Team, fold
from panelist.core.team.mentions import read_mentions, require_known

_DEFAULT_NAME = "InteractiveGroupChat"
_DEFAULT_DESCRIPTION = "Agents answer when they are mentioned, and build on each other."


class InteractiveGroupChat:
    """The addressed agents answer in turn, each having read the others.

    chat = InteractiveGroupChat(agents=[analyst, writer])
    print(chat.run("@analyst @writer what do you make of Q3?"))
    """

    def __init__(
        self,
        id: str | None = None,
        name: str = _DEFAULT_NAME,
        description: str = _DEFAULT_DESCRIPTION,
        agents: Iterable[Participant] = (),
        max_loops: int = 1,
        output_type: str = "string",
        interactive: bool = False,
        speaker_function: str | Callable[..., Any] | None = round_robin_speaker,
        speaker_state: Mapping[str, Any] | None = None,
        *,
        max_turns: int | None = None,
        manager: Participant | None = None,
        team_settings: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(id, str | None) and not agents:
            raise ConfigError("the first argument is the chat's id; write agents=[...]")
        self.id = id or f"chat-{uuid4().hex}"
        self.name = name
        self.description = description
        self.agents = agent_list(agents or ())
        self.max_loops = max_loops
        self.max_turns = max_turns
        self.output_type = output_type
        self.team_settings = team_settings
        self.interactive = interactive
        self.speaker_function: str | Callable[..., Any] = round_robin_speaker
        self.speaker_state: dict[str, Any] = {"current_index": 0}
        self._manager = {} if manager is None else manager_fields(manager)
        self.decision: Decision | None = None
        """What the latest run decided, if it was in `decide` mode."""
        self._history: list[Record] = []
        self._session = Session()
        self._validate_initialization()
        if speaker_function is None or speaker_function is round_robin_speaker:
            speaker_function = round_robin_speaker if manager is None else "manager"
        self.set_speaker_function(speaker_function, speaker_state)
        self._setup_conversation_context()

    @property
    def team(self) -> InteractiveTeam:
        """The team that the current attributes describe. `serve` runs it."""
        mode = self._mode
        state = speakers.checked_state(self.speaker_state, mode)
        agents = [fields_of(agent) for agent in self.agents]
        settings: dict[str, Any] = {}
        if callable(self.speaker_function) and mode == CUSTOM:
            settings["speakers"] = {CUSTOM: CustomSpeaker(self.speaker_function, state)}
        else:
            weights = {fold(name): weight for name, weight in state.get("priorities", {}).items()}
            for fields in agents:
                if fold(fields["name"]) in weights:
                    fields["priority"] = weights[fold(fields["name"])]
            settings |= {key: state[key] for key in ("strategy", "weighted") if key in state}
        if not isinstance(self.max_loops, int) or self.max_loops < 1:
            raise ConfigError(f"max_loops must be 1 or more, not {self.max_loops!r}")
        turns_needed = len(agents) * self.max_loops
        if mode == "decide":
            turns_needed += 1  # The verdict is a turn too.
        default_max_turns = max(Team.model_fields["max_turns"].default, turns_needed)
        return build_team(
            InteractiveTeam,
            agents,
            self.team_settings,
            name="" if self.name == _DEFAULT_NAME else self.name,
            description="" if self.description == _DEFAULT_DESCRIPTION else self.description,
            speaker=mode,
            max_loops=self.max_loops,
            max_turns=default_max_turns if self.max_turns is None else self.max_turns,
            manager=self._manager,
            **settings,
        )

    @property
    def files(self) -> list[Path]:
        """The files that agents have sent so far, which are saved in `panelist-files`."""
        return list(self._session.files)

    def run(
        self, task: str, img: Source | None = None, imgs: Iterable[Source] | None = None
    ) -> Any:
        """Have the addressed agents answer, and return the whole history as `output_type`."""
        return blocking(self.arun(task, img, imgs))

    async def arun(
        self, task: str, img: Source | None = None, imgs: Iterable[Source] | None = None
    ) -> Any:
        """The async form of `run`. Cancelling it stops the discussion."""
        team, format_history = self.team, formatter(self.output_type)
        # A blank task is refused as mentioning nobody, even if a speaker function could choose.
        if isinstance(task, str) and not task.strip():
            raise self._nobody_mentioned(team)
        mentions = read_mentions(require_text(task), team)
        require_known(mentions, team)
        picked = named_teams_in(mentions, team) or team.assign(
            mentions.agents, team.names, team.speaker, mentions.app
        )
        if not (picked or mentions.agents or mentions.app):
            raise self._nobody_mentioned(team)
        if mentions.agents and not any(a.entry for a in team.agents if a.name in mentions.agents):
            raise ConfigError(
                f"{mentions.agents[0]} takes work only from other agents. Mention another, "
                "or leave out its entry=False."
            )
        pictures = await read_files(listed(img) + listed(imgs), pictures=True)

        async def work(engine: LocalEngine) -> list[Record]:
            await self._push_state(engine)
            self._history.append(Record(USER, task, now(), is_task=True))
            turns = await engine.discuss(task, picked or Assignment(mentions.agents), pictures)
            for turn in turns:
                spoke = turn.kind == "reply" and turn.state == "written"
                role = turn.agent if spoke else SYSTEM
                time = turn.ended_at or turn.created_at
                self._history.append(Record(role, turn.text, time, is_notice=turn.kind == "notice"))
            print_replies(self.agents, turns)
            if not shows_notices(self.output_type):
                log_notices(turns)
            self.decision = await engine.decision_among(turns)
            await self._pull_state(engine)
            return list(self._history)

        return format_history(await self._session.run(team, work))

    def start_interactive_session(self) -> None:
        """Talk to the agents in the terminal, until `exit` or the end of the input."""
        blocking(self.astart_interactive_session())

    async def astart_interactive_session(self) -> None:
        """The async form of `start_interactive_session`."""
        from panelist.adapters.terminal.chat import chat

        if not self.interactive:
            raise InteractiveGroupChatError("Make the chat with interactive=True, or use run().")

        async def work(engine: LocalEngine) -> None:
            await self._push_state(engine)
            start = (await engine.store.rooms.get(engine.room)).position
            try:
                await engine.host(lambda: chat(engine, engine.room))
            finally:
                room = await engine.store.rooms.get(engine.room)
                for entry in await engine.store.history.latest(room, END, after=start):
                    self._history.append(
                        Record(entry.name, entry.text, entry.position, is_task=not entry.by_agent)
                    )
                await self._pull_settings(engine)

        await self._session.run(self.team, work)

    def set_speaker_function(
        self,
        speaker_function: str | Callable[..., Any],
        speaker_state: Mapping[str, Any] | None = None,
    ) -> None:
        """Change who speaks next. `speaker_state` is merged into the state so far."""
        manager = self._manager
        if isinstance(speaker_function, GroupChatManager):
            manager, speaker_function = manager_fields(speaker_function), "manager"
        mode = speakers.mode_for(speaker_function)
        state = self.speaker_state | speakers.checked_state(speaker_state, mode)
        if callable(speaker_function) and mode == CUSTOM:
            CustomSpeaker(speaker_function, state).check(self.team.names)
        elif mode in speakers.BUILT_IN:
            speaker_function = speakers.BUILT_IN[mode].function
        self.speaker_function, self.speaker_state, self._manager = speaker_function, state, manager

    def get_available_speaker_functions(self) -> list[str]:
        return [speaker.name for speaker in speakers.BUILT_IN.values()]

    def get_current_speaker_function(self) -> str:
        """Return the name of a built-in speaker function, or `custom`."""
        mode = self._mode
        return speakers.BUILT_IN[mode].name if mode in speakers.BUILT_IN else mode

    def set_priorities(self, priorities: Mapping[str, float]) -> None:
        """Replace the weights of `priority_speaker`. Unknown names are kept but have no effect."""
        self.speaker_state["priorities"] = speakers.checked_priorities(priorities)

    def set_dynamic_strategy(self, strategy: str) -> None:
        """Choose whether the agents that a reply mentions speak one at a time or all at once."""
        self.speaker_state["strategy"] = speakers.checked_strategy(strategy)

    @property
    def _mode(self) -> str:
        return speakers.mode_for(self.speaker_function)

    # swarms documents the next five methods, so they keep their names.

    def _extract_mentions(self, task: str) -> list[str]:
        return list(read_mentions(require_text(task) if task != "" else "", self.team).agents)

    def _validate_initialization(self) -> None:
        formatter(self.output_type)
        self._update_agent_prompts()

    def _update_agent_prompts(self) -> None:
        """Prompts are built from the roster at each turn, so this only validates the roster."""
        self._roster = self.team.agents

    def _setup_conversation_context(self) -> None:
        self._update_agent_prompts()
        lines = [f"{self.name}: {self.description}", "Agents:"]
        for agent in self._roster:
            about = " ".join(f"{agent.description} {agent.prompt}".split())
            lines.append(f"- {agent.name} ({about})" if about else f"- {agent.name}")
        self._history[:1] = [Record(SYSTEM, "\n".join(lines), now())]

    def _get_speaking_order(self, mentioned_agents: Sequence[str]) -> list[str]:
        """Return an order that one pass could take, without calling a model or changing state."""
        waiting, mode = list(dict.fromkeys(mentioned_agents)), self._mode
        state = speakers.checked_state(self.speaker_state, mode)
        if mode in ("random", "dynamic"):
            return random.sample(waiting, len(waiting))
        order = []
        while waiting:
            pick = self._pick(waiting, mode, state)
            order.append(waiting.pop(waiting.index(pick) if pick in waiting else 0))
        return order

    def _pick(self, waiting: list[str], mode: str, state: dict[str, Any]) -> object:
        if callable(self.speaker_function) and mode == CUSTOM:
            pick = CustomSpeaker(self.speaker_function, state).ask(waiting)
            if inspect.iscoroutine(pick):
                pick.close()
            return pick
        if mode != "priority":
            return waiting[0]
        weights = state.get("priorities", {}) | {a.name: a.priority for a in self.team.agents}
        if state.get("weighted"):
            return speakers.priority_speaker(waiting, weights)
        return max(waiting, key=lambda name: weights.get(name, 1))

    async def _push_state(self, engine: LocalEngine) -> None:
        """Copy the speaker state into the room, for the two modes that change it as agents speak.

        The weights and the strategy of the other modes are part of the team.
        """
        if (mode := engine.team.speaker) in ("round-robin", CUSTOM):
            await engine.store.rooms.configure(engine.room, {state_key(mode): self.speaker_state})

    async def _pull_state(self, engine: LocalEngine) -> None:
        if (mode := engine.team.speaker) in ("round-robin", CUSTOM):
            state = (await engine.store.rooms.get(engine.room)).settings[state_key(mode)]
            # Another thread may have called a setter during the discussion.
            kept = () if mode == CUSTOM else ("priorities", "strategy")
            self.speaker_state.update({key: state[key] for key in state if key not in kept})

    async def _pull_settings(self, engine: LocalEngine) -> None:
        """Move the settings chosen in the terminal out of the room and into this chat."""
        await self._pull_state(engine)
        settings = (await engine.store.rooms.get(engine.room)).settings
        if (mode := mode_of(settings, engine.team)) != self._mode:
            self.set_speaker_function(mode)
        if weights := settings.get(state_key("priority"), {}).get("priorities"):
            self.set_priorities(self.speaker_state.get("priorities", {}) | weights)
        if strategy := settings.get(state_key("dynamic"), {}).get("strategy"):
            self.set_dynamic_strategy(strategy)
        chosen = ("speaker", "muted", state_key("priority"), state_key("dynamic"))
        await engine.store.rooms.configure(engine.room, dict.fromkeys(chosen))

    def _nobody_mentioned(self, team: Team) -> NoMentionedAgentsError:
        roster = ", ".join(f"@{name}" for name in team.names)
        return NoMentionedAgentsError(
            f"The task mentions no agent. Mention some of {roster}, or @panel for all."
        )
