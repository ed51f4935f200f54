import os
import sys

import pytest


@pytest.fixture(autouse=True)
def folder(clean_environment, tmp_path, monkeypatch):
    """An empty working directory. What `.env` exports and the team file imports is undone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = dict(os.environ)
    yield tmp_path
    os.environ.clear()
    os.environ.update(before)
