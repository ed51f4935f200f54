import asyncio
import shutil
import time

import pytest

from tests.deploy.hosts import ROOT, environment, run
from tests.support import require

PACE = ROOT / "deploy/pace.sh"


@pytest.mark.slow
async def test_shellcheck():
    shellcheck = require(shutil.which("shellcheck"), "shellcheck")
    await run(shellcheck, *ROOT.glob("deploy/**/*.sh"), ROOT / ".ci/setup/deploy.sh")


@pytest.fixture
def clock(tmp_path, monkeypatch):
    """`date` and `sleep` on a clock that is a file."""
    (tmp_path / "date").write_text("#!/bin/sh\ncat now\n")
    (tmp_path / "sleep").write_text("#!/bin/sh\nread now <now; echo $((now + $1)) >now\n")
    for name in ("date", "sleep"):
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.chdir(tmp_path)

    async def waited(*command, at, **variables):
        (tmp_path / "now").write_text(f"{at}\n")
        out, _ = await run(PACE, "echo", *command, **variables)
        assert out.split() == list(command)
        return int((tmp_path / "now").read_text()) - at

    return waited


@pytest.mark.slow
async def test_a_crash_loop_stays_under_a_thousand_logins_a_day(clock):
    now, waits = 10**9, []
    while now < 10**9 + 2 * 3600:
        waits.append(await clock("run", at=now))
        now += waits[-1] + 1
    assert waits[:11] == [0, 0, 0, 0, 0, 4, 8, 16, 32, 64, 120]
    assert len(waits) * 12 < 1000

    assert await clock("check", at=now) == 0
    assert await clock("run", at=now, PANELIST_ROLE="worker") == 0
    assert await clock("run", at=now + 3600) == 0


async def test_a_start_that_cannot_be_counted_waits(clock, tmp_path):
    (tmp_path / ".starts").mkdir()
    assert await clock("run", at=10**9) == 120


async def test_a_stop_ends_the_wait(tmp_path):
    (tmp_path / ".starts").write_text(f"{int(time.time()) - 1}\n" * 20)
    process = await asyncio.create_subprocess_exec(
        PACE, "touch", "run", cwd=tmp_path, env=environment(), stderr=asyncio.subprocess.PIPE
    )
    assert b"waits 120 s" in await process.stderr.readline()
    process.terminate()
    await process.communicate()
    assert process.returncode == 0
    assert not (tmp_path / "run").exists()


async def test_backups_are_pruned_by_label_and_only_after_success(tmp_path):
    backups = tmp_path / "backups"
    backups.mkdir()
    old = ["daily-20200101T000000Z.db", "daily-20200102T000000Z.db", "upgrade-20190101T000000Z.db"]
    for name in old:
        (backups / name).touch()
    script = ROOT / "deploy/backup.sh"
    await run(script, "false", "daily", "1", cwd=tmp_path, status=1)
    assert sorted(file.name for file in backups.iterdir()) == old
    out, _ = await run(script, "touch", "daily", "2", cwd=tmp_path)
    assert set(backups.iterdir()) == {tmp_path / out.strip(), backups / old[1], backups / old[2]}
