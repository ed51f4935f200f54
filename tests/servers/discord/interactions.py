"""Slash commands, buttons, menus and forms: what a person sends, and the app's answers."""

import asyncio
import re
import secrets
import time
from dataclasses import dataclass, field

from tests.servers.discord import rules
from tests.servers.discord.api import route
from tests.servers.discord.world import DM, PERMISSIONS, Refusal
from tests.servers.platform import Answer

COMMAND, COMPONENT, AUTOCOMPLETE, FORM = 2, 3, 4, 5
EPHEMERAL = 64
DEADLINE = 3


@dataclass
class Shown(Answer):
    """An answer, with what only Discord's own tests look at."""

    components: list = field(default_factory=list)
    """Its buttons and menus, or a form's fields."""
    form: dict | None = None
    choices: list = field(default_factory=list)
    deferred: bool = False
    follow_ups: list = field(default_factory=list)


@dataclass
class Pending:
    type: int
    channel: object
    sent_at: float = field(default_factory=time.monotonic)
    acknowledged: asyncio.Event = field(default_factory=asyncio.Event)
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    shown: Shown = field(default_factory=lambda: Shown("", False))


def command_data(world, line, focused=False):
    """Build what a client sends for `/panel LINE`. Only registered commands can be sent."""
    node = next(command for command in world.commands if command["name"] == "panel")
    data = inner = {"id": node["id"], "name": "panel", "type": 1}
    while any(option["type"] <= 2 for option in node.get("options", ())):
        word, _, line = line.strip().partition(" ")
        known = {option["name"]: option for option in node["options"]}
        if word not in known and "more" in known:
            # The client finds a subcommand in a group by its own name.
            word, line = "more", f"{word} {line}"
        assert word in known, f"Discord offers no subcommand {word!r}, only {list(known)}"
        node = known[word]
        inner["options"] = [{"name": word, "type": node["type"]}]
        inner = inner["options"][0]
    option = next(iter(node.get("options", ())), None)
    if users := [world.user_with(id) for id in re.findall(r"<@!?(\d+)>", line)]:
        data["resolved"] = {"users": {user["id"]: user for user in users if user}}
    if line.strip() or focused:
        assert option, f"/panel {node['name']} takes no option"
        value = {"name": option["name"], "type": option["type"], "value": line.strip()}
        inner["options"] = [{**value, "focused": True} if focused else value]
    else:
        assert not (option and option.get("required")), f"{option['name']} is required"
    return data


async def interact(server, type, data, user, channel, **more):
    """Send an interaction and wait for the whole answer."""
    world, token = server.world, secrets.token_urlsafe(48)
    server.interactions[token] = pending = Pending(type, channel)
    event = {"id": world.new_id(), "application_id": world.application_id, "token": token}
    event |= {"type": type, "data": data, "version": 1, "attachment_size_limit": rules.MAX_FILE}
    event |= {"channel_id": channel.id, "channel": world.channel_json(channel), **more}
    if channel.type == DM:
        event["user"] = user
    else:
        member = world.member(user)
        member["permissions"] = str(PERMISSIONS["manage_guild"] if member["roles"] else 0)
        event |= {"guild_id": world.guild_id, "member": member}
        event["app_permissions"] = str(world.granted(channel))
    listening = [session for session in server.gateway.hearing(channel.type != DM) if session.link]
    assert listening, "the application did not respond: no client is connected"
    listening[-1].dispatch("INTERACTION_CREATE", event)
    await asyncio.wait_for(pending.acknowledged.wait(), DEADLINE)
    await asyncio.wait_for(pending.answered.wait(), 60)
    return pending.shown


def _show(server, pending, call):
    rules.check_message(call.body, call.files)
    shown = pending.shown
    shown.text = call.body.get("content", "")
    shown.components = [i for row in call.body.get("components", ()) for i in row["components"]]
    pending.answered.set()
    return server.publish(pending.channel, call) if shown.public else {"id": server.world.new_id()}


@route("POST", "/interactions/{interaction}/{token}/callback", token=False)
def callback(server, call, interaction, token):
    pending = server.interactions.get(token)
    if pending and pending.acknowledged.is_set():
        raise Refusal(400, 40060, "Interaction has already been acknowledged.")
    if pending is None or time.monotonic() - pending.sent_at > DEADLINE:
        raise Refusal(404, 10062, "Unknown interaction")
    kind, call.body = call.body["type"], call.body.get("data", {})
    allowed = {AUTOCOMPLETE: (8,), FORM: (4, 5)}.get(pending.type, (4, 5, 9))
    if kind not in allowed:
        raise rules.invalid("type", f"Value must be one of {allowed}.")
    shown = pending.shown
    shown.public = kind in (4, 5) and not call.body.get("flags", 0) & EPHEMERAL
    if kind == 4:
        _show(server, pending, call)
    elif kind == 5:
        shown.deferred = True
    elif kind == 8:
        rules.check_choices(call.body["choices"])
        shown.choices = [choice["value"] for choice in call.body["choices"]]
    else:
        rules.check_modal(call.body)
        shown.form = call.body
        shown.components = [row["components"][0] for row in call.body["components"]]
    pending.acknowledged.set()
    if not shown.deferred:
        pending.answered.set()
    if call.query.get("with_response") in ("1", "true"):
        return {"interaction": {"id": interaction, "type": pending.type}}
    return None


def _acknowledged(server, token):
    pending = server.interactions.get(token)
    if pending is None or not pending.acknowledged.is_set():
        raise Refusal(404, 10015, "Unknown Webhook")
    return pending


def edit_original(server, call, token):
    return _show(server, _acknowledged(server, token), call)


def follow_up(server, call, token):
    pending = _acknowledged(server, token)
    if not pending.answered.is_set():
        # The first follow-up takes the place of "thinking", and is as private as that was.
        return _show(server, pending, call)
    rules.check_message(call.body, call.files)
    pending.shown.follow_ups.append(call.body.get("content", ""))
    if call.body.get("flags", 0) & EPHEMERAL:
        return {"id": server.world.new_id()}
    pending.shown.public = True
    return server.publish(pending.channel, call)
