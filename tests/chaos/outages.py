"""Makes a running gateway's database refuse every write, for a while."""

import resource
from contextlib import contextmanager

from tests.servers.postgres import sql


def refusing_writes(gateway):
    url = gateway.environment.get("PANELIST_DATABASE", "")
    return _read_only(url) if url.startswith("postgresql://") else _full_disk(gateway.process.pid)


@contextmanager
def _full_disk(pid):
    """With a file size limit of 0, the system fails each of the process's writes to a file."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


@contextmanager
def _read_only(url):
    """Hosted Postgres services turn a database read-only when its disk is full."""
    server, _, name = url.rpartition("/")

    def set_read_only(value):
        admin = f"{server}/postgres"
        sql(admin, f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
        sessions = f"FROM pg_stat_activity WHERE datname = '{name}'"
        sql(admin, f"SELECT pg_terminate_backend(pid) {sessions}")

    set_read_only("on")
    try:
        yield
    finally:
        set_read_only("off")
