"""Reads windows, prices and abilities from litellm's table of models, without importing litellm."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from panelist.core.models.internals import TABLE_FILE
from panelist.core.models.types import UNKNOWN_WINDOW, Traits, Usage

Row = dict[str, Any]
"""What the table says of one model, under litellm's keys."""

_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def find_row(model: str) -> Row | None:
    """Return the row of a model, named as `provider/model` or, for OpenAI, by itself."""
    provider, _, rest = model.partition("/")
    if row := _read_row(model):
        return row
    if provider == "openrouter":
        return _row_at_maker(rest)
    row = _read_row(rest) if rest else None
    return row if row and row["litellm_provider"].startswith(provider) else None


def _row_at_maker(model: str) -> Row | None:
    """The table has few of OpenRouter's rows, but most of its models under their makers' names."""
    name, _, variant = model.partition(":")
    name = re.sub(r"^google/", "gemini/", name)
    name = re.sub(r"^mistralai/", "mistral/", name).replace("x-ai/", "xai/")
    # OpenRouter writes claude-haiku-5.5 where Anthropic writes claude-haiku-5-5.
    row = find_row(name) or find_row(name.replace(".", "-"))
    if row and variant == "free":
        return {key: value for key, value in row.items() if "cost" not in key}
    return row


@cache
def _read_row(key: str) -> Row | None:
    # Only the one row is parsed. The whole table would take some 20 MB for good.
    spec = find_spec("litellm")
    assert spec and spec.origin
    text = Path(spec.origin).with_name(TABLE_FILE).read_text(encoding="utf-8")
    for found in re.finditer(rf"{re.escape(json.dumps(key))}\s*:\s*(?={{)", text):
        row: Row = json.JSONDecoder().raw_decode(text, found.end())[0]
        if "alias_of" in row:
            return _read_row(row["alias_of"])
        if "litellm_provider" in row:
            return row
    return None


def traits_from(row: Row | None, model: str, provider: str) -> Traits:
    """Return what the row says of the model, or our assumptions if there is no row."""
    markers = "claude" in model and provider in ("anthropic", "bedrock", "vertex_ai", "openrouter")
    if row is None:
        return Traits(provider, cache_markers=markers)
    window = row.get("max_input_tokens") or UNKNOWN_WINDOW
    prices = (row.get("input_cost_per_token") or 0, row.get("output_cost_per_token") or 0)
    return Traits(
        provider=provider,
        window=window,
        max_tokens=min(4096, window // 4, row.get("max_output_tokens") or 2048),
        longest_reply=row.get("max_output_tokens"),
        vision=bool(row.get("supports_vision")),
        tools=row.get("supports_function_calling") is not False,
        schemas=bool(row.get("supports_response_schema")),
        thinks=_thinks_unasked(row, model),
        cache_markers=markers,
        prices=prices if any(prices) else None,
        guessed=False,
    )


def _thinks_unasked(row: Row, model: str) -> bool:
    if "claude" in model:
        return bool(row.get("thinking_on_by_default") or row.get("thinking_always_on"))
    return bool(row.get("supports_reasoning")) and row.get("default_reasoning_effort") != "none"


def price_from(row: Row, usage: Usage) -> float:
    """Return the dollars for a call, with cached tokens and long prompts at their own rates."""
    # litellm fills a row with every tier that it knows, and gives the unused ones no rate.
    matches = (_TIER.fullmatch(key) for key, value in row.items() if value)
    tiers = [(int(found[2]) * 1000, found[1]) for found in matches if found]
    passed = [(start, suffix) for start, suffix in tiers if usage.prompt_tokens > start]
    _, suffix = max(passed, default=(0, ""))

    def rate(key: str, otherwise: float = 0) -> float:
        return float(row.get(key + suffix) or row.get(key) or otherwise)

    prompt_rate = rate("input_cost_per_token")
    uncached = max(0, usage.prompt_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        uncached * prompt_rate
        + usage.cache_read_tokens * rate("cache_read_input_token_cost", prompt_rate)
        + usage.cache_write_tokens * rate("cache_creation_input_token_cost", prompt_rate)
        + usage.reply_tokens * rate("output_cost_per_token")
    )
