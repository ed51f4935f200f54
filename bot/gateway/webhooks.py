"""Serves `POST /hooks/NAME`: the webhooks of triggers, signed as Standard Webhooks or by GitHub."""

import hmac
import logging
import os
import re
from contextlib import suppress
from urllib.parse import parse_qs

from aiohttp import web

from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.secrets import protect
from panelist.core.team import Team
from panelist.core.team.triggers import Trigger

ROUTE = "/hooks/{name}"
DEFAULT_PORT = 3000

_ANSWERS = {
    "accepted": "Accepted.\n",
    "repeat": "This event was received before.\n",
    "no match": "This event does not match the trigger's pattern.\n",
}
_log = logging.getLogger(__name__)


def has_webhooks(team: Team) -> bool:
    return any(trigger.secret_env for trigger in team.triggers)


def require_secrets(team: Team) -> None:
    """Raise `ConfigError` if a webhook's secret is not set."""
    for trigger in team.triggers:
        if trigger.secret_env:
            _secret_of(trigger)


async def serve_webhook(engine: Engine, request: web.Request) -> web.Response:
    """Answer 200 only once the event is stored, so that its sender repeats it otherwise."""
    name = request.match_info["name"]
    trigger = next((each for each in engine.team.triggers if each.name == name), None)
    if trigger is None or not trigger.secret_env:
        return web.Response(status=404, text="The team file has no webhook of that name.\n")
    body = await request.read()
    try:
        secret = _secret_of(trigger)
        key = _github_key(secret, request, body) or _standard_key(secret, request, body)
        if not key:
            _log.warning("trigger %s: refused a webhook whose signature is wrong or stale", name)
            return web.Response(status=401, text="The signature is missing, wrong or stale.\n")
        if request.headers.get("X-GitHub-Event") == "ping":
            return web.Response(text="The secret is right.\n")
        outcome = await engine.inbox.triggers.receive_webhook(trigger, key, _text(request, body))
    except PanelistError as error:
        _log.warning("trigger %s: could not take a webhook: %s", name, error)
        text = "The event could not be stored; the gateway's log says why. Send it again later.\n"
        return web.Response(status=503, text=text, headers={"Retry-After": "30"})
    return web.Response(text=_ANSWERS[outcome])


def _secret_of(trigger: Trigger) -> str:
    secret = os.environ.get(trigger.secret_env, "").strip()
    if not secret:
        raise ConfigError(
            f"the trigger {trigger.name} needs its signing secret; "
            f"set {trigger.secret_env} in .env, and restart"
        )
    protect(secret)
    return secret


def _github_key(secret: str, request: web.Request, body: bytes) -> str:
    """Return the event's key if GitHub's signature is right.

    GitHub signs neither a time nor its delivery id, so the signature itself is the key.
    """
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    given = request.headers.get("X-Hub-Signature-256", "")
    return expected if given.isascii() and hmac.compare_digest(given, expected) else ""


def _standard_key(secret: str, request: web.Request, body: bytes) -> str:
    """Return the event's id if its Standard Webhooks signature is right and fresh."""
    from standardwebhooks import Webhook
    from standardwebhooks.webhooks import EmptyWebhookSecretError, WebhookVerificationError

    # The standard's secrets are base64, but some senders sign with a plain secret's own bytes.
    for signing_key in (secret, secret.encode()):
        with suppress(WebhookVerificationError, EmptyWebhookSecretError, ValueError):
            Webhook(signing_key).verify(body, dict(request.headers), json_parse=False)
            return request.headers["webhook-id"]
    return ""


def _text(request: web.Request, body: bytes) -> str:
    """Return what the pattern is looked for in, and what the agents are shown."""
    text = body.decode(errors="replace")
    # GitHub's default content type wraps its JSON in a form.
    if request.content_type == "application/x-www-form-urlencoded" and text.startswith("payload="):
        text = parse_qs(text, keep_blank_values=True)["payload"][0]
    kind = request.headers.get("X-GitHub-Event", "")
    return f"GitHub event: {kind}\n{text}" if re.fullmatch(r"[a-z_]{1,64}", kind) else text
