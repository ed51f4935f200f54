"""Slack's Web API: one attempt a call, with its outcome told in the core's errors."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from panelist.adapters.slack.budget import Budget
from panelist.core.adapter import Refused, RetryLater
from panelist.core.support.clock import SECOND
from panelist.core.support.errors import ConfigError, PanelistError

Json = dict[str, Any]

# Below this level the libraries log whole requests, with people's text in them.
library_log = logging.getLogger("panelist.slack_libraries")
library_log.setLevel(logging.ERROR)

_MAY_HAVE_LANDED = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
)
_INVITE = "the app is not in this channel; invite it with /invite @panel"
_FREE_PLAN = "user groups need a paid Slack plan"
_FIXES = {
    **dict.fromkeys(_BAD_TOKEN, "the token is not valid; copy it again from the app's settings"),
    "not_in_channel": _INVITE,
    "channel_not_found": f"the channel does not exist, or {_INVITE}",
    "is_archived": "the channel is archived; unarchive it",
    "restricted_action": "the workspace's settings forbid this; ask a Slack admin",
    "permission_denied": "the workspace's settings forbid this; ask a Slack admin",
    "paid_teams_only": _FREE_PLAN,
    "plan_upgrade_required": _FREE_PLAN,
}


class SlackRefused(Refused):
    """Slack answered, and did nothing."""

    def __init__(self, method: str, code: str, needed: str = "") -> None:
        fix = _FIXES.get(code)
        if code == "missing_scope":
            fix = f"add the scope {needed or 'that it needs'} to the app and reinstall it"
        super().__init__(f"Slack refused {method} ({code})" + (f": {fix}" if fix else ""))
        self.code = code

    @property
    def bad_token(self) -> bool:
        return self.code in _BAD_TOKEN


class Unanswered(PanelistError):
    """The call may or may not have taken effect."""


FAILURES = (Refused, RetryLater, Unanswered)
"""Every way in which a call can fail."""


@dataclass(frozen=True, slots=True)
class Identity:
    """Who the bot token says we are."""

    team: str = ""
    team_name: str = ""
    enterprise: str = ""
    user: str = ""
    bot: str = ""
    scopes: frozenset[str] | None = None
    """None if Slack did not list them."""

    def lacks(self, scope: str) -> bool:
        return self.scopes is not None and scope not in self.scopes

    def wrote(self, message: Json) -> bool:
        """A persona's post has our `bot_id` and no `user`."""
        authors = (message.get("bot_id"), message.get("user"))
        return any(author and author in (self.bot, self.user) for author in authors)


def micros(ts: str) -> int:
    """A Slack timestamp as a stored time."""
    seconds, _, fraction = str(ts).partition(".")
    return int(seconds) * SECOND + int(fraction[:6].ljust(6, "0"))


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def timestamp(time: int) -> str:
    return f"{max(time, 0) // SECOND}.{time % SECOND:06d}"


class Api:
    def __init__(self, token: str, url: str) -> None:
        self.token = token.strip()
        self.url = url.rstrip("/") + "/"
        self.me = Identity()
        self.budget = Budget()
        self._client: AsyncWebClient | None = None

    @property
    def client(self) -> AsyncWebClient:
        """Built afresh whenever its HTTP session has been closed."""
        if not self._client or not self._client.session or self._client.session.closed:
            session = aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(total=20, connect=10),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
            # The default retry handler sends a post again when its connection drops.
            self._client = AsyncWebClient(
                self.token, self.url, session=session, retry_handlers=[], logger=library_log
            )
        return self._client

    @property
    def session(self) -> aiohttp.ClientSession:
        session = self.client.session
        assert session
        return session

    async def close(self) -> None:
        if self._client and self._client.session:
            await self._client.session.close()

    async def sign_in(self) -> None:
        try:
            found, scopes = await self._request("auth.test", {})
        except SlackRefused as error:
            if error.bad_token:
                raise ConfigError(
                    f"SLACK_BOT_TOKEN: Slack refused it ({error.code}); copy the xoxb- token "
                    "from the app's OAuth & Permissions page"
                ) from None
            raise ConfigError(f"{error}; check PANELIST_SLACK_API_URL") from None
        self.me = Identity(
            team=found.get("team_id") or "",
            team_name=found.get("team") or "",
            enterprise=found.get("enterprise_id") or "",
            user=found.get("user_id") or "",
            bot=found.get("bot_id") or "",
            scopes=frozenset(scopes.replace(" ", "").split(",")) if scopes else None,
        )

    async def call(self, method: str, /, **args: Any) -> Json:
        """One attempt. Arguments that are None are left out."""
        return (await self._request(method, args))[0]

    async def when_allowed(self, method: str, /, **args: Any) -> Json:
        """One attempt that Slack takes up: it is repeated only after a 429 or the like."""
        while True:
            try:
                return await self.call(method, **args)
            except RetryLater as error:
                await asyncio.sleep(error.seconds)

    async def patiently(self, method: str, /, **args: Any) -> Json:
        """For a call that is safe to repeat: waits out rate limits and brief failures."""
        failures = 0
        while True:
            try:
                return await self.call(method, **args)
            except (RetryLater, Unanswered) as error:
                if isinstance(error, RetryLater) and error.rate_limited:
                    await asyncio.sleep(error.seconds)
                    continue
                failures += 1
                if failures == 3:
                    raise
                await asyncio.sleep(failures / 4)

    async def pages(
        self, method: str, key: str, /, *, patient: bool = True, **args: Any
    ) -> AsyncIterator[list[Json]]:
        cursor = None
        while True:
            page = await (self.patiently if patient else self.call)(method, cursor=cursor, **args)
            yield page.get(key) or []
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return

    async def _request(self, method: str, args: Json) -> tuple[Json, str]:
        args = {key: value for key, value in args.items() if value is not None}
        channel = args.get("channel", "")
        if pause := self.budget.pause(method, channel):
            raise RetryLater(pause)
        self.budget.spend(method, channel)
        # Every method reads a form, but only some read JSON.
        as_json = method.startswith(("chat.", "views."))
        form = None if as_json else {key: _form_value(value) for key, value in args.items()}
        try:
            answer = await self.client.api_call(method, json=args if as_json else None, data=form)
        except SlackApiError as error:
            raise self._failure(method, channel, error.response) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise RetryLater(2) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unanswered(f"Slack did not answer {method} ({type(error).__name__})") from None
        if not isinstance(answer.data, dict):
            raise Unanswered(f"Slack's answer to {method} is not JSON")
        return answer.data, answer.headers.get("x-oauth-scopes", "")

    def _failure(self, method: str, channel: str, response: Any) -> PanelistError:
        """`response` is the SDK's, or aiohttp's when the body could not be parsed."""
        status = getattr(response, "status_code", None) or response.status
        data = getattr(response, "data", None)
        body = data if isinstance(data, dict) else {}
        code = str(body.get("error") or f"HTTP {status}")
        if status == 429 or code in ("ratelimited", "rate_limited"):
            try:
                seconds = min(max(float(response.headers.get("Retry-After", 1)), 0.05), 3600)
            except ValueError:
                seconds = 1
            self.budget.refused(method, channel, seconds)
            return RetryLater(seconds, rate_limited=True)
        if status >= 500 or code in _MAY_HAVE_LANDED or (status == 200 and "error" not in body):
            return Unanswered(f"Slack failed on {method} ({code})")
        return SlackRefused(method, code, str(body.get("needed") or ""))


def _form_value(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return str(int(value) if isinstance(value, bool) else value)
