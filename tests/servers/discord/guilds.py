"""The routes for the bot itself, its server, roles, channels, threads and commands."""

from tests.servers.discord import rules
from tests.servers.discord.api import route
from tests.servers.discord.world import DM, PUBLIC_THREAD, TEXT, Refusal


@route("GET", "/users/@me")
def current_user(server, call):
    return server.world.bot


@route("GET", "/users/{user}")
def get_user(server, call, user):
    found = server.world.user_with(user)
    if found is None:
        raise Refusal(404, 10013, "Unknown User")
    return found


@route("GET", "/oauth2/applications/@me")
def current_application(server, call):
    return server.world.application_json()


@route("GET", "/gateway/bot")
def gateway_address(server, call):
    gateway = server.gateway
    limit = {"total": 1000, "remaining": gateway.starts_left, "max_concurrency": 1}
    limit["reset_after"] = 3_600_000
    return {"url": gateway.url, "shards": gateway.shards, "session_start_limit": limit}


@route("GET", "/users/@me/guilds")
def current_guilds(server, call):
    world = server.world
    return [{"id": world.guild_id, "name": "Acme", "permissions": world.bot_role["permissions"]}]


@route("POST", "/users/@me/channels")
def open_direct(server, call):
    user = server.world.user_with(str(call.body["recipient_id"]))
    if user is None or user["bot"]:
        raise Refusal(400, 50033, "Invalid Recipient(s)")
    channel = server.world.direct(user["username"])
    server.opened.add(channel.id)
    return server.world.channel_json(channel)


def _world(server, guild):
    if guild != server.world.guild_id:
        raise Refusal(404, 10004, "Unknown Guild")
    return server.world


@route("GET", "/guilds/{guild}")
def get_guild(server, call, guild):
    return _world(server, guild).guild_json()


@route("GET", "/guilds/{guild}/channels")
def get_channels(server, call, guild):
    return _world(server, guild).guild_channels()


@route("GET", "/guilds/{guild}/members/{user}")
def get_member(server, call, guild, user):
    found = _world(server, guild).user_with(user)
    if found is None or user in server.world.departed:
        raise Refusal(404, 10007, "Unknown Member")
    return server.world.member(found)


@route("GET", "/guilds/{guild}/roles")
def get_roles(server, call, guild):
    return list(_world(server, guild).roles.values())


@route("POST", "/guilds/{guild}/roles")
def create_role(server, call, guild):
    world = _world(server, guild)
    world.require("manage_roles")
    rules.check_length("name", call.body["name"], 1, 100)
    if len(world.roles) >= 250:
        raise Refusal(400, 30005, "Maximum number of guild roles reached (250)")
    return server.add_role(**call.body)


def _role(server, guild, role):
    _world(server, guild).require("manage_roles")
    if role not in server.world.roles:
        raise Refusal(404, 10011, "Unknown Role")
    return server.world.roles[role]


@route("PATCH", "/guilds/{guild}/roles/{role}")
def edit_role(server, call, guild, role):
    found = _role(server, guild, role)
    found.update(call.body)
    server.gateway.emit("GUILD_ROLE_UPDATE", {"guild_id": guild, "role": found})
    return found


@route("DELETE", "/guilds/{guild}/roles/{role}")
def delete_role(server, call, guild, role):
    del server.world.roles[_role(server, guild, role)["id"]]
    server.gateway.emit("GUILD_ROLE_DELETE", {"guild_id": guild, "role_id": role})


@route("GET", "/channels/{channel}", "read")
def get_channel(server, call, channel):
    return server.world.channel_json(server.world.visible(channel))


@route("PATCH", "/channels/{channel}")
def edit_thread(server, call, channel):
    thread = server.world.visible(channel)
    if thread.locked or not thread.parent or call.body != {"archived": False}:
        raise Refusal(403, 50013, "Missing Permissions")
    server.archive(thread.id, False)
    return server.world.channel_json(thread)


@route("POST", "/channels/{channel}/messages/{message}/threads")
def start_thread(server, call, channel, message):
    world = server.world
    parent = world.visible(channel)
    if parent.type != TEXT:
        code = 50003 if parent.type == DM else 50024
        raise Refusal(400, code, "Cannot execute action on this channel type")
    world.require("create_public_threads", parent)
    rules.check_length("name", call.body["name"], 1, 100)
    if message not in parent.messages:
        raise Refusal(404, 10008, "Unknown Message")
    if message in world.channels:
        raise Refusal(400, 160004, "A thread has already been created for this message")
    return world.channel_json(server.thread(parent, call.body["name"], PUBLIC_THREAD, message))


@route("GET", "/applications/{application}/commands")
def get_commands(server, call, application):
    return server.world.commands


@route("PUT", "/applications/{application}/commands")
def put_commands(server, call, application):
    world = server.world
    if application != world.application_id:
        raise Refusal(403, 50001, "Missing Access")
    for command in call.body:
        rules.check_command(command)
    added = {"application_id": application, "version": world.new_id(), "nsfw": False}
    world.commands = [{"id": world.new_id(), **added, **_stored(c)} for c in call.body]
    return world.commands


@route("GET", "/applications/{application}/emojis")
def get_emojis(server, call, application):
    return {"items": server.world.emojis}


@route("POST", "/applications/{application}/emojis")
def create_emoji(server, call, application):
    rules.check_emoji(call.body, server.world.emojis)
    server.world.emojis.append({"id": server.world.new_id(), "name": call.body["name"]})
    return server.world.emojis[-1]


def _stored(option):
    """Discord leaves out what is false or empty when it hands a command back."""
    kept = {key: value for key, value in option.items() if value}
    return kept | ({"options": [_stored(o) for o in kept["options"]]} if "options" in kept else {})
