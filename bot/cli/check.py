"""`panelist check`: tries everything that the gateway needs, and gives the fix for each failure."""

import argparse
import asyncio
import os
from collections.abc import Awaitable
from pathlib import Path

from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.lifetime import opened_engine
from panelist.bot.gateway.logs import one_line
from panelist.bot.gateway.platforms import Link, links
from panelist.core.adapter import Finding
from panelist.core.store import Store
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact
from panelist.core.team import Team

_PLATFORM_SECONDS = 60


async def check(args: argparse.Namespace, settings: Settings) -> int:
    """Exit status 1 if anything failed. A wrong setting or team file ends it at once, with 2."""
    team_file = TeamFile(settings)
    team = team_file.load()
    platforms = links(settings)
    source = team_file.path if team_file.path.exists() else "built in"
    findings = [Finding("ok", "team", f"{', '.join(team.names)} ({source})"), *_files(settings)]
    if not platforms:
        fix = "no token is set, so only chat, ask and web work; `panelist init` sets one up"
        findings.append(Finding("warning", "platforms", fix))
    _show(findings)
    # One after another: importing a library would eat into another check's time limit.
    findings += _show(await _tried("database", _database(settings)))
    for link in platforms:
        findings += _show(await _tried(link.name, _platform(link, team)))
    findings += _show(await _tried("models", _models_and_tools(team)))
    failures = sum(finding.level == "failure" for finding in findings)
    print(f"\n{failures} failed." if failures else "\nNothing failed.")
    return 1 if failures else 0


def _show(findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        line = f"{finding.level:<8} {finding.subject}: {' '.join(finding.detail.split())}"
        print(one_line(redact(line)), flush=True)
    return findings


async def _tried(subject: str, attempt: Awaitable[list[Finding]]) -> list[Finding]:
    """A failure is a finding, so that the remaining checks still run."""
    try:
        return await attempt
    except PanelistError as error:
        return [Finding("failure", subject, str(error))]
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        return [Finding("failure", subject, f"{cause}; check its address and the network")]


def _files(settings: Settings) -> list[Finding]:
    env = Path(".env")
    if os.name == "posix" and settings.has_platform and env.is_file() and env.stat().st_mode & 0o7:
        return [Finding("warning", ".env", "other users can read it; run chmod 600 .env")]
    return []


async def _database(settings: Settings) -> list[Finding]:
    store = await Store.open(settings.database)
    await store.close()
    where = "Postgres" if settings.uses_postgres else f"SQLite, {settings.database}"
    return [Finding("ok", "database", where)]


async def _platform(link: Link, team: Team) -> list[Finding]:
    adapter = link.make()
    try:
        return await asyncio.wait_for(adapter.check(team), _PLATFORM_SECONDS)
    finally:
        await adapter.close()


async def _models_and_tools(team: Team) -> list[Finding]:
    """On a database in memory, so that it runs even when the real one cannot be opened."""
    async with opened_engine(team, ":memory:") as engine:
        await engine.prepare()
        return await engine.check()
