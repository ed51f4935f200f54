"""Explains why the bot cannot work in a room, and finds mistakes in the access lists."""

import re
from collections.abc import Iterable

import discord

from panelist.adapters.discord.directory import PORTAL, Directory, api_channel
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.rest import Rest
from panelist.core.chat.messages import Room
from panelist.core.team import Team

PUBLIC_BOT = (
    "the application is a Public Bot and [access] has no allow list, so a stranger can add it to "
    "their own server, spend your budget and act as its admin there; put your server's id in "
    f"access.allow_workspaces, or at {PORTAL} set Install Link to None on the Installation page "
    "and then switch off Public Bot on the Bot page"
)
_SLACK_ID = re.compile(r"[ABCDEGSTUW][A-Z0-9]+")
_NO_ACCESS = 403


def is_open_to_strangers(directory: Directory, team: Team) -> bool:
    access = team.access
    has_allow_list = access.allow_workspaces or access.allow_channels or access.allow_people
    return bool(directory.application.get("bot_public")) and not has_allow_list


async def problems_in(rest: Rest, directory: Directory, room: Room) -> list[str]:
    """Return each reason why the bot cannot read or post in the room, with its fix."""
    if not room.workspace:
        return []
    guild = await directory.guild(room.workspace)
    granted = directory.stated_permissions.get(api_channel(room))
    if granted is None:
        granted = directory.permissions(guild, room)
    if granted is not None and not granted.view_channel:
        return [_grant("I cannot see this channel", "View Channel")]
    if (granted is None or directory.is_private_thread(room)) and await _is_barred(rest, room):
        if room.thread and granted is not None:
            return ["I am not in this private thread. Mention me here, or add me to it."]
        return [_grant("I cannot see this channel", "View Channel")]
    if granted is None:
        return []
    problems = []
    if room.thread and not granted.send_messages_in_threads:
        problems.append(_grant("I cannot post in this thread", "Send Messages in Threads"))
    if not room.thread and not granted.send_messages:
        problems.append(_grant("I cannot post in this channel", "Send Messages"))
    if not granted.read_message_history:
        problems.append(_grant("I cannot read earlier messages here", "Read Message History"))
    channel = guild and guild.get_channel(int(room.channel))
    if isinstance(channel, discord.VoiceChannel | discord.StageChannel) and not granted.connect:
        problems.append(_grant("I cannot read this voice channel's earlier messages", "Connect"))
    return problems


def _grant(cause: str, permission: str) -> str:
    return f"{cause}. An admin can give me {permission} in the channel's permissions."


async def _is_barred(rest: Rest, room: Room) -> bool:
    try:
        await rest.send("GET", f"/channels/{api_channel(room)}")
    except FAILURES as error:
        return isinstance(error, Rejected) and error.status == _NO_ACCESS
    return False


async def unknown_ids(rest: Rest, directory: Directory, team: Team) -> list[str]:
    """Describe each id in the access lists that matches nothing which the bot can see."""
    access, problems = team.access, []
    for key in ("allow_channels", "deny_channels"):
        for id in _without_slack_ids(getattr(access, key)):
            if cause := await _why_unknown(rest, "channels", id):
                problems.append(
                    f"access.{key} lists channel {id}, which cannot be found: {cause}; "
                    "use Copy Channel ID in Developer Mode, and let the bot view the channel"
                )
    for key in ("allow_workspaces", "deny_workspaces"):
        for id in _without_slack_ids(getattr(access, key)):
            if cause := await _why_unknown(rest, "guilds", id):
                problems.append(
                    f"access.{key} lists server {id}, which cannot be found: {cause}; "
                    "use Copy Server ID in Developer Mode, and invite the bot there"
                )
    for key in ("allow_people", "deny_people", "admins", "approvers"):
        for id in _without_slack_ids(getattr(access, key)):
            if await _why_unknown(rest, "users", id) and not await _may_be_role(directory, id):
                problems.append(
                    f"access.{key} lists {id}, which is no person and no role in the bot's "
                    "servers; use Copy User ID or Copy Role ID in Developer Mode"
                )
    senders = {f"trigger {trigger.name}": trigger.senders for trigger in team.triggers}
    for key, ids in {"access.allow_bots": access.allow_bots, **senders}.items():
        for id in _without_slack_ids(ids):
            if await _why_unknown(rest, "users", id) and not await _may_be_webhook(rest, id):
                problems.append(
                    f"{key} lists {id}, which is no bot, person or webhook; "
                    "use Copy User ID on the author of one of its messages"
                )
    return problems


def _without_slack_ids(ids: Iterable[str]) -> list[str]:
    return [id for id in ids if not _SLACK_ID.fullmatch(id)]


async def _why_unknown(rest: Rest, kind: str, id: str) -> str | None:
    """Return None if the id exists, or if Discord cannot be asked just now."""
    if not (id.isascii() and id.isdigit()):
        return "it is not an id"
    try:
        await rest.wait_for_quiet()
        await rest.get(f"/{kind}/{id}")
    except FAILURES as error:
        return str(error) if isinstance(error, Rejected) else None
    return None


async def _may_be_webhook(rest: Rest, id: str) -> bool:
    if not (id.isascii() and id.isdigit()):
        return False
    try:
        await rest.get(f"/webhooks/{id}")
    except FAILURES as error:
        return not isinstance(error, Rejected) or error.status == _NO_ACCESS
    return True


async def _may_be_role(directory: Directory, id: str) -> bool:
    try:
        guilds = await directory.guilds()
    except FAILURES:
        return True
    return any(str(role.id) == id for guild in guilds for role in guild.roles)
