"""Estimates tokens, and cuts text to fit."""

from collections.abc import Sequence

from panelist.core.models.types import ChatTurn

IMAGE_TOKENS = 1600
_LONG_TEXT = 1000


def tokens(text: str) -> int:
    """Estimate the tokens, erring high for prose in any script."""
    size = len(text) if text.isascii() else len(text.encode())
    if size > _LONG_TEXT:  # A table of figures takes about twice the tokens of prose.
        size += sum(map(text.count, "0123456789"))
    return size // 3 + 1


def shorten(text: str, limit: int) -> str:
    """Fit the text in about `limit` tokens. The middle is cut, as a question is seldom there."""
    size = tokens(text)
    if size <= limit:
        return text
    half = max(20, len(text) * limit // size // 2)
    if 2 * half >= len(text):
        return text
    return f"{text[:half]}\n(… {len(text) - 2 * half:,} characters left out …)\n{text[-half:]}"


def beginning(text: str, characters: int) -> str:
    """Return at most that many characters. It ends with a whole line if that loses little."""
    if len(text) <= characters:
        return text
    line_end = text.rfind("\n", characters // 2, characters + 1)
    return text[: line_end if line_end > 0 else characters]


def fair_shares(sizes: Sequence[int], total: int) -> list[int]:
    """Divide `total` evenly. What a small item does not need goes to the larger ones."""
    shares = [0] * len(sizes)
    smallest_first = sorted(range(len(sizes)), key=sizes.__getitem__)
    for served, index in enumerate(smallest_first):
        shares[index] = min(sizes[index], max(0, total) // (len(sizes) - served))
        total -= shares[index]
    return shares


def size_of(messages: Sequence[ChatTurn]) -> int:
    """Estimate the tokens of the messages, with their pictures and tool calls."""
    total = 0
    for message in messages:
        content = message["content"] or ""
        if isinstance(content, str):
            total += tokens(content)
        else:
            total += sum(tokens(b["text"]) if "text" in b else IMAGE_TOKENS for b in content)
        total += sum(tokens(c["function"]["arguments"]) for c in message.get("tool_calls", ()))
    return total
