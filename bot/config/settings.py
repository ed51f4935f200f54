"""What belongs to one installation, not to its team: tokens, the database, the listener."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from panelist.bot.config.env_file import ENV_FILE, export, read_env_file, unquoted
from panelist.bot.config.wording import complaint
from panelist.core.support.errors import ConfigError, did_you_mean, nearest
from panelist.core.support.secrets import protect_environment
from panelist.core.team.policy import AnyCase

PREFIX = "PANELIST_"
SLACK_HTTP_PORT = 3000
_OTHER_NAMES = {
    "DISCORD_BOT_TOKEN": "DISCORD_TOKEN",
    "SLACK_TOKEN": "SLACK_BOT_TOKEN",
    "SLACK_APP_LEVEL_TOKEN": "SLACK_APP_TOKEN",
}
_SLACK_TOKENS = {"xoxb-": "SLACK_BOT_TOKEN", "xapp-": "SLACK_APP_TOKEN"}


class Shards(NamedTuple):
    ids: list[int]
    total: int


def _token(name: str) -> Any:
    return Field(default="", validation_alias=name, repr=False)


class Settings(BaseSettings):
    """Each field is a variable of the environment. Use `load_settings`, which reads `.env` too."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    slack_bot_token: str = _token("SLACK_BOT_TOKEN")
    slack_app_token: str = _token("SLACK_APP_TOKEN")
    slack_signing_secret: str = _token("SLACK_SIGNING_SECRET")
    discord_token: str = _token("DISCORD_TOKEN")
    config: Path | None = None
    database: str = Field(default="panelist.db", repr=False)
    model: str = ""
    cache: Path | None = None
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    slack_api_url: str = "https://slack.com/api/"
    discord_api_url: str = "https://discord.com/api/v10"
    discord_shards: Annotated[Shards | None, NoDecode] = None
    role: Annotated[Literal["all", "ingress", "worker"], AnyCase] = "all"
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"] | None, AnyCase] = None

    @property
    def uses_slack(self) -> bool:
        return bool(self.slack_bot_token or self.slack_app_token or self.slack_signing_secret)

    @property
    def uses_slack_http(self) -> bool:
        return bool(self.slack_signing_secret and not self.slack_app_token)

    @property
    def has_platform(self) -> bool:
        return self.uses_slack or bool(self.discord_token)

    @property
    def uses_postgres(self) -> bool:
        return self.database.startswith("postgresql://")

    @field_validator("slack_bot_token", "slack_app_token", "slack_signing_secret", "discord_token")
    @classmethod
    def _right_kind(cls, token: str, info: Any) -> str:
        name = info.field_name.upper()
        token = token.removeprefix("Bot ")
        if not re.fullmatch(r"[!-~]*", token):
            raise ValueError("holds a space or a character that no token has; copy it again")
        if (home := _SLACK_TOKENS.get(token[:5], name)) != name:
            raise ValueError(f"holds an {token[:5]} token, which belongs in {home}; swap them")
        if token.startswith("xoxp-"):
            raise ValueError(
                "holds a Slack user token; use the Bot User OAuth Token (xoxb-) "
                "from OAuth & Permissions, in SLACK_BOT_TOKEN"
            )
        return token

    @field_validator("database")
    @classmethod
    def _path_or_postgres(cls, database: str) -> str:
        scheme, is_url, rest = database.partition("://")
        if not is_url:
            return os.path.expanduser(database)
        if scheme.lower().partition("+")[0] in ("postgres", "postgresql"):
            return f"postgresql://{rest}"
        raise ValueError("give a SQLite file's plain path, or a postgresql:// URL")

    @field_validator("slack_api_url", "discord_api_url")
    @classmethod
    def _address(cls, url: str, info: Any) -> str:
        if not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise ValueError("give an address that starts with https:// or http://")
        # slack_sdk appends a method's name, and discord.py a path with its slash.
        return url.rstrip("/") + ("/" if info.field_name == "slack_api_url" else "")

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        if str(port).startswith("tcp://"):
            raise ValueError(
                "Kubernetes set it to a Service's address; set it to a number, "
                "or set enableServiceLinks: false"
            )
        return port

    @field_validator("discord_shards", mode="before")
    @classmethod
    def _shards(cls, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if found := re.fullmatch(r"(\d+(?:,\d+)*)/(\d+)", "".join(text.split())):
            shards = Shards(sorted({int(id_) for id_ in found[1].split(",")}), int(found[2]))
            if shards.ids[-1] < shards.total:
                return shards
        raise ValueError("give this process's shards, from 0, and the total, like 0,1/4")


def variable(field: str) -> str:
    """The name in the environment of a field of `Settings`."""
    return str(Settings.model_fields[field].validation_alias or PREFIX + field.upper())


VARIABLES = tuple(variable(field) for field in Settings.model_fields)


def load_settings() -> Settings:
    """The settings, from the environment and then `.env` in the working directory."""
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
        raise ConfigError(f"{source}: {name}: {complaint(first)}") from None


def _refuse_misspelt(in_file: Collection[str]) -> None:
    """`.env` may be shared with other programs, and the environment surely is. A name is refused
    if it is ours by its prefix in the file, or close to one of ours that is unset."""
    for name in sorted({*os.environ, *in_file}.difference(VARIABLES)):
        source = ENV_FILE if name in in_file else "environment"
        meant = _meant(name)
        if meant and not os.environ.get(meant) and (name in in_file or name.startswith(PREFIX)):
            raise ConfigError(f"{source}: {name} is not a setting. Did you mean {meant}?")
        if name in in_file and name.startswith(PREFIX):
            hint = did_you_mean(name, [meant or ""]) or f" Use one of {', '.join(VARIABLES)}"
            raise ConfigError(f"{source}: {name} is not a setting.{hint}")


def _meant(name: str) -> str | None:
    if not name.startswith(PREFIX):
        return _OTHER_NAMES.get(name) or nearest(name, VARIABLES, cutoff=0.9)
    # The shared prefix would make any two names look alike.
    endings = {known.removeprefix(PREFIX): known for known in VARIABLES}
    endings |= {"DB": variable("database"), "DATABASE_URL": variable("database")}
    return endings.get(nearest(name.removeprefix(PREFIX), endings, cutoff=0.75) or "")
