"""Slack and Discord apps that were installed for the release keep working, with the buttons,
menus and forms that it posted. So do the dashboards and probes that watch the gateway."""

import json
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest
import pytest_asyncio

from tests.chaos.forked import ForkedGateway
from tests.release import recorded
from tests.release.describe import differences
from tests.release.gateway import API_KEY, install_team, is_idle, series, tool_calls
from tests.servers.discord import DiscordServer
from tests.servers.discord.interactions import Shown
from tests.servers.model import ModelServer, Reply
from tests.servers.slack import SlackServer
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]
RELEASED = recorded("apps.json")


class OldSlackControls:
    """Uses the recorded controls, as if the release had shown them to alice."""

    def __init__(self, server, channel):
        self.server, self.channel = server, channel

    def _recorded(self, name, call=""):
        channel = self.server.id_of(self.channel)
        # A form holds an address for its answer, which has expired by now.
        expired = f"{self.server.url}/expired"
        apps = recorded("apps.json", CHANNEL_ID=channel, SLACK_URL=expired, CALL_ID=call)
        return apps["slack"]["controls"][name]

    def _show(self, blocks):
        self.server.show_privately("alice", self.server.id_of(self.channel), {"blocks": blocks})

    async def press(self, name, label, call=""):
        self._show(self._recorded(name, call))
        return await self.server.press(None, label)

    async def choose(self, label, *values):
        self._show(self._recorded("menu"))
        return await self.server.choose(label, *values)

    async def submit(self, name, values):
        self.server.forms.append(self._recorded(name))
        assert await self.server.submit(values) == {}

    def form_opened_by(self, answer):
        return self.server.forms[-1]["title"]["text"]


class OldDiscordControls:
    """Does the same on Discord."""

    def __init__(self, server, channel):
        self.server, self.channel = server, channel

    def _recorded(self, name, call=""):
        return recorded("apps.json", CALL_ID=call)["discord"]["controls"][name]

    async def press(self, name, label, call=""):
        [button] = [item for item in self._recorded(name, call) if item["label"] == label]
        return await self.server.use(button, channel=self.channel)

    async def choose(self, label, *values):
        [menu] = [item for item in self._recorded("menu") if item["placeholder"] == label]
        return await self.server.use(menu, *values, channel=self.channel)

    async def submit(self, name, values):
        form = self._recorded(name)
        fields = [row["components"][0] for row in form["components"]]
        opened = Shown("", False, components=fields, form=form)
        await self.server.submit(opened, values, channel=self.channel)

    def form_opened_by(self, answer):
        return answer.form["title"]


@dataclass
class Installation:
    slack: SlackServer
    discord: DiscordServer
    model: ModelServer
    gateway: ForkedGateway


def answer(request):
    if request.agent == "buyer" and not request.tool_results:
        return Reply(calls=[("order", {"item": "tea"})])
    return " ".join(request.tool_results) or f"An answer from {request.agent or 'the manager'}."


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def installed():
    """Today's gateway, whose apps have only the scopes, events and permissions of the release."""
    slack, discord = SlackServer(http=True, rate_limits=False), DiscordServer(rate_limits=False)
    manifest = RELEASED["slack"]["manifest"]
    slack.scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    slack.events = set(manifest["settings"]["event_subscriptions"]["bot_events"])
    discord.world.bot_role["permissions"] = RELEASED["discord"]["permissions"]
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ModelServer(answer))
        await stack.enter_async_context(slack)
        await stack.enter_async_context(discord)
        gateway = ForkedGateway(None, slack.environment() | discord.environment() | API_KEY)
        install_team(gateway, model)
        await stack.enter_async_context(gateway)
        await until(lambda: discord.world.commands)
        yield Installation(slack, discord, model, gateway)
        assert "Traceback" not in gateway.log


@pytest.fixture(params=["slack", "discord"])
def old(request, installed):
    """The release's controls in a new channel of one platform."""
    server = getattr(installed, request.param)
    channel = re.sub(r"\W+", "-", request.node.name)
    server.add_channel(channel)
    controls = {"slack": OldSlackControls, "discord": OldDiscordControls}[request.param]
    return controls(server, channel)


async def posted(old, words):
    """Wait for a message of ours with these words, and return it."""
    return await until(
        lambda: next((m for m in old.server.seen(old.channel) if words in m.text), None)
    )


async def test_every_command_is_answered_as_before(old, installed, monkeypatch):
    # Discord's clients go on offering the old definition for a while after a new one is synced.
    monkeypatch.setattr(installed.discord.world, "commands", RELEASED["discord"]["commands"])
    for command in RELEASED["commands"]:
        shown = await old.server.slash(command["line"], channel=old.channel)
        assert command["word"] in shown.text, command
        assert shown.public == command["public"], command


