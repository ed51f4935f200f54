from pathlib import Path

import pytest

from panelist.adapters.common.local import FILES_FOLDER, save_file, slash_command
from panelist.core.adapter import Refused
from panelist.core.chat.posts import OutgoingFile


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, data=b"one"):
    return save_file(OutgoingFile(name, "text/plain", data))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("/panel status", "status"),
        (" /Panel ", "menu"),
        ("/pannel stop", "stop"),
        ("/Help", "help"),
        ("/statsu", "statsu"),
        ("/speakr Random", "speakr Random"),
        ("/nonsense", "nonsense"),
        ("/etc/hosts is empty", None),
        ("/tmp is full", None),
        ("/2 of them agreed", None),
        ("and/or", None),
    ],
)
def test_a_command_or_its_near_miss_is_told_from_a_message(text, line):
    assert slash_command(text) == line


def test_a_file_is_never_overwritten_and_never_saved_twice():
    paths = [save("plan.md"), save("plan.md", b"two"), save("plan.md"), save("plan.md", b"two")]
    assert [path.name for path in paths] == ["plan.md", "plan-2.md"] * 2
    assert [path.read_bytes() for path in paths[:2]] == [b"one", b"two"]


@pytest.mark.parametrize(
    "name", ["../up.txt", "a\\b:c", "..", "", ".env", "-rf", "語" * 300, "a\0\n"]
)
def test_any_name_gives_a_visible_file_inside_the_folder(name):
    path = save(name)
    assert path.resolve().parent == FILES_FOLDER.resolve()
    assert path.name[0] not in ".-"
    assert path.read_bytes() == b"one"


def test_a_folder_that_cannot_be_used_is_named():
    Path("panelist-files").write_text("in the way")
    with pytest.raises(Refused, match=r"plan\.md could not be saved in .*panelist-files"):
        save("plan.md")
