"""A real engine and store behind an adapter that keeps its platform in memory."""

import asyncio
from dataclasses import dataclass, replace
from itertools import count

from panelist.core.adapter import Adapter, Gone, Refused
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.engine import Engine
from panelist.core.team import Team

ALICE = Person("U1", "Alice", admin=True)
BOB = Person("U2", "Bob")
GENERAL = Room("test", "W", "general")
_ids = count(1)


@dataclass
class Shown:
    id: str
    key: str
    room: Room
    name: str
    text: str
    buttons: tuple
    final: bool
    file: object = None


class Board(Adapter):
    platform = "test"
    settle = 0.01

    def __init__(self):
        self.shown = []
        self.previews = []
        self.whispers = []
        self.signs = []
        self.files = {}
        self.before = []
        self.faults = []
        """For the next posts: (exception or Event to hang on, whether the post lands first)."""

    async def post(self, post, final=True):
        fault, lands = self.faults.pop(0) if self.faults else (None, True)
        name = post.persona.name if post.persona else ""
        text = post.part.text if final else post.markdown
        shown = Shown(
            f"p{next(_ids)}", post.key, post.room, name, text, post.buttons, final, post.file
        )
        if lands:
            self.shown.append(shown)
        if isinstance(fault, asyncio.Event):
            await fault.wait()
        elif fault:
            raise fault
        return shown.id

    async def find(self, post, since, known):
        return [shown.id for shown in self.shown if shown.key == post.key]

    async def preview(self, post, message_id):
        self.previews.append(post.markdown)
        if message_id is None:
            return await self.post(post, final=False)
        self._get(message_id).text = post.markdown
        return message_id

    async def finish(self, post, message_id):
        shown = self._get(message_id)
        shown.text, shown.buttons, shown.final = post.part.text, post.buttons, True

    async def remove(self, room, message_id):
        self.shown = [shown for shown in self.shown if shown.id != message_id]

    async def whisper(self, room, person, reply, about):
        self.whispers.append((person.name, reply.text))

    async def activity(self, room, message_id, persona, tool=""):
        self.signs.append((persona.name if persona else "", tool))

    async def earlier(self, room, before, limit):
        return self.before

    async def download(self, attachment, limit):
        if attachment.ref not in self.files:
            raise Refused("the platform would not hand it over")
        return self.files[attachment.ref]

    def _get(self, message_id):
        for shown in self.shown:
            if shown.id == message_id:
                return shown
        raise Gone


class Rig:
    def __init__(self, store, model):
        self.store = store
        self.model = model
        self.board = Board()
        self.engine = None

    async def start(self, agents=("analyst", "critic", "writer"), defaults=None, **settings):
        agents = [{"name": agent} if isinstance(agent, str) else agent for agent in agents]
        defaults = {"model": "openai/scripted", "api_base": self.model.url, **(defaults or {})}
        await self.boot(Team(agents=agents, defaults=defaults, **settings))
        return self

    async def boot(self, team):
        await self.close()
        self.engine = Engine(self.store, team)
        await self.engine.prepare()
        await self.engine.attach(self.board)
        async with self.engine.inbox.catching_up("test"):
            pass

    async def restart(self):
        """As after a crash: whatever was under way is cut off."""
        await self.boot(self.engine.team)

    async def close(self):
        if self.engine:
            await self.engine.close(grace=0)

    def message(self, text, room=GENERAL, by=ALICE, **fields):
        return replace(Message(room, f"m{next(_ids)}", by, text), **fields)

    async def say(self, text, live=True, **fields):
        """Deliver a message without waiting for its discussion."""
        message = self.message(text, **fields)
        self.receipt = await self.engine.inbox.receive(message, live=live)
        return message

    async def ask(self, text, **fields):
        """Deliver a message, wait for its discussion, and return who was seen to speak."""
        start = len(self.board.shown)
        await self.engine.ask(self.message(text, **fields))
        return [shown.name for shown in self.board.shown[start:] if shown.name]

    async def command(self, line, room=GENERAL, by=ALICE, fields=None):
        return await self.engine.inbox.command(room, by, line, fields)

    async def settled(self):
        async with asyncio.timeout(60):
            while await self.store.tasks.busy_rooms("test"):
                await asyncio.sleep(0.01)

    @property
    def speakers(self):
        return [shown.name for shown in self.board.shown if shown.name]

    @property
    def replies(self):
        return [shown.text for shown in self.board.shown if shown.name]

    @property
    def notices(self):
        return [shown.text for shown in self.board.shown if not shown.name]
