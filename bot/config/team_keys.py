"""Matches the team file's keys, however they are spelt, to the fields of the team's models."""

import re
from typing import Any, get_args

from pydantic import BaseModel

from panelist.core.support.errors import nearest
from panelist.core.team import Access, Agent, Defaults, Limits, Manager, McpServer, Team

TABLES: dict[str, type[BaseModel]] = {
    "defaults": Defaults,
    "agents": Agent,
    "manager": Manager,
    "mcp": McpServer,
    "access": Access,
    "limits": Limits,
}
# The names that other tools use for our keys.
_SYNONYMS = {
    "systemprompt": "prompt",
    "instructions": "prompt",
    "baseurl": "api_base",
    "mode": "speaker",
    "speakerfunction": "speaker",
    "mcpservers": "mcp",
}


def header(table: str) -> str:
    return {"agents": "[[agents]]", "mcp": "[mcp.NAME]"}.get(table, f"[{table}]")


def agent_label(index: int, agent: Any) -> str:
    """Return the words by which an error refers to an agent."""
    keys = agent if isinstance(agent, dict) else {}
    name = next((value for key, value in keys.items() if _normalised(key) == "name"), None)
    return f"agent {name}" if name and isinstance(name, str) else f"agent number {index + 1}"


def exact_keys(document: dict[str, Any]) -> dict[str, Any]:
    """Return the document with each key spelt as its field. An unknown key raises `ValueError`."""
    team = _matched(document, Team, "")
    for name, model in TABLES.items():
        value = team.get(name)
        if name == "agents" and value is not None:
            if not isinstance(value, list) or not all(isinstance(a, dict) for a in value):
                raise ValueError(
                    "agents: start each agent with [[agents]], in double brackets, "
                    'and give its name = "..." below'
                )
            team[name] = [
                _matched(agent, model, f"{agent_label(index, agent)}: ")
                for index, agent in enumerate(value)
            ]
        elif name == "mcp" and isinstance(value, dict):
            team[name] = {
                server: _matched(keys, model, f"mcp.{server}.") if isinstance(keys, dict) else keys
                for server, keys in value.items()
            }
        elif isinstance(value, dict):
            team[name] = _matched(value, model, f"{name}.")
    return team


def _normalised(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.casefold())


def _matched(table: dict[str, Any], model: type[BaseModel], place: str) -> dict[str, Any]:
    fields = {_normalised(field): field for field in model.model_fields}
    matched: dict[str, Any] = {}
    for key, value in table.items():
        field = fields.get(_normalised(key))
        if field is None:
            raise ValueError(f"{place}{key}: no such key. {_hint(key, model)}")
        if field in matched:
            raise ValueError(f"{place}{field}: given twice, in two spellings; remove one")
        kind = model.model_fields[field].annotation
        if isinstance(value, bool) and {int, float} & {kind, *get_args(kind)}:
            # pydantic would read `total_dollars = false` as 0.
            raise ValueError(f"{place}{field}: give a number, not true or false")
        matched[field] = value
    return matched


def _hint(key: str, model: type[BaseModel]) -> str:
    plain = _normalised(key)
    if plain.endswith(("apikey", "token", "secret")) and not nearest(key, model.model_fields, 0.85):
        return "Keys and tokens go in .env; api_key_env names a model's variable"
    if _SYNONYMS.get(plain) in model.model_fields:
        return f"Did you mean {_SYNONYMS[plain]}?"
    if plain in map(_normalised, Team.model_fields):
        return "It belongs at the top of the file, above the first [table]"
    for name, other in TABLES.items():
        if plain in map(_normalised, other.model_fields):
            return f"It belongs under {header(name)}"
    if match := nearest(key, model.model_fields, cutoff=0.6):
        return f"Did you mean {match}?"
    return f"Use one of {', '.join(model.model_fields)}"
