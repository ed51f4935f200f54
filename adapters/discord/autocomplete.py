"""Keeps a mentionable role for each agent and named team, so that Discord completes its name."""

import json
import logging

import discord
from cachetools import LRUCache

from panelist.adapters.discord.directory import PLATFORM, Directory
from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Room
from panelist.core.team import APP_NAME, Team, fold

_log = logging.getLogger(__name__)
_TOO_MANY_ROLES = 30005


def wanted_roles(team: Team) -> list[str]:
    names = [*(agent.name for agent in team.agents if agent.entry), *team.teams]
    return names if team.autocomplete else []


class Autocomplete:
    """Only the roles whose ids we stored are ever changed or deleted."""

    def __init__(self, rest: Rest, directory: Directory, inbox: Inbox) -> None:
        self._rest = rest
        self._directory = directory
        self._inbox = inbox
        self._warned: LRUCache[str, bool] = LRUCache(10_000)

    async def names_of_roles(
        self, room: Room, guild: discord.Guild | None, ids: set[str]
    ) -> dict[str, str]:
        """Map each role id that stands for an agent, a named team or the app to its name."""
        if not ids:
            return {}
        team = await self._inbox.team_in(room)
        found = {
            id: name for name, id in (await self._our_roles(room.workspace)).items() if id in ids
        }
        for id in ids - found.keys():
            role = guild and guild.get_role(int(id))
            if not role:
                continue
            # The picker offers the bot's own role beside the bot, under the same name.
            if role.tags and str(role.tags.bot_id) == self._directory.user_id:
                found[id] = APP_NAME
            # Discord turns a typed `@analyst` into any role of that name, whoever made it.
            elif not role.managed and (agent := team.find(role.name)):
                found[id] = agent.name
            elif not role.managed and fold(role.name) in map(fold, team.teams):
                found[id] = role.name
        return found

    async def sync(self, guild: discord.Guild) -> None:
        """Make the server's roles match the team. If Discord refuses, typed names still work."""
        guild_id = str(guild.id)
        if not any(self._inbox.admits(room) for room in _rooms(guild)):
            return
        wanted = wanted_roles(await self._inbox.team_in(Room(PLATFORM, guild_id, "")))
        made = await self._our_roles(guild_id)
        if sorted(made) == sorted(wanted) and all(guild.get_role(int(id)) for id in made.values()):
            return
        try:
            await self._change(guild_id, wanted, made)
        except Rejected as error:
            if not self._warned.get(guild_id):
                self._warned[guild_id] = True
                fix = (
                    "delete unused roles" if error.code == _TOO_MANY_ROLES else "grant Manage Roles"
                )
                _log.warning(
                    "Discord: agents have no autocomplete in server %s, though typed names work: "
                    "%s; %s, or set autocomplete = false",
                    guild_id,
                    error,
                    fix,
                )

    async def _change(self, guild_id: str, wanted: list[str], made: dict[str, str]) -> None:
        path = f"/guilds/{guild_id}/roles"
        await self._rest.wait_for_quiet()
        roles: dict[str, Json] = {str(role["id"]): role for role in await self._rest.get(path)}
        for name, id in list(made.items()):
            if name not in wanted and id in roles:
                await self._rest.send("DELETE", f"{path}/{id}")
                del roles[id]
            if id not in roles:
                del made[name]
                await self._inbox.remember(_key(guild_id), json.dumps(made))
        taken = {fold(role["name"]) for role in roles.values() if not role.get("managed")}
        for name in wanted:
            if name not in made and fold(name) not in taken:
                body = {"name": name, "permissions": "0", "mentionable": True}
                made[name] = str((await self._rest.send("POST", path, body))["id"])
                await self._inbox.remember(_key(guild_id), json.dumps(made))

    async def _our_roles(self, guild_id: str) -> dict[str, str]:
        """Return the id of each role that we created, by agent name."""
        made: dict[str, str] = json.loads(await self._inbox.recall(_key(guild_id)) or "{}")
        return made


def _key(guild_id: str) -> str:
    return f"discord:roles:{guild_id}"


def _rooms(guild: discord.Guild) -> list[Room]:
    rooms = [Room(PLATFORM, str(guild.id), str(channel.id)) for channel in guild.channels]
    return rooms + [
        Room(PLATFORM, str(guild.id), str(t.parent_id), str(t.id)) for t in guild.threads
    ]
