"""A throwaway Postgres on loopback, and fixtures that give a test either database.

    from tests.servers import postgres
    database = postgres.database  # in a conftest.py

`database` runs the test twice: with a SQLite path, and with the URL of an empty Postgres database.
The Postgres run is marked slow. `postgres_url` gives only the URL; mark a test that uses it slow.
"""

import atexit
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest

from tests.servers.ports import free_port
from tests.support import require


def programs():
    """The folder of initdb and pg_ctl. Debian keeps them off the PATH."""
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else on_path
    require(find_spec("psycopg") and find_spec("procrastinate"), "the postgres extra")
    return Path(require(found, "Postgres (.ci/setup/postgres.sh)")).resolve().parent


class PostgresServer:
    """A context manager. `stop` and `start` keep its data and its port."""

    def __init__(self):
        self._programs = programs()
        self.password = secrets.token_hex(12)
        self._numbers = count(1)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="panelist-postgres-"))
        (self._folder / "password").write_text(self.password)
        self._as_user = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self._folder, self._folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        self.port = free_port()
        self._run(
            "initdb", "--no-sync", "--username=panelist", "--auth=scram-sha-256",
            "--pwfile=password", "--encoding=UTF8", "--locale=C.UTF-8",
        )  # fmt: skip
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n"
                "unix_socket_directories = ''\nfsync = off\nfull_page_writes = off\n"
                "shared_buffers = 32MB\n"
            )
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def url(self, name="postgres"):
        return f"postgresql://panelist:{self.password}@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def database(self):
        """The URL of a new, empty database."""
        name = f"test{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            sql(self.url(), f"DROP DATABASE {name} WITH (FORCE)")

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, "--pgdata=data", *arguments],
            cwd=self._folder,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            **self._as_user,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def sql(url, statement):
    """Run one statement on a connection of its own, and return its rows."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@cache
def shared_server():
    """Return the server that all tests of this process share."""
    server = PostgresServer().__enter__()
    atexit.register(server.__exit__)
    return server


@pytest.fixture
def postgres_url():
    with shared_server().database() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request, tmp_path):
    """What `Store.open` and PANELIST_DATABASE take."""
    if request.param == "sqlite":
        yield str(tmp_path / "panelist.db")
    else:
        with shared_server().database() as url:
            yield url


only_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
"""Runs a test that uses `database` on SQLite alone."""
