"""Imported once by the fork server, so that no forked gateway pays for these imports."""

import asyncio
import gc
import importlib
from contextlib import suppress

from panelist.core.models import library

for name in ("bot.cli", "bot.commands", "bot.gateway"):
    importlib.import_module(f"panelist.{name}")
for platform in ("slack", "discord"):
    importlib.import_module(f"panelist.adapters.{platform}.adapter")
asyncio.run(library.load())
# What litellm imports at its first call. A name that a later release drops only costs time.
for name in (
    "litellm.litellm_core_utils.default_encoding",
    "litellm.litellm_core_utils.logging_callback_manager",
    "litellm.proxy.openai_files_endpoints",
    "litellm.proxy._types",
    "litellm._service_logger",
    "litellm.caching.llm_caching_handler",
    "anyio._backends._asyncio",
):
    with suppress(ImportError):
        importlib.import_module(name)
gc.freeze()
