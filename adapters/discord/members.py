"""Finds out who a user is in a server: their nickname, their roles, and whether they are admin."""

import discord
from cachetools import TTLCache

from panelist.adapters.discord.directory import Directory, name_of
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Person, Room

_UNKNOWN_MEMBER, _UNKNOWN_USER = 10007, 10013
_FRESH_SECONDS = 60


class Members:
    def __init__(self, rest: Rest, directory: Directory, inbox: Inbox) -> None:
        self._rest = rest
        self._directory = directory
        self._inbox = inbox
        self._members: TTLCache[tuple[str, str], Json] = TTLCache(10_000, _FRESH_SECONDS)

    async def person(
        self, room: Room, user: Json, member: Json | None, *, asks: bool = False
    ) -> Person:
        """Describe the author of an event.

        History and direct messages come without the `member`. It is looked up if the access lists
        name a role, or if the person `asks` for something and so may need an admin's rights.
        """
        guild = await self._directory.guild(room.workspace)
        if member or user.get("bot"):
            return _person(guild, user, member or {})
        listed = set((await self._inbox.team_in(room)).access.people_ids)
        if not room.workspace:
            roles = await self._listed_roles_in_any_server(str(user["id"]), listed)
            return Person(str(user["id"]), name_of(user), groups=roles)
        if guild and _has_any_role(guild, listed):
            member = await self._member(room.workspace, str(user["id"]))
        elif asks:
            try:
                member = await self._member(room.workspace, str(user["id"]))
            except FAILURES:
                member = None
        return _person(guild, user, member or {})

    async def refresh(self, room: Room, person: Person) -> Person | None:
        """Return the person as they are now, or None if they have left the server."""
        if not room.workspace:
            return await self.person(room, {"id": person.id, "username": person.name}, None)
        try:
            member = await self._rest.get(f"/guilds/{room.workspace}/members/{person.id}")
        except Rejected as error:
            return None if error.code in (_UNKNOWN_MEMBER, _UNKNOWN_USER) else person
        return _person(await self._directory.guild(room.workspace), member["user"], member)

    async def _listed_roles_in_any_server(self, user_id: str, listed: set[str]) -> frozenset[str]:
        roles: set[str] = set()
        for guild in await self._directory.guilds() if listed else ():
            if _has_any_role(guild, listed):
                roles |= _role_ids(guild, await self._member(str(guild.id), user_id))
        return frozenset(roles & listed)

    async def _member(self, guild_id: str, user_id: str) -> Json:
        """Return the member object, which is empty for someone who is not in the server."""
        member = self._members.get((guild_id, user_id))
        if member is None:
            try:
                member = await self._rest.get(f"/guilds/{guild_id}/members/{user_id}")
            except Rejected:
                member = {}
            self._members[guild_id, user_id] = member
        return member


def _has_any_role(guild: discord.Guild, ids: set[str]) -> bool:
    return any(id.isdecimal() and guild.get_role(int(id)) for id in ids)


def _role_ids(guild: discord.Guild | None, member: Json) -> frozenset[str]:
    """Every member has the role @everyone, whose id is the server's."""
    everyone = [guild.id] if guild and member else []
    return frozenset(str(id) for id in (*everyone, *member.get("roles", ())))


def _person(guild: discord.Guild | None, user: Json, member: Json) -> Person:
    return Person(
        id=str(user["id"]),
        name=name_of(user, member),
        bot=bool(user.get("bot")),
        admin=_can_manage_server(guild, int(user["id"]), member),
        groups=_role_ids(guild, member),
    )


def _can_manage_server(guild: discord.Guild | None, user_id: int, member: Json) -> bool:
    # An interaction states the member's permissions, but a message lists only the roles.
    bits = int(member.get("permissions") or 0)
    if guild:
        if user_id == guild.owner_id:
            return True
        for role_id in (guild.id, *member.get("roles", ())):
            if role := guild.get_role(int(role_id)):
                bits |= role.permissions.value
    granted = discord.Permissions(bits)
    return granted.administrator or granted.manage_guild
