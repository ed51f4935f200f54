"""What the gateway and the command line know about a platform before its adapter is loaded.

Each platform has a `descriptor.py` with a subclass of `Platform`. Even `panelist --help` imports
those modules, so they must not import the platform's SDK, or anything else that is slow to load.
"""

import re
from abc import ABC, abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from panelist.core.adapter import Adapter

Values = Mapping[str, Any]
"""The parsed value of each of a platform's tokens and options, by its variable's name."""


@dataclass(frozen=True, slots=True)
class Token:
    """A secret that the owner copies from the platform. Setting any token turns the platform on."""

    variable: str
    found_at: str
    """Where the platform's site shows it."""
    other_names: tuple[str, ...] = ()
    """Names that other programs use for this variable. They get a "Did you mean" error."""
    looks_right: Callable[[str], bool] = bool
    """Whether text has this token's usual form. `init` saves no other, but `.env` may hold any."""


@dataclass(frozen=True, slots=True)
class Option:
    """A platform's setting that is not a secret."""

    variable: str
    default: Any
    parse: Callable[[str], Any]
    """Turns the variable's text into its value, or raises `ValueError` with the fix."""


@dataclass(frozen=True, slots=True)
class EventRoute:
    """Where a platform sends its events over HTTP. The adapter's `handle(request)` answers them."""

    path: str
    default_port: int


class Platform(ABC):
    name: str
    """The same as its adapter's `platform`."""
    tokens: tuple[Token, ...]
    options: tuple[Option, ...] = ()
    usual_tokens: str
    """The variables that most installations set, as a phrase for an error message."""

    @abstractmethod
    def adapter_factory(self, values: Values) -> "Callable[[], Adapter]":
        """Import the SDK, and return a function that makes a new adapter on each call.

        Raise `ConfigError` if the tokens that are set are not enough to connect.
        """

    def event_route(self, values: Values) -> EventRoute | None:
        """Return the route that the gateway must serve, or None if the adapter connects out."""
        return None

    def check_token(self, variable: str, token: str) -> None:
        """Raise `ValueError` if `token` is this platform's, but does not belong in `variable`.

        This is called for the tokens of every platform, since people swap them.
        """

    def add_init_options(self, parser: ArgumentParser) -> None:
        """Add this platform's options to `panelist init`."""

    def check_init_options(self, args: Namespace) -> None:
        """Raise `ConfigError` if one of those options is wrong."""

    @abstractmethod
    def guide_setup(self, args: Namespace, ask_for_token: Callable[[str], str]) -> None:
        """Print the steps of `panelist init`, and call `ask_for_token` with each variable needed.

        `ask_for_token` returns the token, or "" if the owner will add it later.
        """


def parse_api_url(url: str) -> str:
    """Return the address without a final slash."""
    if not re.fullmatch(r"https?://[^\s/]\S*", url):
        raise ValueError("give an address that starts with https:// or http://")
    return url.rstrip("/")
