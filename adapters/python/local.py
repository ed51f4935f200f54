"""The engine as the Python API runs it: one room, with the owner as the only person."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from panelist.adapters.common.local import OWNER, save_file
from panelist.adapters.python.billing import Billing
from panelist.adapters.python.files import File
from panelist.adapters.python.threads import Relay
from panelist.core.adapter import Adapter, Refused
from panelist.core.chat.decisions import Decision
from panelist.core.chat.messages import Attachment, Message, Person, Room
from panelist.core.chat.posts import Post
from panelist.core.engine import Engine
from panelist.core.models.backends import describe_model
from panelist.core.models.choice import Target, targets
from panelist.core.models.embedded import is_embedded
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models
from panelist.core.runtime.payers import Payer, Sponsor
from panelist.core.store import Store
from panelist.core.store.turns import Turn
from panelist.core.support.clock import DAY, now
from panelist.core.support.errors import PanelistError
from panelist.core.team import NO_BUDGETS, Agent, Assignment, Team

log = logging.getLogger(__name__)

USER = OWNER.name


class PythonAdapter(Adapter):
    """This adapter shows nothing. The caller gets the turns when the discussion is over."""

    platform = "python"
    local = True
    holds_votes = False
    settle = 0

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        """The current task's attachments, by their `ref`."""
        self.earlier_files: dict[str, bytes] = {}
        """Those of the last task that had any, since a follow-up is shown its pictures again."""
        self.saved_files: list[Path] = []

    async def post(self, post: Post) -> str:
        if post.file:
            path = (await asyncio.to_thread(save_file, post.file)).absolute()
            if path not in self.saved_files:
                self.saved_files.append(path)
        for button in post.buttons:
            if button.command.startswith("deny "):  # Nobody is there to approve the tool call.
                await self.inbox.command(post.room, OWNER, button.command)
        return post.key

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        data = {**self.earlier_files, **self.files}.get(attachment.ref)
        if data is None:
            raise Refused("it came with an earlier task; pass it again")
        return data


class _SharedModels(Models):
    async def close(self) -> None:
        """Do nothing, because other chats use these models too."""

    async def close_at_exit(self) -> None:
        await super().close()


@cache
def _models_of(process: int) -> _SharedModels:
    """All chats in a process share their models. A forked child gets its own."""
    return _SharedModels()


async def close_shared_models() -> None:
    await _models_of(os.getpid()).close_at_exit()


