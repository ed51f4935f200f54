"""Providers' errors, in their own words, and what each is taken for."""

import pytest

from panelist.core.models.failures import refusal


@pytest.mark.parametrize(
    ("status", "words", "cause", "kind"),
    [
        (403, "Your team has used all available credits.", "out of credit", "final"),
        (403, "Key limit exceeded (total limit).", "out of credit", "final"),
        (429, "Your project has exceeded its monthly spending cap.", "out of credit", "final"),
        (503, "server busy, please try again.", "is overloaded", "passing"),
        (503, "This model is currently experiencing high demand.", "is overloaded", "passing"),
        (400, "'tools' : maximum number of items is 128", "takes fewer tools", "request"),
        (400, "At most 512 function declarations can be specified.", "fewer tools", "request"),
        (400, "Invalid 'tools[3].function.name': string too long.", "refused the", "request"),
        (400, "tools.0.custom.name: String should have at most 64", "refused the", "request"),
        (400, "max_tokens is too large: 100000.", "refused the request", "request"),
        (400, "Use 'max_completion_tokens' instead.", "set base_model", "final"),
        (504, "context deadline exceeded", "server error", "passing"),
    ],
)
def test_the_cause_comes_from_the_status_and_the_words(status, words, cause, kind):
    failure = refusal("acme/model", status, words, {})
    assert cause in str(failure)
    assert failure.kind == kind


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ('"retryDelay": "37s"', 37),
        ("Please try again in 7.5s.", 7.5),
        ("Please try again in 1m2.5s.", 62.5),
        ("Please try again in 2h3m4s.", 7384),
        ("Please retry after 45 seconds.", 45),
        ("Please try again in 250ms.", 0),
    ],
)
def test_a_wait_is_read_from_the_body(words, seconds):
    assert refusal("acme/model", 429, words, {}).wait == seconds
