"""Matches the team file's keys, however they are spelt, to the fields of the team's models."""

import re
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from panelist.core.support.errors import nearest
from panelist.core.team import Access, Agent, Defaults, Limits, Manager, McpServer, Team
from panelist.core.team.named_teams import NamedTeam
from panelist.core.team.schedules import ScheduleTable
from panelist.core.team.triggers import Trigger
from panelist.core.team.web import Web

TABLES: dict[str, type[BaseModel]] = {
    "defaults": Defaults,
    "agents": Agent,
    "manager": Manager,
    "mcp": McpServer,
    "access": Access,
    "limits": Limits,
    "teams": NamedTeam,
    "schedules": ScheduleTable,
    "triggers": Trigger,
    "web": Web,
}
LISTED_TABLES = ("agents", "schedules", "triggers")
"""These are written as [[table]], once for each item."""
_NAMED_TABLES = ("mcp", "teams")
"""These are written as [table.NAME]."""
# The names that other tools use for our keys.
_SYNONYMS = {
    "systemprompt": "prompt",
    "instructions": "prompt",
    "baseurl": "api_base",
    "mode": "speaker",
    "speakerfunction": "speaker",
    "cron": "when",
    "tz": "timezone",
    "pattern": "match",
}


def header(table: str) -> str:
    if table in LISTED_TABLES:
        return f"[[{table}]]"
    return f"[{table}.NAME]" if table in _NAMED_TABLES else f"[{table}]"


def keys_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """Return the model's fields, by the keys that the team file has for them."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def item_label(table: str, index: int, item: Any) -> str:
    """Return the words by which an error refers to one agent, schedule or trigger."""
    kind = table.removesuffix("s")
    keys = item if isinstance(item, dict) else {}
    name = next((value for key, value in keys.items() if _normalised(key) == "name"), None)
    return f"{kind} {name}" if name and isinstance(name, str) else f"{kind} number {index + 1}"


def exact_keys(document: dict[str, Any]) -> dict[str, Any]:
    """Return the document with each key spelt as its field. An unknown key raises `ValueError`."""
    team = _matched(document, Team, "")
    for table, model in TABLES.items():
        value = team.get(table)
        if table in LISTED_TABLES and value is not None:
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                raise ValueError(
                    f"{table}: start each {table.removesuffix('s')} with [[{table}]], in double "
                    'brackets, and give its name = "..." below'
                )
            team[table] = [
                _matched(item, model, f"{item_label(table, index, item)}: ")
                for index, item in enumerate(value)
            ]
        elif table in _NAMED_TABLES and isinstance(value, dict):
            team[table] = {
                name: _matched(keys, model, f"{table}.{name}.") if isinstance(keys, dict) else keys
                for name, keys in value.items()
            }
        elif isinstance(value, dict):
            team[table] = _matched(value, model, f"{table}.")
    return team


def _normalised(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.casefold())


def _matched(table: dict[str, Any], model: type[BaseModel], place: str) -> dict[str, Any]:
    fields = {_normalised(field): field for field in keys_of(model)}
    if model is Team:
        fields["mcpservers"] = "mcp"  # This is what the servers' own instructions call it.
    matched: dict[str, Any] = {}
    for key, value in table.items():
        field = fields.get(_normalised(key))
        if field is None:
            raise ValueError(f"{place}{key}: no such key. {_hint(key, model)}")
        if field in matched:
            raise ValueError(f"{place}{field}: given twice, in two spellings; remove one")
        kind = keys_of(model)[field].annotation
        if isinstance(value, bool) and {int, float} & {kind, *get_args(kind)}:
            # pydantic would read `total_dollars = false` as 0.
            raise ValueError(f"{place}{field}: give a number, not true or false")
        matched[field] = value
    return matched


def _hint(key: str, model: type[BaseModel]) -> str:
    plain = _normalised(key)
    if plain.endswith(("apikey", "token", "secret")) and not nearest(key, keys_of(model), 0.85):
        if model is Trigger:
            return "The secret goes in .env; secret_env names its variable"
        return "Keys and tokens go in .env; api_key_env names a model's variable"
    if _SYNONYMS.get(plain) in keys_of(model):
        return f"Did you mean {_SYNONYMS[plain]}?"
    if plain in map(_normalised, Team.model_fields):
        return "It belongs at the top of the file, above the first [table]"
    for name, other in TABLES.items():
        if plain in map(_normalised, keys_of(other)):
            return f"It belongs under {header(name)}"
    if match := nearest(key, keys_of(model), cutoff=0.6):
        return f"Did you mean {match}?"
    return f"Use one of {', '.join(keys_of(model))}"
