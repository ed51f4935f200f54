"""Events that start a task without a mention: the [[triggers]] tables."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from panelist.core.team.fields import ChannelId, Names, Table, TaskText, is_platform_id


class Trigger(Table):
    """A message in a channel, or with `secret_env` a signed webhook, that starts `task`."""

    name: str
    channel: ChannelId
    task: TaskText
    senders: Names = Field(default=(), alias="from")
    """The ids of the bots and people whose messages count."""
    match: str = ""
    """A regular expression that must be found in the event's text."""
    secret_env: str = ""
    """The environment variable that holds the webhook's signing secret."""
    fetch_hosts: Names = ()
    """The hosts whose addresses in an event `web_fetch` may open."""
    tasks_per_minute: int = Field(default=10, ge=1)
    """Events past this rate are gathered into one task."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
            raise ValueError("use up to 64 letters, digits, - and _, since it is part of a URL")
        return name

    @field_validator("senders")
    @classmethod
    def _check_senders(cls, senders: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(is_platform_id, senders)):
            raise ValueError("give each sender's id, such as B0123456789, and not its name")
        return senders

    @field_validator("match")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"this is not a regular expression ({error})") from None
        return pattern

    @field_validator("secret_env")
    @classmethod
    def _check_variable(cls, name: str) -> str:
        if name and (name.startswith("whsec_") or not re.fullmatch(r"[A-Za-z_]\w*", name)):
            raise ValueError("give the name of a variable in .env, and not the secret itself")
        return name

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.secret_env and self.senders:
            raise ValueError("a webhook has no sender; remove `from` or `secret_env`")
        if not (self.secret_env or self.senders or self.match):
            raise ValueError("give `from` or `match` for messages, or `secret_env` for a webhook")
        return self
