import pytest

from panelist.core.files.shared import FileLibrary, read_team_files
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team


@pytest.fixture
async def library(store):
    library = FileLibrary(store)
    yield library
    await library.close()


async def load(library, *paths, own=()):
    agents = [{"name": "lawyer", "files": own}, {"name": "writer"}]
    await library.use(await read_team_files(Team(agents=agents, shared_files=paths)))
    return library.current


async def test_a_folder_gives_its_readable_files_that_are_not_hidden(library, tmp_path, caplog):
    folder = tmp_path / "handbook"
    for name in ("hr/leave.md", ".git/notes.txt", ".draft.md", "old.zip"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("Thirty days.")
    shared = await load(library, folder)
    assert shared.small == {"hr/leave.md": "Thirty days."}
    assert "old.zip is left out" in caplog.text


async def test_a_named_file_that_is_missing_is_an_error(library, tmp_path):
    with pytest.raises(ConfigError, match=r"files of lawyer: .*leave\.md: there is no such file"):
        await load(library, own=[tmp_path / "leave.md"])


async def test_a_passage_of_a_large_table_comes_with_its_header(library, store, tmp_path):
    table = tmp_path / "stock.csv"
    table.write_text("Stock list\nitem,count\n" + "bolt,1\n" * 1000 + "gasket,7\n")
    shared = await load(library, table)
    found = await shared.search(store, "gasket", 1)
    assert shared.large == ["stock.csv"]
    assert found.startswith("From stock.csv:\nitem,count\nbolt,1\n")
    assert found.endswith("gasket,7")


async def test_an_agents_own_files_reach_no_other(library, store, tmp_path):
    (tmp_path / "terms.csv").write_text("clause\npenalty\n")
    (tmp_path / "faq.md").write_text("No penalty is public.")
    shared = await load(library, tmp_path / "faq.md", own=[tmp_path / "terms.csv"])
    lawyer, writer = shared.for_agent("lawyer"), shared.for_agent("writer")
    assert (list(lawyer.small), list(lawyer.tables)) == (["faq.md", "terms.csv"], ["terms.csv"])
    assert (list(writer.small), writer.tables) == (["faq.md"], {})
    assert "terms.csv" in await lawyer.search(store, "penalty", 5)
    assert "terms.csv" not in await writer.search(store, "penalty", 5)


async def test_own_files_inside_a_shared_folder_stay_private_unless_listed(library, tmp_path):
    folder = tmp_path / "docs"
    (folder / "legal").mkdir(parents=True)
    for name in ("faq.md", "legal/terms.md", "legal/notice.md"):
        (folder / name).write_text("Text.")
    shared = await load(library, folder, folder / "legal/notice.md", own=[folder / "legal"])
    assert list(shared.for_agent("writer").small) == ["faq.md", "legal/notice.md"]
    assert shared.for_agent("lawyer").own == {"terms.md"}


@pytest.mark.slow
async def test_large_files_are_indexed_in_the_background_and_resume(library, store, tmp_path):
    file = tmp_path / "log.txt"
    file.write_text("first stale\n" + "some filler words\n" * 15_000 + "stale\n")
    await (await load(library, file)).indexed.wait()
    file.write_text("first fresh\n" + "some filler words\n" * 15_000 + "last\n")
    assert not (await load(library, file)).indexed.is_set()
    await library.close()
    shared = await load(library, file)
    await shared.indexed.wait()
    assert "first fresh" in await shared.search(store, "fresh", 1)
    assert (await shared.search(store, "last", 1)).endswith("last")
    assert await shared.search(store, "stale", 1) == ""
