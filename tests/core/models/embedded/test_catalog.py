import subprocess
import sys
from pathlib import Path

import pytest

from panelist.core.models.embedded import EmbeddedModel, describe, is_embedded
from panelist.core.models.embedded.catalog import cache_folder, resolve
from panelist.core.support.errors import ConfigError


def test_only_local_names_are_embedded():
    names = ["local", "Local", "local/typo", "localai/x", "openai/local", ""]
    assert [name for name in names if is_embedded(name)] == ["local", "Local", "local/typo"]


def test_descriptions():
    assert describe("local") == "SmolLM2-1.7B on this machine"
    assert describe("local/SmolLM2-360M") == "SmolLM2-360M on this machine"


def test_a_file_may_be_named_in_any_usual_way(tmp_path, monkeypatch):
    file = tmp_path / "My Model.gguf"
    file.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (f"local/{file}", f"local{file}", "local/My Model.gguf", "local/~/My Model.gguf"):
        assert resolve(name) == file
        assert describe(name) == "My Model.gguf on this machine"


@pytest.mark.parametrize(
    "name", ["local/smollm2-7b", "local/", "local/absent.gguf", "local/hf/a/b/../../c.gguf"]
)
@pytest.mark.parametrize("use", [describe, EmbeddedModel])
def test_a_wrong_name_lists_the_choices(use, name):
    with pytest.raises(ConfigError, match=r"local/smollm2-135m or local/PATH\.gguf"):
        use(name)


def test_cache_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/alice")
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert cache_folder() == Path("/home/alice/.cache/panelist")
    monkeypatch.setenv("XDG_CACHE_HOME", "/cache")
    assert cache_folder() == Path("/cache/panelist")
    monkeypatch.setenv("PANELIST_CACHE", "~/models")
    assert cache_folder() == Path("/home/alice/models")


@pytest.mark.slow
def test_the_parent_loads_no_heavy_library():
    modules = "panelist.core.models.embedded, panelist.core.files.documents"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "panelist.core.models.embedded.process" in loaded
    assert not loaded & {"xllamacpp", "numpy", "gguf", "huggingface_hub", "PIL", "pypdf"}
