"""Names the cause of a failed model call, and says whether another try can help."""

import re
from typing import Literal

from panelist.core.models.internals import response_headers
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact

Kind = Literal["overflow", "rate", "server", "passing", "request", "slow", "final"]

_OVERFLOW = re.compile(
    r"context (?:length|window|size)|context_length|too (?:long|large)|too many (?:input )?tokens",
    re.IGNORECASE,
)


class ModelFailure(PanelistError):
    """A model call failed. The text completes the sentence "NAME could not answer: ...".

    The provider's own words may quote the prompt, so they are kept apart, in `detail`.
    `wait` is how many seconds the provider asked us to wait before another try.
    """

    def __init__(self, cause: str, kind: Kind = "final", wait: float = 0, detail: str = "") -> None:
        super().__init__(cause)
        self.kind = kind
        self.wait = wait
        self.detail = detail


def classify(error: Exception, model: str) -> ModelFailure:
    """Tell litellm's errors apart by name and status, since they share no base class."""
    name, text = type(error).__name__, str(error)
    status = getattr(error, "status_code", None)

    def failure(cause: str, kind: Kind = "final", wait: float = 0) -> ModelFailure:
        return ModelFailure(cause, kind, wait, " ".join(redact(text).split())[:300])

    if status == 429:
        if "quota" in text.lower() and "insufficient" in text.lower():
            return failure(f"the provider's account for {model} is out of credit (429)")
        return failure(
            f"{model} is rate limited (429); try again soon", "rate", _retry_after(error)
        )
    if name == "ContextWindowExceededError" or status == 413 or _OVERFLOW.search(text):
        return failure(f"the message is too long for {model}'s context window", "overflow")
    if name == "ContentPolicyViolationError":
        return failure(f"the content filter of {model} refused it")
    if status in (401, 403) or re.search(r"api[_ ]key", text, re.IGNORECASE):
        return failure(f"authentication failed for {model}; its API key is missing or refused")
    if status == 404:
        return failure(f"the provider has no model {model} (404); check its name and api_base")
    if name == "Timeout":
        return failure(f"{model} timed out", "passing")
    if name != "MidStreamFallbackError" and re.search(
        r"connection error|cannot connect|connection refused", text, re.IGNORECASE
    ):
        return failure(f"could not connect to the server of {model}", "passing")
    if name in ("MidStreamFallbackError", "APIConnectionError"):
        return failure(f"the connection to {model} broke off", "passing")
    if isinstance(status, int) and status >= 500:
        kind: Kind = "server" if status == 500 else "passing"
        return failure(
            f"the provider of {model} had a server error ({status})", kind, _retry_after(error)
        )
    if isinstance(status, int):
        return failure(f"{model} refused the request ({status}); try `panelist check`", "request")
    return failure(f"the call to {model} failed ({name})", "passing")


def _retry_after(error: Exception) -> float:
    try:
        return max(0.0, float(response_headers(error).get("retry-after", 0)))
    except ValueError:
        return 0
