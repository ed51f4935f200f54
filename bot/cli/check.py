"""`panelist check`: tries everything that the gateway needs, and gives the fix for each failure."""

import argparse
import asyncio
import os
import stat
from collections.abc import Awaitable
from pathlib import Path

from panelist.bot.cli.exit_status import FAILURE, SUCCESS
from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.connections import Connection, connections_for
from panelist.bot.gateway.lifetime import opened_engine
from panelist.bot.gateway.logs import one_line
from panelist.core.adapter import Finding
from panelist.core.store import Store
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.secrets import redact
from panelist.core.team import Team

_PLATFORM_SECONDS = 60


async def check(args: argparse.Namespace, settings: Settings) -> int:
    """Run every check. Only a wrong setting or team file ends the command early."""
    team_file = TeamFile(settings)
    team = team_file.load()
    connections = connections_for(settings)
    source = team_file.path if team_file.path.exists() else "built in"
    findings = [
        Finding("ok", "team", f"{', '.join(team.names)} ({source})"),
        *_check_env_file(settings),
    ]
    if not connections:
        fix = "no token is set, so only chat, ask and web work; `panelist init` sets one up"
        findings.append(Finding("warning", "platforms", fix))
    _show(findings)
    # The checks run one at a time, or one's slow import would use up another's time limit.
    findings += _show(await _run_check("database", _check_database(settings)))
    for connection in connections:
        findings += _show(await _run_check(connection.name, _check_platform(connection, team)))
    findings += _show(await _run_check("models", _check_models_and_tools(team)))
    failures = sum(finding.level == "failure" for finding in findings)
    print(f"\n{failures} failed." if failures else "\nNothing failed.")
    return FAILURE if failures else SUCCESS


def _show(findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        line = f"{finding.level:<8} {finding.subject}: {' '.join(finding.detail.split())}"
        print(one_line(redact(line)), flush=True)
    return findings


async def _run_check(subject: str, attempt: Awaitable[list[Finding]]) -> list[Finding]:
    """Turn an error into a finding, so that the remaining checks still run."""
    try:
        return await attempt
    except PanelistError as error:
        return [Finding("failure", subject, str(error))]
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        return [Finding("failure", subject, f"{cause}; check its address and the network")]


def _check_env_file(settings: Settings) -> list[Finding]:
    env = Path(".env")
    holds_tokens = bool(settings.platforms) and env.is_file()
    if os.name == "posix" and holds_tokens and env.stat().st_mode & stat.S_IRWXO:
        return [Finding("warning", ".env", "other users can read it; run chmod 600 .env")]
    return []


async def _check_database(settings: Settings) -> list[Finding]:
    store = await Store.open(settings.database)
    try:
        await store.health.look_for_damage()
        await store.health.try_writing()
    finally:
        await store.close()
    where = "Postgres" if settings.uses_postgres else f"SQLite, {settings.database}"
    return [Finding("ok", "database", where)]


async def _check_platform(connection: Connection, team: Team) -> list[Finding]:
    adapter = connection.make_adapter()
    try:
        return await asyncio.wait_for(adapter.check(team), _PLATFORM_SECONDS)
    finally:
        await adapter.close()


async def _check_models_and_tools(team: Team) -> list[Finding]:
    """This uses a database in memory, so it runs even if the real one cannot be opened."""
    async with opened_engine(team, ":memory:") as engine:
        try:
            await engine.prepare()
        except ConfigError as error:
            findings = await engine.check()
            # The check finds most of what stops the start, and goes on to the other failures.
            if not any(finding.detail in str(error) for finding in findings):
                findings.insert(0, Finding("failure", "team", str(error)))
            return findings
        return await engine.check()
