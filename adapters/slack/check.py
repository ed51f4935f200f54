"""Examines the Slack app for `panelist check`, without changing anything."""

from collections.abc import AsyncIterator

from panelist.adapters.common.errors import Unreachable
from panelist.adapters.slack.api import FAILURES, Api
from panelist.adapters.slack.autocomplete import entries_of, list_groups
from panelist.adapters.slack.connection import HttpConnection, SocketConnection
from panelist.adapters.slack.history import joined_channels
from panelist.adapters.slack.listed_ids import id_problems
from panelist.adapters.slack.manifest import SCOPES
from panelist.core.adapter import Finding
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team

_ESSENTIAL = ("chat:write", "chat:write.customize", "channels:history")
_OLD_MANIFEST = (
    'the app was made from an older manifest, so it lacks "Ask the panel", the Stop button and '
    "the mention that invites it. Open App Manifest in its settings, paste the manifest from "
    "docs/slack.md, save, and reinstall the app"
)


async def check(
    api: Api, connection: SocketConnection | HttpConnection, team: Team
) -> list[Finding]:
    try:
        await api.sign_in()
    except ConfigError as error:
        return [Finding("failure", "Slack bot token", str(error))]
    except Unreachable as error:
        return [Finding("failure", "Slack", f"no answer from {api.url}; {error}")]
    except FAILURES:
        unreachable = f"no answer from {api.url}; check the network and PANELIST_SLACK_API_URL"
        return [Finding("failure", "Slack", unreachable)]
    findings = [
        Finding("ok", "Slack bot token", f"signed in to {api.me.team_name or api.me.team}"),
        await _connection(connection),
        *_scopes(api),
    ]
    findings += [finding async for finding in _channels(api)]
    findings += [finding async for finding in id_problems(api, team)]
    if team.autocomplete:
        findings.append(await _autocomplete(api, team))
    return findings


async def _connection(connection: SocketConnection | HttpConnection) -> Finding:
    if isinstance(connection, HttpConnection):
        detail = "over HTTP at /slack/events; only a request from Slack can try the signing secret"
        return Finding("ok", "Slack events", detail)
    try:
        await connection.address()
    except (ConfigError, *FAILURES) as error:
        return Finding("failure", "Slack app token", str(error))
    return Finding("ok", "Slack app token", "Socket Mode is available")


def _scopes(api: Api) -> list[Finding]:
    if api.me.scopes is None:
        return [Finding("warning", "Slack scopes", "Slack did not list them; see the manifest")]
    missing = [
        Finding(
            "failure" if scope in _ESSENTIAL else "warning",
            "Slack scopes",
            f"{scope} is missing, which is needed to {use}; add it and reinstall the app",
        )
        for scope, use in SCOPES.items()
        if api.me.lacks(scope) and scope != "app_mentions:read"
    ]
    # Slack does not tell an app its events or shortcuts, but this scope came with them.
    if api.me.lacks("app_mentions:read"):
        missing.append(
            Finding("warning", "Slack scopes", f"app_mentions:read is missing: {_OLD_MANIFEST}")
        )
    return missing or [Finding("ok", "Slack scopes", "all are granted")]


async def _channels(api: Api) -> AsyncIterator[Finding]:
    subject = "Slack channels"
    try:
        joined = await joined_channels(api)
    except FAILURES as error:
        yield Finding("warning", subject, str(error))
        return
    if count := sum(not channel.get("is_im") for channel in joined):
        yield Finding("ok", subject, f"the app is in {count}")
    else:
        yield Finding("warning", subject, "the app is in none; write /invite @panel in one")


async def _autocomplete(api: Api, team: Team) -> Finding:
    subject, typed = "Slack autocomplete", "Typed names still work"
    if api.me.lacks("usergroups:write"):
        return Finding("warning", subject, f"the usergroups:write scope is missing. {typed}")
    try:
        groups = {group.get("handle"): group for group in await list_groups(api)}
    except FAILURES as error:
        return Finding("warning", subject, f"{error}. {typed}")
    handles = [entry.handle for entry in entries_of(team)]
    existing = {handle: groups[handle] for handle in handles if handle in groups}
    others = [
        handle for handle, group in existing.items() if group.get("created_by") != api.me.user
    ]
    if others:
        detail = "is somebody else's user group, which we leave alone; rename it or the agent"
        return Finding("warning", subject, f"@{', @'.join(others)} {detail}")
    enabled = [handle for handle, group in existing.items() if not group.get("date_delete")]
    if missing := [handle for handle in handles if handle not in enabled]:
        detail = (
            f"no user group yet for @{', @'.join(missing)}; `panelist run` makes them. If it has "
            "run, they need a paid plan, permission for everyone to manage user groups, and a "
            f"name that no person or channel has. {typed}"
        )
        return Finding("warning", subject, detail)
    return Finding("ok", subject, "each agent has a user group")
