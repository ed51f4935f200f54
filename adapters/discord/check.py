"""Discord's part of `panelist check`. It changes nothing and opens no gateway session."""

from collections import defaultdict
from collections.abc import Iterator

import discord

from panelist.adapters.common.errors import Unreachable
from panelist.adapters.discord import access, internals
from panelist.adapters.discord.autocomplete import wanted_roles
from panelist.adapters.discord.directory import NO_INTENT, PLATFORM, PORTAL, Directory
from panelist.adapters.discord.errors import FAILURES
from panelist.adapters.discord.invite import PERMISSIONS, invite_link
from panelist.adapters.discord.personas import name_problems
from panelist.adapters.discord.rest import Rest
from panelist.core.adapter import Finding
from panelist.core.chat.messages import Room
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team, fold

_MOST_SERVERS = 25
_MOST_ROLES = 250


async def check(rest: Rest, directory: Directory, team: Team) -> list[Finding]:
    findings = [Finding("failure", "Discord names", problem) for problem in name_problems(team)]
    try:
        user = await directory.sign_in()
    except ConfigError as error:
        return [*findings, Finding("failure", "Discord token", str(error))]
    except Unreachable as error:
        return [*findings, Finding("failure", "Discord", str(error))]
    except FAILURES as error:
        fix = "check the network and PANELIST_DISCORD_API_URL"
        return [*findings, Finding("failure", "Discord", f"{error}; {fix}")]
    findings.append(Finding("ok", "Discord token", f"signs in as {user['username']}"))
    findings += _application(directory)
    if access.is_open_to_strangers(directory, team):
        findings.append(Finding("warning", "Discord access", access.PUBLIC_BOT))
    for problem in await access.unknown_ids(rest, directory, team):
        findings.append(Finding("warning", "Discord access lists", problem))
    try:
        findings += await _servers(rest, directory, team)
    except FAILURES as error:
        findings.append(Finding("warning", "Discord permissions", f"could not be read: {error}"))
    return findings


def _application(directory: Directory) -> Iterator[Finding]:
    flags = internals.application_flags(directory.application.get("flags") or 0)
    if flags.gateway_message_content or flags.gateway_message_content_limited:
        yield Finding("ok", "Discord intents", "Message Content is on")
    elif "flags" in directory.application:
        yield Finding("failure", "Discord intents", NO_INTENT)
    if directory.application.get("interactions_endpoint_url"):
        detail = f"/panel goes to an Interactions Endpoint URL; clear that field at {PORTAL}"
        yield Finding("failure", "Discord commands", detail)


async def _servers(rest: Rest, directory: Directory, team: Team) -> list[Finding]:
    servers = await rest.get("/users/@me/guilds")
    if not servers:
        link = invite_link(directory.application_id)
        return [Finding("warning", "Discord servers", f"the bot is in none; invite it: {link}")]
    findings: list[Finding] = []
    for server in servers[:_MOST_SERVERS]:
        await rest.wait_for_quiet()
        guild = await directory.fetch_guild(str(server["id"]))
        rooms = {}
        for channel in guild.channels:
            room = Room(PLATFORM, str(guild.id), str(channel.id))
            has_text = isinstance(channel, discord.TextChannel | discord.ForumChannel)
            parents = [str(channel.category_id)] if channel.category_id else []
            if has_text and not team.access.bars_room(room, parents):
                rooms[room] = f"#{channel.name}"
        if rooms:
            findings += _channels(directory, guild, rooms)
            findings += _roles(directory, guild, team)
    if len(servers) > _MOST_SERVERS:
        detail = f"only the first {_MOST_SERVERS} were checked"
        findings.append(Finding("warning", "Discord servers", detail))
    return findings


def _channels(
    directory: Directory, guild: discord.Guild, rooms: dict[Room, str]
) -> Iterator[Finding]:
    """Check the bot's permissions. A channel that it cannot view is assumed hidden on purpose."""
    subject = f"Discord server {guild.name}"
    lacking = defaultdict(list)
    visible = 0
    for room, name in rooms.items():
        granted = directory.permissions(guild, room)
        if granted and granted.view_channel:
            visible += 1
            for permission in PERMISSIONS:
                if not granted.value & permission.bit:
                    lacking[permission].append(name)
    if not visible:
        yield Finding("failure", subject, "the bot sees no channel; grant it View Channel")
    elif not lacking:
        yield Finding("ok", subject, f"has every permission in {visible} channel(s)")
    for permission, names in lacking.items():
        where = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if names[10:] else "")
        # A few read-only channels, for rules or announcements, are usual.
        failed = permission.essential and len(names) == visible
        detail = f"{permission.loss} in {where}; grant the bot {permission.label} there"
        yield Finding("failure" if failed else "warning", subject, detail)


def _roles(directory: Directory, guild: discord.Guild, team: Team) -> Iterator[Finding]:
    subject = f"Discord roles in {guild.name}"
    existing = {fold(role.name): role for role in guild.roles if not role.managed}
    wanted = wanted_roles(team)
    missing = [name for name in wanted if fold(name) not in existing]
    me = guild.get_member(int(directory.user_id))
    lost = f"no autocomplete for {', '.join(missing)}, though typed names work"
    if missing and not (me and me.guild_permissions.manage_roles):
        yield Finding("warning", subject, f"{lost}; grant the bot Manage Roles")
    elif len(guild.roles) + len(missing) > _MOST_ROLES:
        yield Finding("warning", subject, f"{lost}; a server holds 250 roles, so delete some")
    elif wanted:
        yield Finding("ok", subject, "each agent has a role, or gets one at the next start")
    for name in wanted:
        role = existing.get(fold(name))
        if role and not role.mentionable:
            detail = f"the role {role.name} is not mentionable; allow that, or rename the agent"
            yield Finding("warning", subject, detail)
