"""Rewrites pydantic's errors for someone who edits a settings file."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_FIXES = {
    "missing": "is missing; add it",
    "string_type": "give text in double quotes",
    "path_type": "give a path in double quotes",
    "int": "give a whole number, in digits alone",
    "float": "give a number, in digits with . for the decimal point",
    "finite_number": "give a finite number",
    "bool": "give true or false",
    "model_type": "make it a table: its name in [brackets] on a line, and its keys below",
    "dict_type": "make it a table: its name in [brackets] on a line, and its keys below",
    "callable_type": 'give "module:function", naming a function',
    "greater_than": "give a number above {gt:g}",
    "greater_than_equal": "give {ge:g} or more",
    "less_than_equal": "give {le:g} or less",
    "too_short": "is empty; list at least one",
    "string_too_long": "use at most {max_length} characters",
    "literal_error": "use {expected}",
    "value_error": "{error}",
}


def describe_validation_error(error: "ErrorDetails") -> str:
    """Return the cause and the fix. The value is left out, because it may be a secret."""
    kind, context = error["type"], error.get("ctx", {})
    if kind == "string_pattern_mismatch":
        if error["loc"][-1] == "name":
            return "use up to 64 letters, digits, - and _"
        if error["loc"][-1] == "task":
            return "is empty; say what the agents should do"
        if "http" in context["pattern"]:
            return "give an address that starts with https:// or http://"
        return "give the name of a variable, like MY_API_KEY, and put the key itself in .env"
    if "price" in error["loc"] and kind in ("model_type", "missing", "extra_forbidden"):
        return "write it as price = { input = 0.5, output = 2.0 }, in dollars for a million tokens"
    if error["loc"][:1] == ("teams",) and kind in ("model_type", "dict_type"):
        return 'start each team with [teams.NAME], and give its agents = ["..."] below'
    fix = _FIXES.get(kind) or _FIXES.get(kind.partition("_")[0])
    return fix.format(**context) if fix else error["msg"]
