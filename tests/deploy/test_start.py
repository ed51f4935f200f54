"""deploy/start.py and deploy/test.py, in a fresh copy of the sources."""

import runpy
import shutil

import pytest

from tests.deploy.hosts import ASK, LOCAL_TEAM, PYTHON, ROOT, assert_one_turn, checkout, run


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_start_and_test_set_up_only_what_is_missing(tmp_path):
    clone = checkout(tmp_path / "my clone")

    async def sets_up(script, *arguments, **options):
        out, err = await run(PYTHON, clone / "deploy" / script, *arguments, cwd=tmp_path, **options)
        return "Setting up" in err, out

    (tmp_path / "panelist.toml").write_text(LOCAL_TEAM)
    did, out = await sets_up("start.py", *ASK)
    assert did
    assert_one_turn(out)
    assert await sets_up("start.py", "no-such-command", status=2) == (False, "")

    (clone / "tests").mkdir()
    (clone / "tests/test_one.py").write_text("def test_one(worker_id): assert 'gw' in worker_id")
    did, out = await sets_up("test.py", "-q")
    assert did and "1 passed" in out
    assert not (await sets_up("start.py", "--version"))[0]

    # As git leaves the links where it cannot make them, on a Python as Debian ships it.
    for link in (clone / "deploy/package/panelist").iterdir():
        if link.is_symlink():
            target = link.readlink()
            link.unlink()
            link.write_text(str(target))
    await run(clone / ".venv/bin/python", "-m", "pip", "uninstall", "--yes", "pip")
    (tmp_path / "debian").mkdir()
    (tmp_path / "debian/ensurepip.py").write_text("raise ImportError")
    did, out = await sets_up("start.py", "--version", PYTHONPATH=tmp_path / "debian")
    assert did and out.startswith("panelist ")
    assert not (clone / ".venv/bin/pip3").exists()
    shutil.rmtree(clone)


@pytest.mark.slow
async def test_a_lock_without_hashes_is_refused_every_time(tmp_path):
    clone = checkout(tmp_path / "clone")
    (clone / "deploy/requirements/base.txt").write_text("editables==0.6\n")
    for _ in range(2):
        _, err = await run(PYTHON, clone / "deploy/start.py", status=1)
        assert "Hashes are required" in err and "Set-up failed" in err


@pytest.mark.parametrize("script", ["start.py", "test.py"])
async def test_an_old_python_is_told_so(script):
    old = "import runpy, sys; sys.version_info = (3, 9); runpy.run_path(sys.argv[1])"
    _, err = await run(PYTHON, "-c", old, ROOT / "deploy" / script, status=1)
    assert err.startswith("Panelist needs Python 3.11 or newer")


def test_postgres_is_installed_when_a_setting_names_it(tmp_path, monkeypatch):
    names_postgres = runpy.run_path(ROOT / "deploy/environment.py")["_names_postgres"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("# PANELIST_DATABASE=postgresql://db/panelist\n")
    assert not names_postgres(["run"])
    assert names_postgres(["migrate", "--to", "postgresql://db/panelist"])
    (tmp_path / ".env").write_text("PANELIST_DATABASE='postgres://db/panelist'\n")
    assert names_postgres([])
