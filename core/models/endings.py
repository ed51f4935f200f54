"""Decides what a finished stream amounts to: a reply, a reply with a note, or a failure."""

import json

from panelist.core.models import failures
from panelist.core.models.failures import ModelFailure
from panelist.core.models.types import Completion


def conclude(completion: Completion, model: str, *, structured: bool) -> None:
    """Complete the reply, or raise `ModelFailure` if it has nothing to use.

    A `structured` reply is read by code, so nothing is added to its text.
    """
    if completion.abandoned:
        raise ModelFailure(f"the provider of {model} gave up in the middle of the reply", "passing")
    said = _has_words(completion.text)
    if completion.filtered:
        if structured or not said:
            raise ModelFailure(failures.filtered(model))
        completion.calls.clear()
        _add_note(completion, "(The provider's content filter cut this reply off.)")
    if completion.cut_short and completion.calls and not _is_whole(completion.calls[-1].arguments):
        raise ModelFailure("its tool call was cut off by max_tokens; raise that", "length")
    if completion.cut_short and not completion.calls and not said:
        cause = "it used up max_tokens before it said anything; raise that"
        thought = completion.characters or (completion.usage and completion.usage.reasoning_tokens)
        raise ModelFailure(cause, "thought" if thought else "length")
    if completion.sources and said and not (structured or completion.calls):
        numbered = (f"[{number}] {url}" for number, url in enumerate(completion.sources, 1))
        _add_note(completion, "\n".join(("Sources:", *numbered)))
    # Anthropic refuses a thinking block that has no signature.
    blocks = completion.reasoning.pop("thinking_blocks", ())
    if signed := [block for block in blocks if "signature" in block or "data" in block]:
        completion.reasoning["thinking_blocks"] = signed
    if completion.reasoning:
        completion.reasoning["model"] = model


def _add_note(completion: Completion, note: str) -> None:
    text = completion.text.rstrip()
    if completion.cut_short:
        # The mark of a cut belongs after the text, and not after the note.
        text += " …"
        completion.cut_short = False
    completion.text = f"{text}\n\n{note}"


def _has_words(text: str) -> bool:
    text = text.strip()
    still_thinking = text.startswith("<think>") and "</think>" not in text
    return bool(text) and not still_thinking


def _is_whole(arguments: str) -> bool:
    """litellm writes `{}` for a call that was cut off before its first argument."""
    try:
        return bool(json.loads(arguments, strict=False))
    except (ValueError, RecursionError):
        return False
