"""The settings of an installation, as opposed to its team: tokens, database, listener and logs."""

import os
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, create_model, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from panelist.adapters.common.descriptor import Platform, Values
from panelist.bot.config.env_file import ENV_FILE, export, read_env_file, unquoted
from panelist.bot.config.platforms import PLATFORMS, TOKENS
from panelist.bot.config.validation_messages import describe_validation_error
from panelist.core.support.errors import ConfigError, did_you_mean, nearest
from panelist.core.support.secrets import protect_environment
from panelist.core.team import AnyCase

PREFIX = "PANELIST_"
_OTHER_NAMES = {other: token.variable for token in TOKENS.values() for other in token.other_names}


def _field_name(variable: str) -> str:
    return variable.removeprefix(PREFIX).lower()


def parse_token(variable: str, token: str) -> str:
    """Return the token as it is to be used, or raise `ValueError` if it cannot be right."""
    token = token.removeprefix("Bot ")  # It comes along when copied from an HTTP header.
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("holds a space or a character that no token has; copy it again")
    for platform in PLATFORMS:
        platform.check_token(variable, token)
    return token


def _platform_fields() -> dict[str, Any]:
    """Return a pydantic field for each token and option that the platforms declare."""
    fields: dict[str, Any] = {}
    for name in TOKENS:
        token_type = Annotated[str, AfterValidator(partial(parse_token, name))]
        fields[_field_name(name)] = token_type, Field("", validation_alias=name, repr=False)
    for platform in PLATFORMS:
        for option in platform.options:
            option_type = Annotated[str, AfterValidator(option.parse)]
            field = Field(option.default, validation_alias=option.variable, validate_default=False)
            fields[_field_name(option.variable)] = option_type, field
    return fields


_PlatformSettings: Any = create_model(
    "PlatformSettings", __base__=BaseSettings, **_platform_fields()
)


class Settings(_PlatformSettings):  # type: ignore[misc]
    """Has a field for each environment variable. `load_settings` fills it from `.env` too."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    config: Path | None = None
    database: str = Field(default="panelist.db", repr=False)
    model: str = ""
    cache: Path | None = None
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    role: Annotated[Literal["all", "ingress", "worker"], AnyCase] = "all"
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"] | None, AnyCase] = None

    @property
    def platforms(self) -> list[Platform]:
        """The platforms that have a token."""
        return [
            platform
            for platform in PLATFORMS
            if any(self.values_of(platform)[token.variable] for token in platform.tokens)
        ]

    @property
    def listening_port(self) -> int | None:
        """The port of the gateway's HTTP listener, or None if it needs no listener."""
        if self.port is not None or self.role == "worker":
            return self.port
        for platform in self.platforms:
            if route := platform.event_route(self.values_of(platform)):
                return route.default_port
        return None

    @property
    def uses_postgres(self) -> bool:
        return self.database.startswith("postgresql://")

    def values_of(self, platform: Platform) -> Values:
        names = [token.variable for token in platform.tokens]
        names += [option.variable for option in platform.options]
        return {name: getattr(self, _field_name(name)) for name in names}

    @field_validator("database")
    @classmethod
    def _path_or_postgres(cls, database: str) -> str:
        scheme, is_url, rest = database.partition("://")
        if not is_url:
            return os.path.expanduser(database)
        if scheme.lower().partition("+")[0] in ("postgres", "postgresql"):
            return f"postgresql://{rest}"
        raise ValueError("give a SQLite file's plain path, or a postgresql:// URL")

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        if str(port).startswith("tcp://"):
            raise ValueError(
                "Kubernetes set it to a Service's address; set it to a number, "
                "or set enableServiceLinks: false"
            )
        return port


def variable(field: str) -> str:
    """Return the name of the environment variable behind a field of `Settings`."""
    return str(Settings.model_fields[field].validation_alias or PREFIX + field.upper())


VARIABLES = tuple(variable(field) for field in Settings.model_fields)


def load_settings() -> Settings:
    """Read the environment, and `.env` in the working directory. The environment wins."""
    in_file = read_env_file(ENV_FILE) if ENV_FILE.is_file() else {}
    from_file = export(in_file)
    for name in VARIABLES:
        if name in os.environ:
            os.environ[name] = unquoted(os.environ[name])
    protect_environment()
    _refuse_misspelt(in_file)
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        field = str(first["loc"][0])
        name = field if field in VARIABLES else variable(field)
        source = ENV_FILE if name in from_file else "environment"
        raise ConfigError(f"{source}: {name}: {describe_validation_error(first)}") from None


def _refuse_misspelt(in_file: Collection[str]) -> None:
    """Raise `ConfigError` for a variable that was meant for Panelist but is not a setting.

    Other programs share the environment, and may share `.env`. So a name is refused only if it is
    close to one of ours that is unset, or if it is in the file and has our prefix.
    """
    for name in sorted({*os.environ, *in_file}.difference(VARIABLES)):
        source = ENV_FILE if name in in_file else "environment"
        meant = _intended_variable(name)
        if meant and not os.environ.get(meant) and (name in in_file or name.startswith(PREFIX)):
            raise ConfigError(f"{source}: {name} is not a setting. Did you mean {meant}?")
        if name in in_file and name.startswith(PREFIX):
            hint = did_you_mean(name, [meant or ""]) or f" Use one of {', '.join(VARIABLES)}"
            raise ConfigError(f"{source}: {name} is not a setting.{hint}")


def _intended_variable(name: str) -> str | None:
    if not name.startswith(PREFIX):
        return _OTHER_NAMES.get(name) or nearest(name, VARIABLES, cutoff=0.9)
    # The shared prefix would make any two names look alike.
    endings = {known.removeprefix(PREFIX): known for known in VARIABLES}
    endings |= {"DB": variable("database"), "DATABASE_URL": variable("database")}
    return endings.get(nearest(name.removeprefix(PREFIX), endings, cutoff=0.75) or "")
