"""Keeps the process's secrets out of logs, chats and the database."""

import os
import re
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_WEBHOOK_TOKEN = re.compile(r"(/(?:webhooks|interactions)/\d+/)[\w.-]{16,}")
# A shorter value, such as the "none" given to a keyless server, would blank ordinary words.
_SHORTEST = 10
_HIDDEN = "[secret]"

_known: set[str] = set()


def protect(secret: str) -> None:
    """Have `redact` hide this value from now on."""
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def protect_environment() -> None:
    """Protect every key, token and URL password in the environment."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            protect(value)
        elif found := _URL_PASSWORD.search(value):
            protect(found[1])
            protect(unquote(found[1]))


def redact(text: str) -> str:
    """`text` without any protected value or Discord webhook token."""
    for secret in tuple(_known):
        text = text.replace(secret, _HIDDEN)
    return _WEBHOOK_TOKEN.sub(rf"\1{_HIDDEN}", text)


def redact_partial(text: str) -> str:
    """Like `redact`, for text that is still growing: an ending that begins a secret is held."""
    text = redact(text)
    for secret in tuple(_known):
        start = text.rfind(secret[:4], max(0, len(text) - len(secret)))
        if start >= 0 and secret.startswith(text[start:]):
            text = text[:start]
    return text


def storable(text: str) -> str:
    """Outside text as it may be stored: redacted, valid Unicode, and with no NUL."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return redact(whole.replace("\0", ""))
