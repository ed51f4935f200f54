"""Which parameters OpenAI's models accept, and which requests need its Responses API."""

import re
from typing import Any

from panelist.core.models.table import Row


def adapt(body: dict[str, Any], row: Row, openai_model: bool) -> dict[str, Any]:
    """Return the body without the parameters that the model of this row would refuse."""
    body = dict(body)
    if not row.get("supports_reasoning"):
        body.pop("reasoning_effort", None)
        return body
    if not openai_model:
        return body
    body["max_completion_tokens"] = body.pop("max_tokens")
    if body.get("reasoning_effort") == "none" and not row.get("supports_none_reasoning_effort"):
        least = "minimal" if row.get("supports_minimal_reasoning_effort") else "low"
        body["reasoning_effort"] = least
    if _effort(body, row) != "none":
        body.pop("temperature", None)
        body.pop("top_p", None)
    return body


def needs_responses_api(body: dict[str, Any], row: Row, model: str, at_openai: bool) -> bool:
    """From GPT-5.4 on, chat completions refuse tools together with reasoning."""
    if not body.get("tools") or not row.get("supports_reasoning"):
        return False
    if _effort(body, row) == "none" and row.get("supports_none_reasoning_effort"):
        return False
    if "reasoning_effort" in body:
        return version(model) >= (5, 4)
    # From GPT-5.6 on, a model that is given no effort reasons too.
    return at_openai and version(model) >= (5, 6)


def version(model: str) -> tuple[int, int]:
    """Return the GPT version in a name. The o-series counts as 4, any other name as the newest."""
    name = model.rpartition("/")[2]
    if found := re.match(r"gpt-(\d+)(?:\.(\d+))?", name):
        return int(found[1]), int(found[2] or 0)
    return (4, 0) if re.match(r"o\d", name) else (99, 0)


def _effort(body: dict[str, Any], row: Row) -> str | None:
    return body.get("reasoning_effort") or row.get("default_reasoning_effort")


def is_openai_model(row: Row) -> bool:
    return row.get("litellm_provider") in ("openai", "azure")
