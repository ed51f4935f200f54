"""An agency's history at its `settings_path`."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from panelist import (
    Agency,
    Agent,
    ConfigError,
)


def test_a_new_agency_on_the_same_path_goes_on_until_it_is_deleted(cast):
    def agency():
        return Agency([cast("boss")], settings_path="state.json")

    first = agency()
    assert Path("state.json").read_bytes().startswith(b"SQLite")
    first.get_completion("The code is 4417")
    second = agency()
    second.get_completion("What is it?")
    assert "4417" in cast.shown[1]
    second.delete()
    second.delete()
    assert list(Path().iterdir()) == []
    first.get_completion("Anew")
    agency().get_completion("And?")
    assert cast.shown[3] == "User: Anew\nboss: point 3 by boss\nUser: And?"


def test_without_a_path_nothing_is_written_and_delete_forgets(cast):
    agency = Agency([cast("boss")])
    agency.get_completion("The code is 4417")
    agency.delete()
    agency.get_completion("What is it?")
    assert (cast.shown[1], list(Path().iterdir())) == ("User: What is it?", [])


def test_deleting_one_agency_spares_another_in_the_same_file(cast):
    Path("notes.txt").write_text("zeppelin")
    one = Agency([cast("a")], name="one", settings_path="both.db", shared_files="notes.txt")
    two = Agency([cast("b")], name="two", settings_path="both.db")
    one.get_completion("walrus")
    two.get_completion("penguin")
    one.delete()
    with closing(sqlite3.connect("both.db")) as database:
        kept = str(database.execute("SELECT text FROM messages").fetchall())
        assert database.execute("SELECT * FROM passages").fetchall() == []
    assert "penguin" in kept and "walrus" not in kept
    two.delete()
    assert not Path("both.db").exists()


def test_a_file_that_is_not_ours_is_left_alone(cast):
    Path("settings.json").write_text('{"theme": "dark"}')
    with closing(sqlite3.connect("theirs.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    for path in map(Path, ("settings.json", "theirs.db")):
        before = path.read_bytes()
        with pytest.raises(ConfigError, match="not a Panelist database"):
            Agency([cast("boss")], settings_path=path)
        assert path.read_bytes() == before


async def test_two_agencies_on_one_path_never_answer_a_task_twice(cast):
    agencies = [Agency([cast("boss")], settings_path="state.db") for _ in range(2)]
    await asyncio.gather(*(agency.aget_completion("Hello") for agency in agencies * 3))
    assert len(cast.order) == 6


def test_kept_requests_are_deleted_when_their_time_is_over(model, clock):
    settings = {"limits": {"keep_requests_days": 1}}
    agency = Agency([Agent("boss")], settings_path="agency.db", team_settings=settings)
    for _ in range(2):
        agency.get_completion("Hello")
        clock.advance(days=2)
    with closing(sqlite3.connect("agency.db")) as db:
        assert db.execute("SELECT count(*) FROM requests").fetchall() == [(1,)]
