"""Turns a stored turn into the post that an adapter is given."""

from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.runtime.rosters import Rosters
from panelist.core.store import Store
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.team import fold

_PEOPLE_WITHIN = 200


class PostMaker:
    def __init__(self, store: Store, rosters: Rosters) -> None:
        self._store = store
        self._rosters = rosters
        self._last_task: Task | None = None

    async def post_for(self, turn: Turn, text: str, *, growing: bool = False) -> Post:
        """Return the first post of the turn, not yet rendered. A `growing` text is a preview."""
        by_agent = turn.kind == "reply" and turn.state != "failed"
        may_mention = by_agent and (growing or "@" in text)
        task = await self.task_of(turn)
        return Post(
            room=turn.reply_room,
            key=f"{turn.id}-0",
            persona=await self._persona(turn) if by_agent else None,
            part=Part(""),
            markdown=text,
            turn=turn.id,
            asker=task.author if task else "",
            people=await self._people(turn) if may_mention else {},
        )

    async def task_of(self, turn: Turn) -> Task | None:
        if not turn.task:
            return None
        if self._last_task is None or self._last_task.id != turn.task:
            self._last_task = await self._store.tasks.get(turn.task)
        return self._last_task

    async def _persona(self, turn: Turn) -> Persona:
        team = await self._rosters.team_in(turn.room)
        if agent := team.find(turn.agent) or self._rosters.team.find(turn.agent):
            return agent.persona
        if turn.agent == team.manager.name:
            return team.manager.persona
        return Persona(turn.agent, turn.agent, "💬")  # the agent has left the team

    async def _people(self, turn: Turn) -> dict[str, str]:
        """Return the people in the conversation whose name no other person or agent has."""
        team = await self._rosters.team_in(turn.room)
        state = await self._store.rooms.get(turn.room)
        entries = await self._store.history.latest(state, _PEOPLE_WITHIN, hears=turn.reply_room)
        people = {(entry.name, entry.author) for entry in entries if not entry.by_agent}
        names = [fold(name) for name, _ in people]
        return {
            name: author
            for name, author in people
            if name and names.count(fold(name)) == 1 and not team.find(name)
        }
