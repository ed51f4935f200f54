"""Shared files reach agents through the prompt or through `search_files`."""

import pytest

from panelist.core.support.errors import ConfigError
from tests.core.tools.scripts import calling


async def test_small_shared_files_are_in_the_prompt_and_large_ones_are_searched(rig, tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    (folder / "style.md").write_text("Write in lower case.")
    (folder / ".env").write_text("HIDDEN=1")
    rows = "".join(f"item{number},{number}\n" for number in range(2000))
    (folder / "stock.csv").write_text(f"name,count\n{rows}")
    await rig.start(shared_files=folder)
    calling(rig, [("search_files", {"query": "item1234"})])
    await rig.ask("@analyst go")
    system = rig.model.requests[0].system
    assert "Shared file style.md:\nWrite in lower case." in system
    assert "stock.csv" in system and "item1234" not in system and "HIDDEN" not in system
    assert rig.replies[0].startswith("From stock.csv:\nname,count\n")
    assert "item1234,1234" in rig.replies[0]


async def test_a_missing_shared_file_stops_the_start(rig, tmp_path):
    with pytest.raises(ConfigError, match=r"shared_files: .*no such file"):
        await rig.start(shared_files=tmp_path / "gone")
