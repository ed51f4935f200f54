"""The routes on messages and webhooks."""

import re
import secrets
import time

import emoji

from tests.servers.discord import interactions, rules
from tests.servers.discord.api import route
from tests.servers.discord.world import DM, FORUM, Refusal, invalid

EVERYTHING = ("users", "roles", "everyone")
NONCE_SECONDS = 120


def _stored_text(server, content):
    if server.world.quirks.rewrites_text:
        content = emoji.emojize(re.sub("[\u200b\u2060\ufeff]", "", content), language="alias")
    return content.strip()


def _fields(server, channel, call, default_mentions):
    content = _stored_text(server, call.body.get("content") or "")
    allowed = call.body.get("allowed_mentions")
    fields = {
        "content": content,
        **rules.mentions(server.world, content, allowed, default_mentions),
    }
    if call.files or "attachments" in call.body:
        fields["attachments"] = [server.upload(channel, n, "", data) for n, data in call.files]
    return fields | {key: call.body[key] for key in ("components", "flags") if key in call.body}


def create(server, channel, call, author, default_mentions, **more):
    """Store one of the app's messages, and notify whom it mentions."""
    rules.check_message(call.body, call.files)
    if channel.archived:
        server.archive(channel.id, False)
    fields = _fields(server, channel, call, default_mentions)
    message = server.world.new_message(channel, author, **fields, **more)
    server.ours[message["id"]] = time.monotonic()
    server.pings += [user["username"] for user in message["mentions"]]
    server.note_crowd_pings(message)
    server.announce("MESSAGE_CREATE", channel, message)
    return message


def _edit(server, channel, message, call, default_mentions):
    if channel.archived:
        raise Refusal(400, 50083, "Thread is archived")
    rules.check_message(call.body, call.files)
    message.update(_fields(server, channel, call, default_mentions))
    message["edited_timestamp"] = server.world.timestamp()
    # An edit notifies nobody, but it highlights the message for all whom it mentions.
    server.note_crowd_pings(message)
    server.announce("MESSAGE_UPDATE", channel, message)
    return message


def _message(channel, message_id):
    if message_id not in channel.messages:
        raise Refusal(404, 10008, "Unknown Message")
    return channel.messages[message_id]


def _writable(server, channel_id):
    channel = server.world.visible(channel_id)
    server.world.require("send_messages_in_threads" if channel.parent else "send_messages", channel)
    return channel


@route("GET", "/channels/{channel}/messages", "read")
def history(server, call, channel):
    found = server.world.visible(channel)
    limit = int(call.query.get("limit", 50))
    if not 1 <= limit <= 100:
        raise invalid("limit", "int value should be between 1 and 100")
    if not server.world.allows("read_message_history", found):
        return []
    settled = time.monotonic() - server.world.quirks.read_lag
    page = [m for m in found.messages.values() if server.ours.get(m["id"], 0) <= settled]
    if "after" in call.query:
        page = [m for m in page if int(m["id"]) > int(call.query["after"])][:limit]
    else:
        page = [m for m in page if int(m["id"]) < int(call.query.get("before", 1 << 64))][-limit:]
    return [server.signed(message) for message in reversed(page)]


@route("GET", "/channels/{channel}/messages/{message}", "read")
def get_message(server, call, channel, message):
    found = server.world.visible(channel)
    server.world.require("read_message_history", found)
    return server.signed(_message(found, message))


@route("POST", "/channels/{channel}/messages", "message", posts=True)
def send(server, call, channel):
    world, found = server.world, _writable(server, channel)
    whisper = channel in server.opened
    server.opened.discard(channel)
    if found.type == FORUM:
        raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
    if found.locked:
        raise Refusal(403, 160005, "Thread is locked")
    if found.type == DM and found.person in server.closed_dms:
        raise Refusal(403, 50007, "Cannot send messages to this user")
    if call.files:
        world.require("attach_files", found)
    nonce = call.body.get("nonce") if call.body.get("enforce_nonce") else None
    earlier = server.nonces.get(nonce)
    if earlier and time.monotonic() - server.ours[earlier] < NONCE_SECONDS:
        return _message(found, earlier)
    more = {}
    if reference := call.body.get("message_reference"):
        world.require("read_message_history", found)
        if reference["message_id"] in found.messages:
            more = {"type": 19, "message_reference": reference}
        elif reference.get("fail_if_not_exists", True):
            raise invalid("message_reference", "Unknown message")
    message = create(server, found, call, world.bot, EVERYTHING, **more)
    if nonce:
        server.nonces[nonce] = message["id"]
    if whisper:
        server.whispered.add(message["id"])
        server.whispers.append((found.person, message["content"]))
    return message


@route("PATCH", "/channels/{channel}/messages/{message}", "edit")
def edit(server, call, channel, message):
    found = server.world.visible(channel)
    if _message(found, message)["author"] is not server.world.bot:
        raise Refusal(403, 50005, "Cannot edit a message authored by another user")
    return _edit(server, found, found.messages[message], call, EVERYTHING)


@route("DELETE", "/channels/{channel}/messages/{message}")
def delete(server, call, channel, message):
    found = server.world.visible(channel)
    if _message(found, message)["author"] is not server.world.bot:
        server.world.require("manage_messages", found)
    server.erase(found, message)


