"""Collects everything that a message shows as text: its embeds, cards, poll and forwards."""

from collections.abc import Iterator
from typing import Any

from panelist.adapters.discord.files import snapshots
from panelist.adapters.discord.rest import Json

_NOT_SHOWN = frozenset(
    {
        *("type", "id", "custom_id", "sku_id", "attachment_id", "emoji", "default_values"),
        *("proxy_url", "proxy_icon_url", "icon_url", "content_type", "placeholder_version"),
    }
)
"""Keys whose values no reader sees. The text under any other key is kept, known or not."""


def all_text(message: Json) -> str:
    """Return the author's own words, followed by whatever else the message shows, as quotes."""
    pieces = [message.get("content") or ""]
    pieces += [_embed(embed) for embed in message.get("embeds") or ()]
    pieces.append(quoted("\n".join(_texts_in(message.get("components")))))
    pieces += [f"[sticker: {sticker['name']}]" for sticker in message.get("sticker_items") or ()]
    if poll := message.get("poll"):
        answers = (answer["poll_media"].get("text", "") for answer in poll.get("answers", ()))
        pieces.append(f"[poll: {poll['question'].get('text', '')} ({'; '.join(answers)})]")
    pieces += [f"Forwarded:\n{quoted(all_text(source))}" for source in snapshots(message)]
    return "\n\n".join(piece for piece in pieces if piece)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _embed(embed: Json) -> str:
    """An embed is another app's card, or the preview that Discord makes of a link."""
    is_preview = embed.get("type", "rich") != "rich"
    lines = [
        *_texts_in(embed.get("author")),
        embed.get("title"),
        # A preview's address is in the message already, and its pictures are decoration.
        None if is_preview else embed.get("url"),
        embed.get("description"),
        *(f"{field['name']}: {field['value']}" for field in embed.get("fields") or ()),
        *_texts_in([] if is_preview else [embed.get("image"), embed.get("thumbnail")]),
        *_texts_in(embed.get("footer")),
    ]
    return quoted("\n".join(line for line in lines if line))


def _texts_in(value: Any) -> Iterator[str]:
    """Yield every text and address in a tree of components, in order."""
    if isinstance(value, str):
        if value.strip():
            yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            # A picture's placeholder is a hash, and a menu option's value is for the other app.
            is_code = (key == "placeholder" and "url" in value) or (
                key == "value" and "label" in value and "type" not in value
            )
            if key not in _NOT_SHOWN and not is_code:
                yield from _texts_in(item)
