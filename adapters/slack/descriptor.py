"""Slack's variables, its set-up steps and how its adapter is made. This imports no Slack SDK."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from panelist.adapters.common.descriptor import (
    EventRoute,
    Option,
    Platform,
    Token,
    Values,
    parse_api_url,
)
from panelist.adapters.slack.manifest import create_link
from panelist.core.support.errors import ConfigError

if TYPE_CHECKING:
    from panelist.core.adapter import Adapter

_EVENTS = EventRoute("/slack/events", default_port=3000)
_VARIABLE_BY_PREFIX = {"xoxb-": "SLACK_BOT_TOKEN", "xapp-": "SLACK_APP_TOKEN"}


def _parse_api_url(url: str) -> str:
    # slack_sdk appends a method's name, with no slash before it.
    return parse_api_url(url) + "/"


class Slack(Platform):
    name = "slack"
    tokens = (
        Token(
            "SLACK_BOT_TOKEN",
            found_at="OAuth & Permissions > Bot User OAuth Token (xoxb-)",
            other_names=("SLACK_TOKEN",),
            looks_right=lambda token: token.startswith(("xoxb-", "xoxe.xoxb-")),
        ),
        Token(
            "SLACK_APP_TOKEN",
            found_at="Basic Information > App-Level Tokens, with connections:write (xapp-)",
            other_names=("SLACK_APP_LEVEL_TOKEN",),
            looks_right=lambda token: token.startswith("xapp-"),
        ),
        Token(
            "SLACK_SIGNING_SECRET", found_at="Basic Information > App Credentials > Signing Secret"
        ),
    )
    options = (Option("PANELIST_SLACK_API_URL", "https://slack.com/api/", _parse_api_url),)
    usual_tokens = "SLACK_BOT_TOKEN and SLACK_APP_TOKEN"

    def adapter_factory(self, values: Values) -> "Callable[[], Adapter]":
        _require_two_tokens(values)

        from panelist.adapters.slack.adapter import SlackAdapter

        return partial(
            SlackAdapter,
            values["SLACK_BOT_TOKEN"],
            app_token=values["SLACK_APP_TOKEN"] or None,
            signing_secret=values["SLACK_SIGNING_SECRET"] if self.event_route(values) else None,
            api_url=values["PANELIST_SLACK_API_URL"],
        )

    def event_route(self, values: Values) -> EventRoute | None:
        """An app token means Socket Mode, even if a signing secret is set too."""
        if values["SLACK_SIGNING_SECRET"] and not values["SLACK_APP_TOKEN"]:
            return _EVENTS
        return None

    def check_token(self, variable: str, token: str) -> None:
        for prefix, right_variable in _VARIABLE_BY_PREFIX.items():
            if token.startswith(prefix) and variable != right_variable:
                raise ValueError(
                    f"holds an {prefix} token, which belongs in {right_variable}; swap them"
                )
        if token.startswith("xoxp-"):
            raise ValueError(
                "holds a Slack user token; use the Bot User OAuth Token (xoxb-) "
                "from OAuth & Permissions, in SLACK_BOT_TOKEN"
            )

    def add_init_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--slack-url", metavar="URL", help="your https:// address, for Slack by HTTP"
        )

    def check_init_options(self, args: Namespace) -> None:
        if args.slack_url and not re.fullmatch(r"https://[^\s/]\S*", args.slack_url):
            raise ConfigError("--slack-url: give the public https:// address that reaches Panelist")

    def guide_setup(self, args: Namespace, ask_for_token: Callable[[str], str]) -> None:
        request_url = None
        if args.slack_url:
            request_url = args.slack_url.rstrip("/").removesuffix(_EVENTS.path) + _EVENTS.path
        link = create_link(request_url)
        print(f"\nSlack: make the app from this link, then install it.\n{link}\n")
        ask_for_token("SLACK_BOT_TOKEN")
        ask_for_token("SLACK_SIGNING_SECRET" if request_url else "SLACK_APP_TOKEN")


def _require_two_tokens(values: Values) -> None:
    """Slack needs the bot token to post, and one of the other two to receive events."""
    if not values["SLACK_BOT_TOKEN"]:
        other = "SLACK_APP_TOKEN" if values["SLACK_APP_TOKEN"] else "SLACK_SIGNING_SECRET"
        raise ConfigError(
            f"{other} is set but SLACK_BOT_TOKEN is not; add the Bot User OAuth Token (xoxb-) "
            "from the app's OAuth & Permissions page to .env"
        )
    if not (values["SLACK_APP_TOKEN"] or values["SLACK_SIGNING_SECRET"]):
        raise ConfigError(
            "SLACK_BOT_TOKEN is set alone; add SLACK_APP_TOKEN (xapp-, from Basic Information > "
            "App-Level Tokens) to .env for Socket Mode, or SLACK_SIGNING_SECRET for HTTP"
        )
