import pytest

from panelist.core.files.shared import load_shared_files
from panelist.core.support.errors import ConfigError


async def test_a_folder_gives_its_readable_files_that_are_not_hidden(store, tmp_path, caplog):
    folder = tmp_path / "handbook"
    for name in ("hr/leave.md", ".git/notes.txt", ".draft.md", "old.zip"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("Thirty days.")
    shared = await load_shared_files(store, [folder])
    assert shared.small == {"hr/leave.md": "Thirty days."}
    assert "old.zip is left out" in caplog.text


async def test_a_named_file_that_is_missing_is_an_error(store, tmp_path):
    with pytest.raises(ConfigError, match=r"leave\.md: there is no such file"):
        await load_shared_files(store, [tmp_path / "leave.md"])


async def test_a_passage_of_a_large_table_comes_with_its_header(store, tmp_path):
    table = tmp_path / "stock.csv"
    table.write_text("item,count\n" + "bolt,1\n" * 1000 + "gasket,7\n")
    shared = await load_shared_files(store, [table])
    found = await shared.search(store, "gasket", 1)
    assert shared.large == ["stock.csv"]
    assert found.startswith("From stock.csv:\nitem,count\nbolt,1\n")
    assert found.endswith("gasket,7")
