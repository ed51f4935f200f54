"""Finds the ids in the team file that match nothing in the Slack workspace."""

import re
from collections.abc import AsyncIterator

from panelist.adapters.slack.api import FAILURES, Api, SlackRefused
from panelist.adapters.slack.directory import is_user_group
from panelist.core.adapter import Finding
from panelist.core.team import Team

CHANNEL_ID = re.compile(r"[CDG][A-Z0-9]+")
_MEMBER_ID = re.compile(r"[UW][A-Z0-9]+")
_BOT_OR_APP_ID = re.compile(r"[AB][A-Z0-9]+")
_DISCORD_OR_THREAD_ID = re.compile(r"[\d.]+")
_UNSEEN = "which is mistyped, unless it is a private channel that the app is not in"


async def id_problems(api: Api, team: Team) -> AsyncIterator[Finding]:
    """Yield a finding for each id that cannot work, with its fix."""
    access = team.access
    channels = {
        "access.allow_channels": access.allow_channels,
        "access.deny_channels": access.deny_channels,
        **{f"trigger {trigger.name}": (trigger.channel,) for trigger in team.triggers},
    }
    people = {
        "access.allow_people": access.allow_people,
        "access.deny_people": access.deny_people,
        "access.admins": access.admins,
        "access.approvers": access.approvers,
    }
    senders = {
        "access.allow_bots": access.allow_bots,
        **{f"trigger {trigger.name}": trigger.senders for trigger in team.triggers},
    }
    workspaces = {
        "access.allow_workspaces": access.allow_workspaces,
        "access.deny_workspaces": access.deny_workspaces,
    }
    for lists, find_fault in (
        (channels, _channel_fault),
        (people, _person_fault),
        (senders, _sender_fault),
        (workspaces, _workspace_fault),
    ):
        for key, ids in lists.items():
            for id in ids:
                if _DISCORD_OR_THREAD_ID.fullmatch(id):
                    continue
                try:
                    fault = await find_fault(api, key, id)
                except FAILURES as error:
                    fault = f"but {error}"
                if fault:
                    # A person may have left, and the rest of their list still works.
                    fails = lists is channels and fault != _UNSEEN
                    detail = f"{key} has {id}, {fault}"
                    yield Finding("failure" if fails else "warning", "Slack ids", detail)


async def _channel_fault(api: Api, key: str, id: str) -> str:
    if not CHANNEL_ID.fullmatch(id):
        return "which is no channel id; copy the id from the bottom of the channel's details"
    if key == "access.deny_channels":
        return _UNSEEN if await _is_unseen(api, id) else ""
    channel = (await api.call_with_retries("conversations.info", channel=id)).get("channel") or {}
    if channel.get("is_member") is False and not channel.get("is_im"):
        return "but the app is not in it; write /invite @panel there"
    return ""


async def _is_unseen(api: Api, channel: str) -> bool:
    try:
        await api.call_with_retries("conversations.info", channel=channel)
    except FAILURES as error:
        return isinstance(error, SlackRefused) and error.code == "channel_not_found"
    return False


async def _person_fault(api: Api, key: str, id: str) -> str:
    try:
        if is_user_group(id):
            await api.call_with_retries("usergroups.users.list", usergroup=id)
        elif not _MEMBER_ID.fullmatch(id):
            return "which is no member id or user group id; use Copy member ID in the profile"
        elif not api.me.lacks("users:read"):
            await api.call_with_retries("users.info", user=id)
    except SlackRefused as error:
        if error.code not in ("user_not_found", "no_such_subteam"):
            raise
        return "which matches nobody in this workspace; copy the id again"
    return ""


async def _sender_fault(api: Api, key: str, id: str) -> str:
    if is_user_group(id):
        return "which is a user group; list its members' ids"
    return "" if _BOT_OR_APP_ID.fullmatch(id) else await _person_fault(api, key, id)


async def _workspace_fault(api: Api, key: str, id: str) -> str:
    return "" if id == api.me.team else f"but the app's workspace is {api.me.team}"
