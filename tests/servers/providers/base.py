"""What the providers' servers share."""

import hashlib
import json
from typing import ClassVar

from tests.servers.model import ModelServer, Reply


class Provider(ModelServer):
    model: ClassVar[str]
    """A model of this provider, as a team file names it."""
    key_variable: ClassVar[str] = ""
    errors: ClassVar[dict] = {}
    """By cause: the status and the body that the provider sends."""

    def refusal(self, cause, **fields):
        status, body = self.errors[cause]
        return Reply(status=status, body=body, **fields)


def sign(*parts):
    """Return a signature that changes if any of the parts does."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def tool_call(call_id, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def declared(names):
    return [{"type": "function", "function": {"name": name}} for name in names]


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
