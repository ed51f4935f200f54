"""Keeps the process's secrets out of logs, chats and the database."""

import os
import re
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_WEBHOOK_TOKEN = re.compile(r"(/(?:webhooks|interactions)/\d+/)[\w.-]{16,}")
# A shorter value, such as the "none" given to a keyless server, would blank ordinary words.
_MIN_SECRET_LENGTH = 10
_HIDDEN = "[secret]"

_secrets: set[str] = set()


def protect(secret: str) -> None:
    """Make `redact` hide this value from now on."""
    if len(secret) >= _MIN_SECRET_LENGTH:
        _secrets.add(secret)


def protect_environment() -> None:
    """Protect every key, token and URL password in the environment."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            protect(value)
        elif found := _URL_PASSWORD.search(value):
            protect(found[1])
            protect(unquote(found[1]))


def redact(text: str) -> str:
    """Return `text` without any protected value or Discord webhook token."""
    for secret in tuple(_secrets):
        text = text.replace(secret, _HIDDEN)
    return _WEBHOOK_TOKEN.sub(rf"\1{_HIDDEN}", text)


def redact_partial(text: str) -> str:
    """Redact text that is still streaming. If it ends in the start of a secret, cut that off."""
    text = redact(text)
    for secret in tuple(_secrets):
        start = text.rfind(secret[:4], max(0, len(text) - len(secret)))
        if start >= 0 and secret.startswith(text[start:]):
            text = text[:start]
    return text


def storable(text: str) -> str:
    """Make outside text safe to store: redacted, valid Unicode, and with no NUL."""
    # The round trip joins surrogate pairs and replaces any half that is alone.
    valid = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return redact(valid.replace("\0", ""))