@route("POST", "/channels/{channel}/typing", "typing")
def typing(server, call, channel):
    server.typing.append(_writable(server, channel).name)


@route("PUT", "/channels/{channel}/messages/{message}/reactions/{sign}/@me", "reaction")
def react(server, call, channel, message, sign):
    found = server.world.visible(channel)
    server.world.require("add_reactions", found)
    server.reactions.add((_message(found, message)["id"], sign))


@route("DELETE", "/channels/{channel}/messages/{message}/reactions/{sign}/@me", "reaction")
def unreact(server, call, channel, message, sign):
    server.reactions.discard((_message(server.world.visible(channel), message)["id"], sign))


def _webhook_home(server, channel_id):
    channel = server.world.visible(channel_id)
    if channel.parent or channel.type == DM:
        raise Refusal(400, 50024, "Cannot execute action on this channel type")
    server.world.require("manage_webhooks", channel)
    return [hook for hook in server.world.webhooks.values() if hook["channel_id"] == channel_id]


@route("GET", "/channels/{channel}/webhooks")
def list_webhooks(server, call, channel):
    return _webhook_home(server, channel)


@route("POST", "/channels/{channel}/webhooks")
def create_webhook(server, call, channel):
    world = server.world
    if len(_webhook_home(server, channel)) >= 15:
        raise Refusal(400, 30007, "Maximum number of webhooks reached (15)")
    rules.check_name("name", call.body["name"], world.quirks)
    return add_webhook(server, channel, call.body["name"], world.bot, world.application_id)


def add_webhook(server, channel_id, name, user, application_id):
    world = server.world
    hook = {"id": world.new_id(), "type": 1, "name": name, "avatar": None, "user": user}
    hook |= {"token": secrets.token_urlsafe(48), "application_id": application_id}
    world.webhooks[hook["id"]] = hook = {**hook, "guild_id": world.guild_id}
    hook["channel_id"] = channel_id
    server.gateway.emit("WEBHOOKS_UPDATE", {"guild_id": world.guild_id, "channel_id": channel_id})
    return hook


def _target(server, call, webhook, token):
    hook = server.world.webhooks.get(webhook)
    if hook is None:
        raise Refusal(404, 10015, "Unknown Webhook")
    if hook["token"] != token:
        raise Refusal(401, 50027, "Invalid Webhook Token")
    channel = server.world.channels.get(call.query.get("thread_id", hook["channel_id"]))
    if channel is None or channel.top.id != hook["channel_id"]:
        raise Refusal(400, 10003, "Unknown Channel")
    return channel


def _posted_by(channel, webhook, message_id):
    if _message(channel, message_id).get("webhook_id") != webhook:
        raise Refusal(404, 10008, "Unknown Message")
    return channel.messages[message_id]


@route("GET", "/webhooks/{webhook}")
def get_webhook(server, call, webhook):
    if webhook not in server.world.webhooks:
        raise Refusal(404, 10015, "Unknown Webhook")
    return {key: value for key, value in server.world.webhooks[webhook].items() if key != "token"}


@route("POST", "/webhooks/{webhook}/{token}", "webhook", token=False, posts=True)
def execute(server, call, webhook, token):
    world = server.world
    if webhook == world.application_id:
        return interactions.follow_up(server, call, token)
    channel = _target(server, call, webhook, token)
    if channel.type == FORUM:
        raise Refusal(400, 220001, "Webhooks posted to forum channels must have a thread_id")
    if channel.locked and world.quirks.locks_stop_webhooks:
        raise Refusal(403, 160005, "Thread is locked")
    name = call.body.get("username", world.webhooks[webhook]["name"])
    rules.check_name("username", name, world.quirks, server.refused_names)
    avatar = call.body.get("avatar_url")
    if avatar is not None and not re.fullmatch(r"https?://[\w.:-]+(/\S{0,2000})?", avatar):
        raise invalid("avatar_url", "Not a well formed URL.")
    server.limits.take_hidden(channel.top.id)
    author = {"id": webhook, "username": name, "avatar": None, "discriminator": "0000", "bot": True}
    more = {} if world.quirks.anonymous_webhooks else {"application_id": world.application_id}
    message = create(server, channel, call, author, ("users",), webhook_id=webhook, **more)
    server.avatars[message["id"]] = avatar or ""
    return message if call.query.get("wait") in ("true", "1") else None


@route("PATCH", "/webhooks/{webhook}/{token}/messages/{message}", "webhook", token=False)
def edit_through_webhook(server, call, webhook, token, message):
    if webhook == server.world.application_id:
        return interactions.edit_original(server, call, token)
    channel = _target(server, call, webhook, token)
    if server.world.quirks.edits_count:
        server.limits.take_hidden(channel.top.id)
    return _edit(server, channel, _posted_by(channel, webhook, message), call, ("users",))


@route("DELETE", "/webhooks/{webhook}/{token}/messages/{message}", "webhook", token=False)
def delete_through_webhook(server, call, webhook, token, message):
    channel = _target(server, call, webhook, token)
    server.erase(channel, _posted_by(channel, webhook, message)["id"])
