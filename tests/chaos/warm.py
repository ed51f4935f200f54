"""Imported once by the fork server, so that no forked gateway pays for these imports."""

import gc
import importlib

for name in ("bot.cli", "bot.cli.running", "bot.gateway.run"):
    importlib.import_module(f"panelist.{name}")
for platform in ("slack", "discord"):
    importlib.import_module(f"panelist.adapters.{platform}.adapter")
gc.freeze()
