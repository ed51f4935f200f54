"""`Agency`: entry agents answer people, and consult the others along a chart's edges."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from inspect import signature
from itertools import pairwise
from os import PathLike, fspath
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypedDict, Unpack

from panelist.adapters.python.agent import AGENT_KEYS, team_file_keys
from panelist.adapters.python.checks import require_text
from panelist.adapters.python.files import Source, listed, read_files
from panelist.adapters.python.local import LocalEngine, log_notices, require_reply
from panelist.adapters.python.participants import Participant, build_team, fields_of, name_of
from panelist.adapters.python.session import Session
from panelist.adapters.python.streams import Handler, Streams
from panelist.adapters.python.teams import AgencyTeam
from panelist.adapters.python.threads import Job, blocking
from panelist.core.chat.options import TaskOptions
from panelist.core.events import Listener
from panelist.core.store.turns import Turn
from panelist.core.support.errors import AgentNotFoundError, ConfigError, did_you_mean
from panelist.core.team import Assignment, Defaults, Limits, Team
from panelist.core.team.mentions import read_mentions

_ASYNC_MODES = (None, "threading", "tools_threading")


class Options(TypedDict, total=False):
    """The options of a completion. They apply to that task only."""

    recipient_agent: Participant | str | None
    additional_instructions: str | None
    tool_choice: str | Mapping[str, Any] | None
    """OpenAI's `tool_choice`. It applies to the recipient's first model call."""
    attachments: Iterable[Source] | None


class Agency:
    """Agents that send each other work in private, from left to right in the chart.

        agency = Agency([ceo, [ceo, developer]])
        print(agency.get_completion("Plan the launch."))

    `defaults` are agent settings, such as `temperature`, for the agents that lack their own.
    """

    def __init__(
        self,
        agency_chart: Iterable[Participant | Sequence[Participant]],
        shared_instructions: str | None = "",
        *,
        name: str = "",
        shared_files: Source | Iterable[Source] | None = None,
        async_mode: str | None = None,
        settings_path: Source | None = None,
        max_turns: int | None = None,
        team_settings: Mapping[str, Any] | None = None,
        **defaults: Any,
    ) -> None:
        if async_mode not in _ASYNC_MODES:
            raise ConfigError(f"{async_mode!r} is no async_mode; use threading or tools_threading")
        self.name = name
        self.shared_instructions = shared_instructions
        self.shared_files = [_absolute_path(path) for path in listed(shared_files)]
        self.async_mode = async_mode
        self.max_turns = max_turns
        self.team_settings = team_settings
        self.agents: list[Participant] = []
        self._entries: list[int] = []
        self._edges: list[tuple[int, int]] = []
        self._defaults = _agent_defaults(defaults)
        self._read_chart(agency_chart)
        _ = self.team  # Building the team raises any mistake in the chart or the defaults.
        self.settings_path = (
            None if settings_path in (None, "", ":memory:") else _absolute_path(settings_path)
        )
        self._session = Session(self.settings_path, name or "agency")
        if self.settings_path:
            blocking(self._session.open())

    @property
    def team(self) -> AgencyTeam:
        """The team that the current attributes describe. `serve` runs it."""
        agents = [fields_of(agent) for agent in self.agents]
        for index, fields in enumerate(agents):
            fields["entry"] = index in self._entries
            callees = dict.fromkeys(callee for caller, callee in self._edges if caller == index)
            fields["can_call"] = [agents[callee]["name"] for callee in callees]
        # The default limits grow with the chart, so that work can reach every agent in it.
        depth = max(Limits().consult_depth, len(agents) - 1)
        default_max_turns = max(Team.model_fields["max_turns"].default, 2 * len(agents))
        return build_team(
            AgencyTeam,
            agents,
            self.team_settings,
            entries=[agents[index]["name"] for index in dict.fromkeys(self._entries)],
            waits=self.async_mode != "threading",
            name=self.name,
            instructions=self.shared_instructions or "",
            shared_files=self.shared_files,
            defaults=self._defaults,
            max_turns=default_max_turns if self.max_turns is None else self.max_turns,
            limits={"consult_depth": depth},
        )

    @property
    def files(self) -> list[Path]:
        """The files that agents have sent so far, which are saved in `panelist-files`."""
        return list(self._session.files)

    def get_completion(self, message: str, **options: Unpack[Options]) -> str:
        """Return an entry agent's reply, or raise `PanelistError` if it cannot answer.

        `recipient_agent` answers if it is given. Otherwise the first entry agent that the message
        mentions does, or the first in the chart.
        """
        return blocking(self.aget_completion(message, **options))

    async def aget_completion(self, message: str, **options: Unpack[Options]) -> str:
        """The async form of `get_completion`. Cancelling it stops the discussion."""
        return await self._complete(message, (), **options)

    def get_completion_stream(
        self, message: str, event_handler: Handler, **options: Unpack[Options]
    ) -> str:
        """Like `get_completion`, and also call the handler on this thread as agents write."""
        jobs: SimpleQueue[Job | None] = SimpleQueue()
        work = self._complete(message, [Streams(event_handler, jobs.put)], **options)
        try:
            return blocking(work, jobs)
        finally:
            event_handler.on_all_streams_end()

    async def aget_completion_stream(
        self, message: str, event_handler: Handler, **options: Unpack[Options]
    ) -> str:
        """The async form of `get_completion_stream`. The handler runs on the caller's loop."""
        jobs: asyncio.Queue[Job | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        streams = Streams(
            event_handler, lambda job: loop.call_soon_threadsafe(jobs.put_nowait, job)
        )
        work = asyncio.ensure_future(self._complete(message, [streams], **options))
        work.add_done_callback(lambda _: jobs.put_nowait(None))
        try:
            while job := await jobs.get():
                job()
            return work.result()
        finally:
            work.cancel()
            event_handler.on_all_streams_end()

    def run_demo(self) -> None:
        """Talk to the agency in the terminal, until `exit` or the end of the input."""
        blocking(self.arun_demo())

    async def arun_demo(self) -> None:
        from panelist.adapters.terminal.chat import chat

        await self._session.run(
            self.team, lambda engine: engine.host(partial(chat, engine, engine.room))
        )

    def demo_gradio(self, height: int | None = None, *, port: int = 0) -> None:
        """Serve the web page on loopback and print its address, until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            blocking(self.ademo_gradio(height, port=port))

    async def ademo_gradio(self, height: int | None = None, *, port: int = 0) -> None:
        from panelist.adapters.web.server import serve

        await self._session.run(
            self.team,
            lambda engine: engine.host(partial(serve, engine, height=height, port=port)),
        )

    def delete(self) -> None:
        """Erase the history and the index of the shared files. The files themselves stay."""
        blocking(self.adelete())

    async def adelete(self) -> None:
        await self._session.erase(self.team)

    def _read_chart(self, chart: Iterable[Participant | Sequence[Participant]]) -> None:
        if not isinstance(chart, list | tuple) or not chart:
            raise ConfigError("the chart is a list of agents and flows, as in [ceo, [ceo, dev]]")
        for item in chart:
            if not isinstance(item, list | tuple):
                self._entries.append(self._index_of(item))
                continue
            edges = list(pairwise(map(self._index_of, item)))
            if not edges or any(caller == callee for caller, callee in edges):
                raise ConfigError("a flow in the chart lists different agents, as in [ceo, dev]")
            self._edges += edges
        self._entries = self._entries or [0]

    def _index_of(self, agent: Any) -> int:
        """Return the agent's position in `agents`, adding the agent if it is new."""
        if agent not in self.agents:
            self.agents.append(agent)
        return self.agents.index(agent)

    async def _complete(
        self,
        message: str,
        listeners: Sequence[Listener],
        /,
        **options: Unpack[Options],
    ) -> str:
        team, text = self.team, require_text(message)
        extras = _task_options(options)
        named = _recipients(text, team, options.get("recipient_agent"))
        assigned = team.assign(named, team.entries, team.speaker, app=False)
        address = Assignment(assigned.agents, {**assigned.options, **extras})
        files = await read_files(listed(options.get("attachments")))

        async def work(engine: LocalEngine) -> list[Turn]:
            engine.listeners.extend(listeners)
            try:
                return await engine.discuss(text, address, files)
            finally:
                for listener in listeners:
                    engine.listeners.remove(listener)

        turns = await self._session.run(team, work)
        log_notices(turns)
        return "".join(turn.text for turn in require_reply(turns))


def _agent_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in given.items():
        known = key in AGENT_KEYS
        if not (known and team_file_keys({key: value}).keys() <= Defaults.model_fields.keys()):
            names = [*signature(Agency).parameters, *Defaults.model_fields]
            hint = " Give it to an Agent." if known else did_you_mean(key, names)
            raise ConfigError(f"an agency has no setting {key}.{hint}")
    return team_file_keys(given)


def _task_options(options: Options) -> TaskOptions:
    names = list(Options.__annotations__)
    if unknown := [key for key in options if key not in names]:
        raise ConfigError(
            f"a completion has no option {unknown[0]}.{did_you_mean(unknown[0], names)} "
            f"Use {', '.join(names)}"
        )
    instructions, choice = options.get("additional_instructions"), options.get("tool_choice")
    if not isinstance(instructions, str | None):
        raise ConfigError(f"additional_instructions is text, not {type(instructions).__name__}")
    match choice:
        case None | "auto" | "none" | "required":
            pass
        case {"type": "function", "function": {"name": str(name)}}:
            choice = {"type": "function", "function": {"name": name}}
        case _:
            raise ConfigError(
                'tool_choice is "auto", "none", "required" or '
                '{"type": "function", "function": {"name": "SendMessage"}}'
            )
    chosen = TaskOptions()
    if instructions:
        chosen["instructions"] = instructions
    if choice:
        chosen["tool_choice"] = choice
    return chosen


def _recipients(
    message: str, team: AgencyTeam, recipient: Participant | str | None
) -> Sequence[str]:
    if recipient is None:
        return read_mentions(message, team).agents
    name, entries = name_of(recipient), team.entries
    if (agent := team.find(name)) is None:
        raise AgentNotFoundError(
            f"There is no agent {name} in this agency.{did_you_mean(name, entries)} "
            f"Send to one of {', '.join(entries)}."
        )
    if not agent.entry:
        raise ConfigError(
            f"{agent.name} takes work only from other agents. Send to one of "
            f"{', '.join(entries)}, or add it to the top level of the chart."
        )
    return [agent.name]


def _absolute_path(path: object) -> Path:
    if not isinstance(path, str | PathLike) or path == "":  # "" would be the working folder
        raise ConfigError(f"settings_path and shared_files take paths, not {path!r:.80}")
    if "://" in fspath(path):
        raise ConfigError("settings_path and shared_files take paths on this machine, not URLs")
    return Path(path).expanduser().resolve()
