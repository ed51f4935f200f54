"""Imported once by the fork server, so that no forked gateway pays for these imports."""

import asyncio
import gc
import importlib

from panelist.core.models import library

for name in ("bot.cli", "bot.cli.running", "bot.gateway.run"):
    importlib.import_module(f"panelist.{name}")
for platform in ("slack", "discord"):
    importlib.import_module(f"panelist.adapters.{platform}.adapter")
asyncio.run(library.load())
gc.freeze()
