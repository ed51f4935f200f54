import logging
import os
import sys

import pytest

from panelist.bot.gateway.logs import Formatter


@pytest.fixture(autouse=True)
def folder(clean_environment, tmp_path, monkeypatch):
    """An empty working directory. What `.env` exports and the team file imports is undone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = dict(os.environ)
    yield tmp_path
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def logging_restored():
    root = logging.getLogger()
    level = root.level
    yield
    root.handlers = [each for each in root.handlers if not isinstance(each.formatter, Formatter)]
    root.setLevel(level)
    logging.getLogger("panelist").setLevel(logging.NOTSET)
    logging.captureWarnings(False)
