"""install.sh, run for real under a prefix, with a gateway that serves the loopback Slack."""

import re
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from panelist.core.store.schema import VERSION
from tests.deploy import systemctl
from tests.deploy.hosts import (
    PYTHON,
    ROOT,
    assert_answers,
    checkout,
    run,
    scripted_team,
)
from tests.servers.ports import free_port
from tests.servers.slack import SlackServer
from tests.support import require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="install.sh is for Linux")


class Host:
    def __init__(self, folder):
        self.source = checkout(folder / "source")
        self.prefix = folder / "host"
        self.data = self.prefix / "var/lib/panelist"
        self.units = self.prefix / "etc/systemd/system"
        self.command = self.prefix / "usr/local/bin/panelist"
        self.systemctl = folder / "systemctl"
        stand_in = f'"{sys.executable}" "{systemctl.__file__}" "{self.prefix}"'
        self.systemctl.write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        self.systemctl.chmod(0o755)

    async def install(self, *arguments, status=0):
        command = (self.source / "deploy/install.sh", *arguments, "--prefix", self.prefix)
        return (await run(*command, status=status, PYTHON=PYTHON, SYSTEMCTL=self.systemctl))[1]

    @property
    def gateway(self):
        return systemctl.running(self.prefix)

    @property
    def release(self):
        return (self.prefix / "opt/panelist/current").readlink()

    def add_migration(self, version):
        store = self.source / "core/store"
        (store / f"migrations/{version:03}.sql").write_text(f"CREATE TABLE t{version} (n TEXT);\n")
        code = (store / "schema.py").read_text()
        (store / "schema.py").write_text(re.sub(r"(?m)^VERSION = .*", f"VERSION = {version}", code))

    def break_gateway(self):
        (self.source / "bot/gateway/run.py").write_text("raise RuntimeError('a bad release')\n")


def version_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT max(version) FROM schema_version").fetchone()[0]


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    if host.gateway:
        host.gateway.kill()
    if (journal := host.prefix / "journal").exists():
        print(journal.read_text()[-8000:])
    shutil.rmtree(host.prefix / "opt", ignore_errors=True)


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_install_upgrade_roll_back_and_uninstall(host, model):
    assert "panelist init" in await host.install()
    assert not host.gateway
    assert host.data.stat().st_mode & 0o777 == 0o700
    await run(host.command, "init", "--yes")
    assert (host.data / ".env").exists()

    async with SlackServer() as slack:
        settings = {**slack.environment(), "PANELIST_PORT": free_port()}
        (host.data / ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        (host.data / "panelist.toml").write_text(scripted_team(model))
        await host.install()
        await assert_answers(slack, "remember the ninth of May")
        assert len(list(host.prefix.glob("*.enabled"))) == 2

        first = host.release, host.gateway
        await host.install("upgrade")
        assert (host.release, host.gateway) == first

        await run(host.systemctl, "start", "panelist-backup.service")
        (daily,) = host.data.glob("backups/daily-*.db")
        assert version_of(daily) == VERSION

        await check_upgrades(host)
        await assert_answers(slack, "which date?")
        assert "ninth of May" in model.requests[-1].transcript
        assert len(slack.seen()) == 2

    await check_units(host)
    await host.install("uninstall")
    await host.install("uninstall")
    assert not host.gateway
    assert version_of(host.data / "panelist.db") == VERSION + 1
    assert daily.exists()
    assert not [*host.prefix.glob("*.enabled"), *host.units.iterdir(), *host.prefix.glob("opt/*")]
    assert not host.command.exists()


async def check_upgrades(host):
    database, first = host.data / "panelist.db", host.release
    host.add_migration(VERSION + 1)
    await host.install("upgrade")
    good = host.release
    (before,) = host.data.glob("backups/upgrade-*.db")
    assert good != first
    assert str(good) in " ".join(host.gateway.cmdline())
    assert (version_of(before), version_of(database)) == (VERSION, VERSION + 1)

    # The previous release can read this database, so nothing written since is thrown away.
    host.break_gateway()
    assert "rolled back" in await host.install("upgrade", status=1)
    assert host.release == good
    assert not list(host.data.glob("panelist.db.before-restore-*"))

    host.add_migration(VERSION + 2)
    assert "rolled back" in await host.install("upgrade", status=1)
    (failed,) = host.data.glob("panelist.db.before-restore-*Z")
    assert (version_of(failed), version_of(database)) == (VERSION + 2, VERSION + 1)
    assert str(good) in " ".join(host.gateway.cmdline())


async def check_units(host):
    analyze = require(shutil.which("systemd-analyze"), "systemd-analyze")
    units = sorted(path for path in host.units.iterdir() if path.is_file())
    assert len(units) == 3
    # It only warns about an unknown key, so silence is the test.
    out, err = await run(analyze, "verify", *units)
    assert "panelist" not in out + err
    for unit in (unit for unit in units if unit.suffix == ".service"):
        out, _ = await run(analyze, "security", "--offline=true", "--threshold=20", unit)
        assert "OK" in out.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["reinstall"], "unknown argument"),
        (["--prefix"], "needs a folder"),
        (["--prefix=a b"], "choose a prefix"),
        (["--prefix", "host", "--wait", "soon"], "number of seconds"),
        (["--prefix=host", "upgrade"], "nothing is installed"),
    ],
)
async def test_wrong_arguments(arguments, cause, tmp_path):
    _, err = await run(ROOT / "deploy/install.sh", *arguments, cwd=tmp_path, status=2)
    assert cause in err


async def test_an_old_python_is_refused(tmp_path):
    command = (ROOT / "deploy/install.sh", "--prefix", tmp_path)
    assert "3.11 or newer" in (await run(*command, status=2, PYTHON="false"))[1]
