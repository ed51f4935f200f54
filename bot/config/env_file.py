"""Reads `.env` into the environment, where litellm and the core look for their variables."""

import logging
import os
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from panelist.bot.config.text_file import DOUBLE_CURLY, SINGLE_CURLY, plain_spaces, read_text
from panelist.core.support.errors import ConfigError

ENV_FILE = Path(".env")
_QUOTES = "\"'`" + DOUBLE_CURLY + SINGLE_CURLY

_log = logging.getLogger(__name__)


def unquoted(value: str) -> str:
    """Strip the spaces and quotes around a value. `docker --env-file` leaves them on."""
    value = plain_spaces(value).strip()
    if len(value) > 1 and value[0] in _QUOTES and value[-1] in _QUOTES:
        return value[1:-1].strip()
    return value


def read_env_file(path: Path) -> dict[str, str]:
    """Return the variables that have a value, with their names in capitals."""
    text = plain_spaces(read_text(path))
    seen: dict[str, tuple[int, str]] = {}
    filled = []
    for binding in parse_stream(StringIO(text)):
        source = binding.original.string
        leading_space = source.removesuffix(source.lstrip())
        line = binding.original.line + leading_space.count("\n")
        # The line is never shown: it may be a token that was pasted without its name.
        if binding.error or (binding.key and binding.value is None):
            raise ConfigError(
                f"{path}, line {line}: write it as NAME=value, with any quote closed, "
                "or start it with # to make it a comment"
            )
        if binding.key and binding.value:
            name = _name(binding.key)
            earlier, value = seen.get(name, (0, binding.value))
            if value != binding.value:
                _log.warning("%s: %s on line %d overrides line %d", path, name, line, earlier)
            seen[name] = line, binding.value
            filled.append(source)
    # The second pass expands ${NAME}. It gets only the lines with a value, so that a blank line
    # left from the example file cannot override one that the owner filled in.
    values = dotenv_values(stream=StringIO("\n".join(filled)))
    return {_name(key): unquoted(value) for key, value in values.items() if value}


def export(values: dict[str, str]) -> set[str]:
    """Set the variables that are unset or empty, and return their names."""
    missing = {name for name in values if not os.environ.get(name)}
    for name in missing:
        # The text goes through bytes, because a service's locale may be ASCII.
        os.environ[os.fsdecode(name.encode())] = os.fsdecode(values[name].encode())
    return missing


def _name(key: str) -> str:
    return key.upper().replace("-", "_")
