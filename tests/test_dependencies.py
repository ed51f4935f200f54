"""pyproject.toml declares every library that the source imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE_FOLDERS = ("core", "adapters", "bot")
pytestmark = pytest.mark.slow


def normalised(requirement):
    name = re.match(r"[\w.-]+", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    optional = [item for extra in project["optional-dependencies"].values() for item in extra]
    names = {normalised(requirement) for requirement in project["dependencies"] + optional}
    # The requirement psycopg[pool] installs this distribution.
    return names | {"psycopg-pool"}


def imported_by(source):
    """Yield the top-level name of each import, including `import_module("name")`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (alias.name.partition(".")[0] for alias in names)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(module)), *_],
            ):
                yield module.partition(".")[0]


@pytest.fixture(scope="module")
def libraries():
    """Map each third-party module that the source imports to the distributions that provide it."""
    paths = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    modules = {name for path in paths for name in imported_by(path.read_text(encoding="utf-8"))}
    providers = packages_distributions()
    return {
        module: {normalised(name) for name in providers.get(module, [module])}
        for module in modules - sys.stdlib_module_names - {"panelist"}
    }


def test_every_imported_library_is_declared(libraries):
    names = declared()
    assert "aiohttp" in libraries
    assert [module for module, providers in libraries.items() if not providers & names] == []


def test_every_form_of_import_is_found():
    source = (
        "import a.b, c\ndef later():\n    from d.e import f\n    importlib.import_module('g.h')"
    )
    assert sorted(imported_by(source)) == ["a", "c", "d", "g"]