class LocalEngine(Engine):
    """An engine for one chat, which calls the caller's functions through a `Relay`."""

    def __init__(self, store: Store, team: Team, room: Room) -> None:
        super().__init__(store, team, models=_models_of(os.getpid()), sponsor=self._sponsor)
        self.room = room
        self.relay = Relay()
        self._adapter = PythonAdapter()
        self.saved_files = self._adapter.saved_files
        self._adopted: Team | None = None
        self._billing: Billing | None = None

    async def open(self) -> None:
        await self.attach(self._adapter, resume=False)
        # Nobody is waiting for the answer to a task that an earlier process left open.
        await self.stop()

    async def adopt(self, team: Team) -> None:
        """Run this team from now on. The default budgets apply only to a served team."""
        if team == self._adopted:
            return
        wrap = self.relay.wrap
        limits = {key: getattr(team.limits, key) for key in team.limits.model_fields_set}
        changes = {
            "agents": tuple([await self._prepare_agent(agent, team) for agent in team.agents]),
            "manager": team.manager.model_copy(
                update=self._relayed_functions(team.manager, "manager")
            ),
            "speakers": {
                name: wrap(function, "speaker function") for name, function in team.speakers.items()
            },
            "termination": team.termination and wrap(team.termination),
            "limits": NO_BUDGETS.model_copy(update=limits),
        }
        await self.set_team(team.model_copy(update=changes))
        self._adopted = team

    def charge(self, payer: Payer | None) -> None:
        """Charge model calls to this payer's budgets from now on. With None, charge nobody."""
        if self._billing:
            self.listeners.remove(self._billing.forward_spending)
        self._billing = Billing(payer) if payer else None
        if self._billing:
            self.listeners.append(self._billing.forward_spending)

    async def discuss(
        self, text: str, address: Assignment, files: Sequence[File] = (), author: str = USER
    ) -> list[Turn]:
        """Run a task, and return the turns that a room would see: replies, failures and notices."""
        if days := self.team.limits.keep_requests_days:
            await self.store.requests.expire(int(max(0, now() - days * DAY)))
        self._adapter.earlier_files = self._adapter.files or self._adapter.earlier_files
        self._adapter.files = {file.attachment.ref: file.data for file in files}
        message = Message(
            self.room,
            uuid4().hex,
            replace(OWNER, name=author),
            text,
            direct=True,
            attachments=tuple(file.attachment for file in files),
            options=address.options.copy(),
        )
        try:
            turns = await self.ask(message, address.agents)
        except asyncio.CancelledError:
            await self.stop()
            raise
        if self._billing and self._billing.refusal:
            # A budget ran out, so the turns so far are not a finished answer.
            raise self._billing.refusal
        return [
            turn for turn in turns if turn.kind != "consult" and turn.state in ("written", "failed")
        ]

    async def decision_among(self, turns: Sequence[Turn]) -> Decision | None:
        """Return the decision that a discussion with these turns made, if it made one."""
        task = await self.store.tasks.get(turns[-1].task) if turns else None
        decision = await self.store.decisions.made_by(task) if task else None
        if decision and decision.review_seconds:
            log.warning(
                "Nobody will be asked to review this decision. A `Review:` line works only in "
                "Slack, Discord and the browser."
            )
        return decision

    async def load_history(self, said: Sequence[tuple[str, str]]) -> None:
        """Start the history with these (name, text) pairs."""
        room, store = self.room, self.store
        async with store.db.transaction(room.top.key):
            await store.rooms.ensure(room)
            start = await store.rooms.reserve(room, room, len(said))
            for position, (name, text) in enumerate(said, start + 1):
                agent = self.team.find(name)
                author = Person(agent.name, agent.name) if agent else replace(OWNER, name=name)
                message = Message(room, uuid4().hex, author, text)
                await store.history.add(message, "agent" if agent else "person", position)

    async def stop(self) -> None:
        await self.stop_channel(self.room)

    async def host(self, serve: Callable[[], Awaitable[None]]) -> None:
        """Hand the engine to the terminal or the web page until `serve` returns."""
        try:
            await serve()
        finally:
            await self.attach(self._adapter, resume=False)

    def _sponsor(self) -> Sponsor | None:
        return self._billing.reserve if self._billing else None

    async def _prepare_agent(self, agent: Agent, team: Team) -> Agent:
        changes = self._relayed_functions(agent)
        if not agent.function:
            target = targets(agent, team)[0]
            if is_embedded(target.model):
                _warn_of_embedded_model(target.model)
            elif agent.vision is None and await _is_unknown(target):
                # A caller passes a picture on purpose, so an unknown model is given it too.
                changes["vision"] = True
        return agent.model_copy(update=changes)

    def _relayed_functions(self, agent: Agent, role: str = "") -> dict[str, Any]:
        wrap = self.relay.wrap
        tools = tuple(tool if isinstance(tool, str) else wrap(tool) for tool in agent.tools)
        return {"function": agent.function and wrap(agent.function, role), "tools": tools}


async def _is_unknown(target: Target) -> bool:
    """Whether nothing is known of the model. The core looks up the vision of a known one."""
    try:
        return (await describe_model(target)).guessed
    except ModelFailure:
        return True


def log_notices(turns: Sequence[Turn]) -> None:
    """For a class whose result has no place for a notice, such as that a file was cut short."""
    for turn in turns:
        if turn.kind == "notice":
            log.warning("%s", turn.text)


def require_reply(turns: Sequence[Turn]) -> list[Turn]:
    """Return the replies among the turns. Raise if there are none because agents failed."""
    replies = [turn for turn in turns if turn.kind == "reply" and turn.state == "written"]
    failures = list(dict.fromkeys(turn.text for turn in turns if turn.state == "failed"))
    if failures and not replies:
        raise PanelistError(" ".join(failures))
    return replies


@cache
def _warn_of_embedded_model(model: str) -> None:
    log.warning(
        "The embedded model %s answers. For better and faster answers, set a provider key such "
        "as OPENAI_API_KEY, or PANELIST_MODEL.",
        model,
    )
