"""Calls Slack's Web API, and turns its failures into the errors that the core acts on."""

import json
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from tenacity import (
    RetryCallState,
    retry,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_attempt,
    wait_incrementing,
)

from panelist.adapters.common.errors import NOT_CONNECTED, OutcomeUnknown, Unreachable
from panelist.adapters.slack.rate_limits import RateLimits
from panelist.core.adapter import Refused, RetryLater
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.network import new_session

Json = dict[str, Any]

# Below this level the libraries log whole requests, with people's text in them.
library_log = logging.getLogger("panelist.slack_libraries")
library_log.setLevel(logging.ERROR)

_OUTCOME_UNKNOWN = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
    "user_removed_from_team",
    "team_disabled",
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


FAILURES = (Refused, RetryLater, OutcomeUnknown)
"""A call fails with one of these."""


@dataclass(frozen=True, slots=True)
class Identity:
    """The app and the workspace that the bot token belongs to."""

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
        """Whether the message is ours. A persona's post has our `bot_id` and no `user`."""
        authors = (message.get("bot_id"), message.get("user"))
        return any(author and author in (self.bot, self.user) for author in authors)


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def _is_rate_limit(error: BaseException) -> bool:
    return isinstance(error, RetryLater) and error.rate_limited


def _wait_as_asked(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.seconds if isinstance(error, RetryLater) else 0


class Api:
    def __init__(self, token: str, url: str) -> None:
        self.token = token.strip()
        self.url = url.rstrip("/") + "/"
        self.me = Identity()
        self.rate_limits = RateLimits()
        self._client: AsyncWebClient | None = None

    @property
    def client(self) -> AsyncWebClient:
        """The SDK's client. It is built again whenever its HTTP session has been closed."""
        if not self._client or not self._client.session or self._client.session.closed:
            session = new_session(timeout=aiohttp.ClientTimeout(total=20, connect=10))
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
            if error.code in ("HTTP 404", "HTTP 405", "unknown_method"):
                raise ConfigError(f"{error}; check PANELIST_SLACK_API_URL") from None
            raise
        self.me = Identity(
            team=found.get("team_id") or "",
            team_name=found.get("team") or "",
            enterprise=found.get("enterprise_id") or "",
            user=found.get("user_id") or "",
            bot=found.get("bot_id") or "",
            scopes=frozenset(scopes.replace(" ", "").split(",")) if scopes else None,
        )

    async def call(self, method: str, /, **args: Any) -> Json:
        """Make one attempt. Arguments that are None are left out."""
        answer, _ = await self._request(method, args)
        return answer

    @retry(retry=retry_if_exception_type(RetryLater), wait=_wait_as_asked)
    async def call_when_allowed(self, method: str, /, **args: Any) -> Json:
        """Repeat the call only while Slack has certainly done nothing, as after a 429."""
        return await self.call(method, **args)

    @retry(
        retry=retry_if_exception_type((RetryLater, OutcomeUnknown)),
        stop=stop_after_attempt(3),
        wait=wait_incrementing(start=0.25, increment=0.25),
        reraise=True,
    )
    async def call_with_retries(self, method: str, /, **args: Any) -> Json:
        """Make a call that is safe to repeat, up to three times. A 429 does not count as one."""
        return await self._call_past_rate_limits(method, args)

    @retry(retry=retry_if_exception(_is_rate_limit), wait=_wait_as_asked)
    async def _call_past_rate_limits(self, method: str, args: Json) -> Json:
        return await self.call(method, **args)

    async def pages(
        self, method: str, key: str, /, *, retries: bool = True, paced: bool = False, **args: Any
    ) -> AsyncIterator[list[Json]]:
        """Yield the list under `key` in each page of the answer.

        With `paced`, each call waits until it leaves room for more urgent ones.
        """
        call = self.call_with_retries if retries else self.call
        cursor = None
        while True:
            if paced:
                await self.rate_limits.wait_for_room(method)
            page = await call(method, cursor=cursor, **args)
            yield page.get(key) or []
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor:
                return

    async def _request(self, method: str, args: Json) -> tuple[Json, str]:
        """Return Slack's answer, and its header that lists the token's scopes."""
        args = {key: value for key, value in args.items() if value is not None}
        channel = args.get("channel", "")
        if pause := self.rate_limits.seconds_to_wait(method, channel):
            raise RetryLater(pause)
        self.rate_limits.record_call(method, channel)
        # Every method reads a form, but only some read JSON.
        as_json = method.startswith(("agents.", "assistant.", "chat.", "views."))
        form = None if as_json else {key: _form_value(value) for key, value in args.items()}
        try:
            answer = await self.client.api_call(method, json=args if as_json else None, data=form)
        except SlackApiError as error:
            raise self._failure(method, channel, error.response) from None
        except NOT_CONNECTED as error:
            raise Unreachable("Slack", error) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise OutcomeUnknown(
                f"Slack did not answer {method} ({type(error).__name__})"
            ) from None
        if not isinstance(answer.data, dict):
            raise OutcomeUnknown(f"Slack's answer to {method} is not JSON")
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
            self.rate_limits.record_429(method, channel, seconds)
            return RetryLater(seconds, rate_limited=True)
        if status >= 500 or code in _OUTCOME_UNKNOWN or (status == 200 and "error" not in body):
            return OutcomeUnknown(f"Slack failed on {method} ({code})")
        return SlackRefused(method, code, str(body.get("needed") or ""))


def _form_value(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return str(int(value) if isinstance(value, bool) else value)
