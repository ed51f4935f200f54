"""The adapter contract, for a page that draws itself from the store.

A bare post shows nothing here, so these tests run real discussions and follow what a tab is sent.
"""

import asyncio
import re
from itertools import count

import pytest

from panelist.adapters.common.local import OWNER
from panelist.adapters.web.adapter import WebAdapter, web_room
from panelist.adapters.web.page import Page
from panelist.core.chat.messages import Message
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Team
from tests.servers.model import Reply
from tests.support import until

ROOM = web_room("main")
_ids = count()


class Tab:
    """Applies the events for a page as the browser does."""

    def __init__(self):
        self.page, self._order, self._messages = Page(), [], {}

    def shown(self):
        """Return (agent, text, finished) for each message but the owner's."""
        while not self.page.outbox.empty():
            event = self.page.outbox.get_nowait()
            if event["type"] == "messages":
                self._order = event["order"]
                self._messages |= {message["id"]: message for message in event["messages"]}
        return [
            (
                message["name"] if message["kind"] == "agent" else "",
                re.sub("<.*?>", "", message["html"]).strip(),
                message["state"] != "planned",
            )
            for message in map(self._messages.get, self._order)
            if message["kind"] != "person"
        ]


class Web:
    def __init__(self, engine):
        self.engine, self.adapter = engine, WebAdapter(engine.store)

    async def open_tab(self, room=ROOM):
        tab = Tab()
        self.adapter.pages.add(tab.page)
        await tab.page.enter(room, pages=1)
        await self.adapter.redraw(room)
        return tab

    def ask(self, text):
        message = Message(ROOM, f"m{next(_ids)}", OWNER, text, direct=True)
        return asyncio.create_task(self.engine.ask(message))


@pytest.fixture
async def web(model):
    team = Team(
        defaults={"model": "openai/scripted", "api_base": model.url, "retries": 0},
        agents=[{"name": "analyst", "fallback_models": ["openai/spare"]}, {"name": "writer"}],
    )
    store = await Store.open(":memory:")
    web = Web(Engine(store, team))
    await web.engine.attach(web.adapter)
    yield web
    await web.engine.close(grace=0)
    await store.close()


async def test_posts_show_in_order_under_their_persona_or_the_app_in_their_room_alone(web, model):
    model.script = lambda r: Reply(status=400) if r.agent == "writer" else "One."
    tab, elsewhere = await web.open_tab(), await web.open_tab(web_room("other"))
    await web.ask("@writer @analyst go")
    assert [name for name, _, _ in tab.shown()] == ["", "analyst"]
    assert (await web.open_tab()).shown() == tab.shown()
    assert elsewhere.shown() == []


async def test_a_preview_grows_into_the_reply_also_in_a_tab_that_opens_meanwhile(web, model):
    go_on = asyncio.Event()
    model.script = lambda r: Reply(["Sales rose ", go_on, "in every region."])
    first, asking = await web.open_tab(), web.ask("@writer go")
    await until(lambda: first.shown() == [("writer", "Sales rose", False)])
    second = await web.open_tab()
    assert second.shown() == first.shown()
    go_on.set()
    await asking
    assert first.shown() == second.shown() == [("writer", "Sales rose in every region.", True)]


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [("analyst", "analyst", "A second try."), ("writer", "", "could not")],
)
async def test_a_broken_preview_gives_way_to_another_text_or_a_notice(
    web, model, agent, name, text
):
    go_on = asyncio.Event()
    answers = iter([Reply(["The first attempt ", go_on], cut=True), "A second try."])
    model.script = lambda r: next(answers)
    tab, asking = await web.open_tab(), web.ask(f"@{agent} go")
    await until(lambda: tab.shown() == [(agent, "The first attempt", False)])
    go_on.set()
    await asking
    [(shown_name, shown_text, finished)] = tab.shown()
    assert (shown_name, text in shown_text, finished) == (name, True, True)
    assert "first attempt" not in shown_text


async def test_a_turn_that_passes_leaves_nothing(web, model):
    model.script = lambda r: "[pass]" if r.agent == "writer" else "One."
    tab = await web.open_tab()
    await web.ask("@analyst @writer go")
    assert tab.shown() == [("analyst", "One.", True)]
