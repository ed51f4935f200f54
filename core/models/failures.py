"""Names the cause of a failed model call, from the provider's status and words."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact

Kind = Literal[
    "overflow",  # a shorter prompt may fit
    "rate",  # the provider asks us to wait
    "passing",  # the same request may succeed in a moment
    "server",  # likewise, but it is a plain 500, which some servers give for an overflow
    "request",  # the provider refused something in the request
    "slow",  # the time limit passed
    "length",  # `max_tokens` ran out before there was anything to use
    "thought",  # likewise, and the tokens went on reasoning
    "final",  # nothing that we can change will help
]


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_CREDIT = _words(
    r"insufficient[_ ](?:quota|credits?|balance|funds)",
    r"credit balance is too low",
    r"billing_hard_limit|billing_error|specified API usage limits",
    r"credits (?:are|is) depleted|used all available credits|exceeded_current_quota",
    r"spending (?:cap|limit)|key limit exceeded",
)
_OVERLOADED = _words(r"overloaded|server (?:is )?busy|over capacity|high demand")
_OVERFLOW = _words(
    r"context[_ ](?:length|window|size|limit)",
    r"(?:prompt|input|request|payload|messages?) (?:entity )?(?:is |was )?too (?:long|large)",
    r"request_too_large|too many (?:input )?tokens|maximum (?:model|prompt) length",
    r"input token count.*exceeds|input tokens exceed|reduce the length of the messages",
)
_NO_TOOLS = _words(
    r"(?:does not|doesn't|that) support (?:tool|function)",
    r"(?:tools?|tool use|tool calling|function calling)`? (?:is|are) not (?:supported|enabled)",
    r"enable-auto-tool-choice|tools param requires",
)
_TOO_MANY_TOOLS = _words(
    # An error about one tool, such as `tools[3].function.name`, is no such refusal.
    r"tools[^\w\[.].{0,40}(?:too long|maximum|at most)",
    r"too many tools|maximum (?:number of )?tools|at most \d+ (?:tools|function)",
)
_FILTERED = _words(r"content[_ ](?:filter|policy|management policy)|safety system|was flagged")
_BAD_KEY = _words(r"api[_ -]?key", r"unable to locate credentials")
_RENAMED_MODEL = _words(r"use \W*max_completion_tokens\W* instead")
_WAIT_IN_BODY = re.compile(
    r"(?:retryDelay\W+|(?:retry|try again) (?:in|after) )"
    r"(?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?) ?s",
    re.IGNORECASE,
)


class ModelFailure(PanelistError):
    """A model call failed. The text completes the sentence "NAME could not answer: ...".

    The provider's own words are kept apart, in `detail`, for the log and `panelist check`.
    `wait` is how many seconds the provider asked us to wait before another try.
    """

    def __init__(self, cause: str, kind: Kind = "final", wait: float = 0, detail: str = "") -> None:
        super().__init__(cause)
        self.kind = kind
        self.wait = wait
        self.detail = " ".join(redact(detail).split())[:500]

    def with_detail(self) -> str:
        """The cause, followed by the provider's words if there are any."""
        return f"{self} ({self.detail})" if self.detail else str(self)


def refusal(model: str, status: int, body: str, headers: Mapping[str, str]) -> ModelFailure:
    """Return the failure for a provider's error, be it a response or an event in a stream."""
    cause, kind = _cause(model, status, body)
    return ModelFailure(cause, kind, _asked_wait(body, headers), body)


def unreachable(model: str, detail: str) -> ModelFailure:
    return ModelFailure(f"could not connect to the server of {model}", "passing", detail=detail)


def broke_off(model: str, detail: str) -> ModelFailure:
    return ModelFailure(f"the connection to {model} broke off", "passing", detail=detail)


def filtered(model: str) -> str:
    return f"the content filter of {model} refused it"


def _cause(model: str, status: int, body: str) -> tuple[str, Kind]:
    if status == 402 or _NO_CREDIT.search(body):
        return f"the provider's account for {model} is out of credit ({status})", "final"
    if status == 529 or (status >= 429 and _OVERLOADED.search(body)):
        return f"{model} is overloaded; try again soon", "passing"
    # A 429 may speak of too many tokens in a minute. Only "too large" means this one request.
    if status == 429 and "request too large" not in body.lower():
        return f"{model} is rate limited (429); try again soon", "rate"
    if _TOO_MANY_TOOLS.search(body):
        return f"{model} takes fewer tools than this agent has; give it fewer", "request"
    if status in (413, 429):
        return f"the message is too large for the provider of {model} ({status})", "overflow"
    if _OVERFLOW.search(body):
        return f"the message is too long for {model}'s context window", "overflow"
    if _NO_TOOLS.search(body):
        return f"{model} does not support tools; use another model or no tools", "request"
    if _RENAMED_MODEL.search(body):
        return f"{model} is a newer OpenAI model under another name; set base_model", "final"
    if _FILTERED.search(body):
        return filtered(model), "final"
    if status in (401, 403) or _BAD_KEY.search(body):
        return f"authentication failed for {model}; its API key is missing or refused", "final"
    if status == 404:
        return f"the provider has no model {model} (404); check its name and api_base", "final"
    if status == 408:
        return f"{model} timed out", "passing"
    if status >= 500:
        cause = f"the provider of {model} had a server error ({status})"
        return cause, "server" if status == 500 else "passing"
    return f"{model} refused the request ({status}); the log has the provider's reason", "request"


def _asked_wait(body: str, headers: Mapping[str, str]) -> float:
    if value := headers.get("retry-after"):
        with suppress(ValueError):
            return max(0.0, float(value))
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - now() / SECOND)
    if found := _WAIT_IN_BODY.search(body):
        hours, minutes, seconds = map(float, found.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    return 0


def without_quotations(detail: str, prompt: str) -> str:
    """Blank what a provider's error quotes of the prompt, since people's text stays out of logs."""
    # Both are JSON, where an escaped line break would join the next word.
    detail, prompt = (re.sub(r"\\+[nrt]", " ", text) for text in (detail, prompt))
    known = " ".join(re.findall(r"[^\W_]+", prompt))
    words = list(re.finditer(r"[^\W_]+", detail))
    hidden = bytearray(len(detail))
    for first, word in enumerate(words):
        # A quotation is four words in a row, or one long run of a script that has no spaces.
        unspaced = len(word[0]) >= 8 and not word[0].isascii()
        run = [word] if unspaced else words[first : first + 4]
        if (unspaced or len(run) == 4) and " ".join(found[0] for found in run) in known:
            hidden[word.start() : run[-1].end()] = b"\1" * (run[-1].end() - word.start())
    marked = "".join("\0" if hide else letter for letter, hide in zip(detail, hidden, strict=True))
    return re.sub(r"\0+", "[prompt]", marked)
