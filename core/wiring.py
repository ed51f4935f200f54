"""Builds the objects that run one room, and gives each of them what it uses."""

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import partial

from cachetools import LRUCache

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Room
from panelist.core.discussion.discussions import Discussions
from panelist.core.discussion.room_work import RoomWork
from panelist.core.discussion.runner import Runner
from panelist.core.discussion.side_work import SideWork
from panelist.core.events import Listeners
from panelist.core.files.shared import SharedFiles
from panelist.core.models.routes import Models
from panelist.core.outbox.outbox import Outbox
from panelist.core.outbox.sender import Sender
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.model_slots import ModelSlots, RoomSlots, channel_share
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.payers import Sponsor
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waiting import ModelWaits
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.team import Team
from panelist.core.tools.mcp import McpServers
from panelist.core.turn.model_calls import ModelCaller
from panelist.core.turn.preview import Preview, preview_request
from panelist.core.turn.round import RoundLoader
from panelist.core.turn.writer import TurnWriter


@dataclass(frozen=True, slots=True, kw_only=True)
class RunnerFactory:
    """Only the engine holds this. Nothing that it builds can reach it."""

    store: Store
    rosters: Rosters
    adapters: Mapping[str, Adapter]
    wake: Wake
    background: BackgroundCalls
    holds: CatchUpHolds
    listeners: Listeners
    models: Models
    model_slots: ModelSlots
    mcp: McpServers
    shared_files: Callable[[], SharedFiles]
    sponsor: Callable[[], Sponsor | None]
    is_closing: Callable[[], bool]
    unsaved_turns: MutableMapping[str, Turn] = field(default_factory=lambda: LRUCache(2000))

    def runner_for(self, room: Room) -> Runner:
        adapter = self.adapters[room.platform]
        lease = RoomLease(self.store, room)
        feed = OutboxFeed(lease)
        signs = ActivitySigns(adapter, self.background)
        work = RoomWork()
        # A turn starts consults, and a consult is a turn, so one of the two is bound late.
        side_work = SideWork(work, lambda turn_id: discussions.write_consult(turn_id))
        writer = TurnWriter(
            lease=lease,
            feed=feed,
            signs=signs,
            listeners=self.listeners,
            mcp=self.mcp,
            shared_files=self.shared_files,
            start_consult=side_work.start_consult,
            unsaved=self.unsaved_turns,
        )
        discussions: Discussions = Discussions(
            lease=lease,
            feed=feed,
            adapter=adapter,
            rosters=self.rosters,
            listeners=self.listeners,
            rounds=RoundLoader(lease, feed, adapter, self._callers_for(lease)),
            writer=writer,
            side_work=side_work,
        )
        new_sender = partial(Sender, lease, feed, adapter, self.rosters, self.listeners, set())
        runner = Runner(
            lease=lease,
            feed=feed,
            work=work,
            side_work=side_work,
            discussions=discussions,
            outbox=Outbox(lease, feed, new_sender, work.start, work.progress.fire),
            signs=signs,
            listeners=self.listeners,
            holds=self.holds,
            wake=self.wake,
            has_threads=not room.thread and not adapter.local,
            most_at_once=channel_share(self.rosters.team.limits.model_calls),
            is_closing=self.is_closing,
        )
        feed.on_question = runner.look_again
        return runner

    async def prompt_for(self, agent: str, room: Room) -> Preview:
        lease = RoomLease(self.store, room)
        team = await self.rosters.team_at(await self.store.rooms.get(room))
        new_caller = self._callers_for(lease)
        return await preview_request(lease, new_caller, self.mcp, self.shared_files(), team, agent)

    def _callers_for(self, lease: RoomLease) -> Callable[[Task, Team, RoomState], ModelCaller]:
        waits = ModelWaits(self.store, self.background, self.adapters.get(lease.room.platform))

        def new_caller(task: Task, team: Team, state: RoomState) -> ModelCaller:
            return ModelCaller(
                models=self.models,
                slots=RoomSlots(self.model_slots, lease.room, partial(waits.waiting, task)),
                listeners=self.listeners,
                lease=lease,
                sponsor=self.sponsor(),
                task=task,
                team=team,
                state=state,
            )

        return new_caller