async def test_a_message_is_a_command_only_if_all_of_it_is_one(old):
    await old.server.say("@panel only analyst", channel=old.channel)
    await posted(old, "Muted: buyer, critic")
    tasks = [
        "help me plan",
        "schedule a call with the bank",
        "remember what we decided?",
        "decide whether we ship",
        "team up and review this",
        "model the next quarter",
        "continue with the draft",
        "retry the sums with tax",
        "notes from today look thin",
        "forget about the budget",
        "listen to this idea",
    ]

    def replies():
        return [message for message in old.server.seen(old.channel) if message.name == "analyst"]

    for task in tasks:
        await old.server.say(f"@panel {task}", channel=old.channel)
    await until(lambda: len(replies()) == len(tasks))


async def test_a_summary_is_posted(old):
    await old.server.say("@analyst we chose plan B", channel=old.channel)
    await posted(old, "An answer from analyst")
    await old.server.slash("summary", channel=old.channel)
    await until(lambda: any(m.name == "manager" for m in old.server.seen(old.channel)))


async def test_the_menus_work(old):
    assert "mode to debate" in (await old.choose("Speaker mode", "debate")).text
    assert "strategy to parallel" in (await old.choose("Strategy", "parallel")).text
    assert "Muted: buyer" in (await old.choose("Who is in this room", "analyst", "critic")).text


@pytest.mark.parametrize(("label", "result"), [("Approve", "tea is ordered"), ("Deny", "denied.")])
async def test_the_approval_buttons_work(old, installed, label, result):
    before = len(tool_calls(installed.gateway))
    await old.server.say("@buyer order tea", channel=old.channel)
    call = re.search(r"approve (\w+)", (await posted(old, "asks to run")).text)[1]
    assert (await old.press("approval", label, call)).public
    assert (await posted(old, result)).name == "buyer"
    assert tool_calls(installed.gateway)[before:] == (["order tea"] if label == "Approve" else [])


async def test_the_erase_button_works(old, installed):
    await old.server.say("@analyst remember the walrus", channel=old.channel)
    await posted(old, "An answer from analyst")
    assert "erased" in (await old.press("erase room", "Erase")).text
    await old.server.say("@critic what do you remember?", channel=old.channel)
    await posted(old, "An answer from critic")
    assert "walrus" not in installed.model.by("critic")[-1].transcript


async def test_the_button_that_opens_a_form_works(old):
    assert old.form_opened_by(await old.press("form button", "Open the form")) == "Add an agent"


async def test_a_form_that_was_left_open_is_saved(old):
    await old.submit("agent add", {"name": "notary", "description": "Witnesses deeds"})
    await posted(old, "added")
    await old.submit("agent edit critic", {"description": "Doubts everything"})
    await posted(old, "changed")
    roster = (await old.server.slash("agents", channel=old.channel)).text
    assert "Witnesses deeds" in roster
    assert "Doubts everything" in roster
    await old.server.slash("agent remove notary", channel=old.channel)


async def test_a_new_slack_app_gets_all_that_the_released_one_had():
    from panelist.adapters.slack.manifest import manifest

    released, today = RELEASED["slack"]["manifest"], manifest()
    assert today["features"]["slash_commands"][0]["command"] == "/panel"
    assert today["features"]["bot_user"] == released["features"]["bot_user"]
    scopes = [set(app["oauth_config"]["scopes"]["bot"]) for app in (released, today)]
    events = [set(a["settings"]["event_subscriptions"]["bot_events"]) for a in (released, today)]
    assert scopes[0] <= scopes[1]
    assert events[0] <= events[1]


def outline(options):
    """Map each of Discord's subcommands and options to its type and what is under it."""
    return {
        option["name"]: {"type": option["type"], "options": outline(option.get("options", ()))}
        for option in options
    }


def required_options(options, place=""):
    found = set()
    for option in options:
        path = f"{place}/{option['name']}"
        found |= required_options(option.get("options", ()), path)
        if option.get("required"):
            found.add(path)
    return found


async def test_discord_is_offered_every_released_subcommand_and_option(installed):
    released, today = RELEASED["discord"]["commands"], installed.discord.world.commands
    assert differences(outline(released), outline(today)) == []
    old_commands = tuple(f"/panel/{option['name']}/" for option in released[0]["options"])
    newly_required = required_options(today) - required_options(released)
    assert [path for path in newly_required if path.startswith(old_commands)] == []


async def test_the_routes_answer(installed):
    """Slack's events reach this gateway over `/slack/events`, so the other tests cover that."""
    assert await installed.gateway.get("/healthz") == (200, "ok\n")
    status, text = await installed.gateway.get("/readyz")
    assert status == 200
    assert differences(RELEASED["readyz"], json.loads(text)) == []


async def test_every_series_keeps_its_type_and_labels(installed):
    await installed.slack.say("@analyst hello")
    await until(lambda: installed.slack.seen())
    await until(lambda: is_idle(installed.gateway))
    assert set(RELEASED["series"]) - set(await series(installed.gateway)) == set()
