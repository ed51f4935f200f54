"""Builds the Bolt app that routes Slack's requests, whether they come by socket or by HTTP."""

import logging
import re

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from panelist.adapters.slack.api import Api, Json, library_log
from panelist.adapters.slack.commands import Commands
from panelist.adapters.slack.events import Events
from panelist.adapters.slack.manifest import SHORTCUT
from panelist.adapters.slack.status import ThreadStatus
from panelist.core.support.errors import PanelistError

log = logging.getLogger(__name__)
_ANY = re.compile(".*")


def bolt_app(api: Api, events: Events, commands: Commands, status: ThreadStatus) -> AsyncApp:
    """A listener that raises leaves its request unacknowledged, and Slack sends it again."""
    me = api.me
    authorized = AuthorizeResult(enterprise_id=me.enterprise, team_id=me.team, bot_token=api.token)

    async def authorize() -> AuthorizeResult:
        # Left to itself, Bolt calls auth.test inside the first event's three seconds.
        return authorized

    app = AsyncApp(
        # Bolt sets the level of the logger with this name, so it must not be one of ours.
        name="slack_bolt.app",
        logger=library_log,
        client=AsyncWebClient(base_url=api.url, retry_handlers=[], logger=library_log),
        authorize=authorize,
        # By default Bolt acknowledges first, and a crash then loses the event.
        process_before_response=True,
        # The adapter verifies a request before anything parses it.
        request_verification_enabled=False,
        # The deletion of one of our own posts changes the history too.
        ignoring_self_events_enabled=False,
        attaching_conversation_kwargs_enabled=False,
        attaching_function_token_enabled=False,
    )

    @app.event(_ANY)
    async def event(body: Json) -> None:
        if body["event"].get("type") != "agent_session_stopped":
            await events.handle(body)
        elif room := await commands.stop_button(body["event"]):
            await status.end(room)

    @app.shortcut(SHORTCUT)
    async def shortcut(body: Json, ack: AsyncAck) -> None:
        await commands.shortcut(body)
        await ack()

    @app.command(_ANY)
    async def command(body: Json, ack: AsyncAck) -> None:
        await ack(await commands.slash(body) or "")

    @app.action(_ANY)
    async def action(body: Json, ack: AsyncAck) -> None:
        await commands.action(body)
        await ack()

    @app.view("form")
    async def submission(body: Json, ack: AsyncAck) -> None:
        await ack(**await commands.submission(body))

    @app.error
    async def failure(error: Exception) -> None:
        trace = None if isinstance(error, PanelistError) else error
        log.error("Slack: a request was left unacknowledged: %s", error, exc_info=trace)

    return app
