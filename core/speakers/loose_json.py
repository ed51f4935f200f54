"""Finds the JSON objects in a model's answer, which may be fenced, chatty or broken."""

from typing import Any

import json_repair

_LONGEST = 20_000


def json_objects(answer: str) -> list[dict[str, Any]]:
    try:
        found = json_repair.loads(answer[:_LONGEST])
    except (ValueError, RecursionError):
        return []
    return [
        item for item in (found if isinstance(found, list) else [found]) if isinstance(item, dict)
    ]
