"""Puts a reply together from chat-completions chunks. Both back ends read streams with it."""

import json
import math
import re
from typing import Any

from panelist.core.models.types import Completion, OnText, RequestedCall, Usage

# Ordinary text has about four characters to a token, and hardly ever six.
_MOST_CHARACTERS_PER_TOKEN = 6
_SPARE_CHARACTERS = 200
# Chinese, Japanese and Korean have a token for every character or two, so each counts three times.
_DENSE_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_REASONING_TEXT_FIELDS = ("reasoning_content", "reasoning")
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_FILTERED = ("content_filter", "sensitive")
_ABANDONED = ("error", "abort", "network_error", "insufficient_system_resource")


class ChunkReader:
    """Fills in a completion. A chunk is a dict, or one of litellm's objects, which has `get`."""

    def __init__(self, completion: Completion, on_text: OnText, max_tokens: int) -> None:
        self.completion = completion
        self.finished = False
        """The provider has said why the reply ended."""
        self._on_text = on_text
        self._most_characters = max_tokens * _MOST_CHARACTERS_PER_TOKEN + _SPARE_CHARACTERS
        self._calls: dict[int, RequestedCall] = {}
        self._shown = 0

    @property
    def ran_over(self) -> bool:
        """Whether the server has clearly ignored `max_tokens`, so that reading must stop."""
        return self.completion.characters > self._most_characters

    def add(self, chunk: Any) -> None:
        completion = self.completion
        if counts := chunk.get("usage"):
            completion.usage = _usage(counts if isinstance(counts, dict) else counts.model_dump())
        for cited in chunk.get("citations") or chunk.get("search_results") or ():
            self._add_source(cited)
        for choice in (chunk.get("choices") or ())[:1]:
            # A server that cannot stream sends one whole message.
            if delta := choice.get("delta") or choice.get("message"):
                self._add_delta(delta)
            if reason := choice.get("finish_reason"):
                self.finished = True
                completion.cut_short |= reason in (*_OUT_OF_TOKENS, *_FILTERED)
                completion.filtered |= reason in _FILTERED
                completion.abandoned |= reason in _ABANDONED
        if self.ran_over and not self.finished:
            completion.cut_short = True

    def show(self) -> None:
        """Pass on the text, if it has grown. Call it once for all the chunks that came together."""
        text = self.completion.text
        if len(text) > self._shown:
            self._shown = len(text)
            self._on_text(text)

    def _add_delta(self, delta: Any) -> None:
        completion = self.completion
        if text := delta.get("content") or delta.get("refusal"):
            if not isinstance(text, str):
                text = "".join(part["text"] for part in text if part.get("type") == "text")
            completion.text += text
            self._count(text)
        for position, piece in enumerate(delta.get("tool_calls") or ()):
            self._add_call(position, piece)
        for note in delta.get("annotations") or ():
            self._add_source(note.get("url_citation"))
        if beside := delta.get("provider_specific_fields"):  # litellm puts Claude's citations here
            self._add_source(beside.get("citation"))
        self._add_reasoning(delta)

    def _count(self, text: str) -> None:
        dense = 0 if text.isascii() else len(_DENSE_SCRIPT.findall(text))
        self.completion.characters += len(text) + 2 * dense

    def _add_source(self, cited: Any) -> None:
        """`cited` is an address, or an object with a `url`."""
        url = cited.get("url") if hasattr(cited, "get") else cited
        if url and isinstance(url, str) and url not in self.completion.sources:
            self.completion.sources.append(url)

    def _add_call(self, position: int, piece: Any) -> None:
        index, call_id = piece.get("index", position), piece.get("id")
        call = self._calls.get(index)
        # Some providers number every call 0 and tell them apart by id.
        if call is None or (call_id and call.id and call_id != call.id):
            call = self._calls[index] = RequestedCall()
            self.completion.calls.append(call)
        function = piece.get("function") or {}
        arguments = function.get("arguments") or ""
        call.id = call_id or call.id
        call.name = function.get("name") or call.name
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        self._count(str(arguments))
        # Gemini's OpenAI-style address keeps a call's thought signature here.
        if extra := piece.get("extra_content"):
            extras = self.completion.reasoning.setdefault("call_extras", {})
            extras[str(self.completion.calls.index(call))] = extra

    def _add_reasoning(self, delta: Any) -> None:
        reasoning = self.completion.reasoning
        for field in _REASONING_TEXT_FIELDS:
            text = delta.get(field)
            if text and isinstance(text, str):
                reasoning[field] = reasoning.get(field, "") + text
                self._count(text)
                break
        for block in delta.get("thinking_blocks") or ():
            _add_thinking_block(reasoning.setdefault("thinking_blocks", []), block)
        for detail in delta.get("reasoning_details") or ():
            _add_reasoning_detail(reasoning.setdefault("reasoning_details", []), detail)
        if items := delta.get("reasoning_items"):  # from OpenAI's Responses API, all at once
            reasoning["reasoning_items"] = [dict(item) for item in items]


def _add_thinking_block(blocks: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """Claude's thinking comes in pieces. A block is whole when its signature has come."""
    if piece.get("type") == "redacted_thinking":
        blocks.append({"type": "redacted_thinking", "data": piece["data"]})
        return
    if not blocks or blocks[-1]["type"] != "thinking" or "signature" in blocks[-1]:
        blocks.append({"type": "thinking", "thinking": ""})
    blocks[-1]["thinking"] += piece.get("thinking") or ""
    if piece.get("signature"):
        blocks[-1]["signature"] = piece["signature"]


def _add_reasoning_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter sends the text of a detail in pieces, and an encrypted detail whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    if field and same and not last.get("signature"):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last.update({key: value for key, value in piece.items() if value})
        last[field] = text
    else:
        details.append(dict(piece))


def _usage(counts: dict[str, Any]) -> Usage:
    prompt = counts.get("prompt_tokens_details") or {}
    reply = counts.get("completion_tokens_details") or {}
    written = counts.get("cache_creation_input_tokens") or prompt.get("cache_write_tokens")
    return Usage(
        prompt_tokens=int(counts.get("prompt_tokens") or 0),
        reply_tokens=int(counts.get("completion_tokens") or 0),
        cache_read_tokens=int(prompt.get("cached_tokens") or 0),
        cache_write_tokens=int(written or 0),
        reasoning_tokens=int(reply.get("reasoning_tokens") or 0),
        dollars=reported_charge(counts),
    )


def reported_charge(counts: dict[str, Any]) -> float | None:
    """Return the dollars that a provider's usage says the call cost."""
    charge = counts.get("cost")
    if isinstance(charge, dict):  # Perplexity itemises it
        charge = charge.get("total_cost")
    if not isinstance(charge, int | float) or not 0 <= charge < math.inf:
        return None
    # With the owner's own key at OpenRouter, `cost` is only OpenRouter's fee.
    if counts.get("is_byok"):
        charge += (counts.get("cost_details") or {}).get("upstream_inference_cost") or 0
    return float(charge)
