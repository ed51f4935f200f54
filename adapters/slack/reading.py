"""Turns a message's blocks and cards into readable Markdown.

Slack keeps adding kinds of block. So every string in a block is read, unless its key is known to
hold something that people do not see.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from panelist.adapters.slack.api import Json
from panelist.adapters.slack.mrkdwn import Mrkdwn, fenced, link, spaced

_REFERENCE = re.compile(r"<(?:[@#]|!subteam\^)(\w+)[|>]")
_ADDRESS = re.compile(r"<(https?://[^<>|\s]+)[|>]")
_MARKS = (("strike", "~~"), ("italic", "_"), ("bold", "**"))
_UNSEEN_KEY = re.compile(
    r"type|style|format|align|color|confirm|source|range|fallback|files|mrkdwn_in|team|channel"
    r"|(?:.+_)?(?:id|ts)|.*icon.*|thumb.*|original_url|app_unfurl_url|video_html|author_subname"
)
_CONTROLS = ("button", "workflow_button", "overflow")
"""Their `value` is for the app that made them."""
_MENTION_TOKENS = {
    "user": ("@", "user_id"),
    "usergroup": ("!subteam^", "usergroup_id"),
    "channel": ("#", "channel_id"),
    "broadcast": ("!", "range"),
}


def references(message: Json) -> list[str]:
    """List the ids of the people, channels and user groups that a message names."""
    texts = [message.get("text"), *(card.get("text") for card in _objects(message, "attachments"))]
    return list(dict.fromkeys(id for text in texts for id in _REFERENCE.findall(text or "")))


class Reader:
    """Reads one message."""

    def __init__(self, mrkdwn: Mrkdwn) -> None:
        self._mrkdwn = mrkdwn

    def own_words(self, message: Json) -> str:
        """Read what the author wrote. Rich text is preferred, since it marks code and quotes."""
        blocks = _objects(message, "blocks")
        shown = self._paragraphs(blocks)
        if shown and any(block.get("type") == "rich_text" for block in blocks):
            # An element may name a canvas or a file by its id, while `text` has its address.
            urls = map(self._mrkdwn.line, _ADDRESS.findall(message.get("text") or ""))
            return "\n".join([shown, *(url for url in urls if url not in shown)])
        # An app's `text` often repeats its blocks, but it may also be their only headline.
        text = self._mrkdwn.read(message.get("text") or "")
        return shown if text in shown else "\n\n".join(filter(None, (text, shown)))

    def cards(self, message: Json) -> str:
        """Quote the shared messages, pasted tables, link previews and other apps' cards."""
        texts = (self._card(card) for card in _objects(message, "attachments"))
        return "\n\n".join(_quoted(text) for text in texts if text)

    def _card(self, card: Json) -> str:
        rest = dict(card)

        def take(key: str) -> str:
            return self._mrkdwn.read(rest.pop(key)) if isinstance(rest.get(key), str) else ""

        author = take("author_name") or self._mrkdwn.name(take("author_id"))
        if card.get("is_share") or card.get("is_msg_unfurl"):
            author = f"Forwarded from {author or 'someone'}:"
            rest.pop("author_link", None)
        lines = [author, take("pretext"), link(take("title_link"), take("title"))]
        # A forward has its words twice: as mrkdwn in `text`, and as blocks.
        forwarded = self._paragraphs(rest.pop("message_blocks", None))
        text = take("text")
        lines.append(forwarded or text)
        for field in _objects(card, "fields"):
            pair = (self._mrkdwn.read(str(field.get(key) or "")) for key in ("title", "value"))
            lines.append(": ".join(filter(None, pair)))
        rest.pop("fields", None)
        shown = "\n".join(filter(None, lines))
        for key, value in rest.items():
            if isinstance(value, str) and not _UNSEEN_KEY.fullmatch(key):
                more = self._mrkdwn.read(value)
                shown += "" if more in shown else f"\n{more}"
            elif more := self._paragraphs({key: value}):
                shown += f"\n{more}"
        return shown.strip("\n") or take("fallback")

    def _paragraphs(self, node: Any, separator: str = "\n\n") -> str:
        return separator.join(text for text in self._read(node) if text.strip())

    def _read(self, node: Any) -> Iterator[str]:
        if isinstance(node, str):
            yield node
        elif isinstance(node, list):
            for child in node:
                yield from self._read(child)
        elif isinstance(node, dict):
            yield from self._read_block(node)

    def _read_block(self, block: Json) -> Iterator[str]:
        kind = block.get("type")
        if kind == "rich_text_section":
            yield self._inline(block).strip("\n")
        elif kind == "rich_text_preformatted":
            yield fenced(self._inline(block))
        elif kind == "rich_text_quote":
            yield _quoted(self._inline(block))
        elif kind == "rich_text_list":
            yield self._list(block)
        elif kind == "mrkdwn" and isinstance(block.get("text"), str):
            yield self._mrkdwn.read(block["text"])
        elif kind == "raw_number":
            yield str(block.get("text") or block.get("value", ""))
        else:
            yield from self._read_fields(block)

    def _read_fields(self, block: Json) -> Iterator[str]:
        """Read a block of any kind. Its label and its address become one link."""
        fields = {key: value for key, value in block.items() if not _UNSEEN_KEY.fullmatch(key)}
        if block.get("type") in _CONTROLS:
            fields.pop("value", None)
        if isinstance(fields.get("url"), str):
            yield link(fields.pop("url"), self._paragraphs(fields.pop("text", None), " "))
        for key, value in fields.items():
            if key == "rows" and isinstance(value, list):
                yield self._table(value)
            else:
                yield from self._read(value)

    def _table(self, rows: list[Any]) -> str:
        """Slack sends an empty cell as null."""
        lines = []
        for row in rows:
            cells = [self._cell(cell) for cell in (row if isinstance(row, list) else [row])]
            lines.append(f"| {' | '.join(cells)} |")
            if len(lines) == 1:
                lines.append("|" + " --- |" * len(cells))
        return "\n".join(lines)

    def _cell(self, cell: Any) -> str:
        return self._paragraphs(cell, " ").replace("|", "\\|").replace("\n", "<br>")

    def _list(self, block: Json) -> str:
        # Four spaces at the start of a block would make it code.
        indent = " " * min(2 * _number(block, "indent"), 3)
        lines = []
        for number, item in enumerate(_objects(block, "elements"), _number(block, "offset") + 1):
            marker = f"{number}." if block.get("style") == "ordered" else "-"
            lines.append(f"{indent}{marker} {self._paragraphs(item)}")
        text = "\n".join(lines)
        return _quoted(text) if block.get("border") else text

    def _inline(self, block: Json) -> str:
        elements = _objects(block, "elements")
        texts = [self._element(element) for element in elements]
        shown = ""
        for element, text, after in zip(elements, texts, [*texts[1:], ""], strict=False):
            if element.get("type") != "text":
                text = spaced(shown, text, after)
            shown += _styled(text, element.get("style"))
        return shown

    def _element(self, element: Json) -> str:
        kind = str(element.get("type"))
        if kind == "text" and isinstance(element.get("text"), str):
            return str(element["text"])
        if kind in _MENTION_TOKENS:
            prefix, key = _MENTION_TOKENS[kind]
            return self._mrkdwn.token(f"{prefix}{element.get(key, '')}")
        if kind == "emoji":
            return f":{element.get('name', '')}:"
        label = element.get("fallback") or (_date(element) if kind == "date" else "")
        parts = [str(label), *self._read_block(element)]
        return " ".join(filter(None, parts))


def _objects(node: Json, key: str) -> list[Json]:
    items = node.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _number(block: Json, key: str) -> int:
    value = block.get(key)
    return value if isinstance(value, int) else 0


def _date(element: Json) -> str:
    try:
        return f"{datetime.fromtimestamp(int(element['timestamp']), UTC):%Y-%m-%d %H:%M} UTC"
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return ""


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip("\n").split("\n"))


def _styled(text: str, style: Any) -> str:
    words = text.strip()
    if not isinstance(style, dict) or not words:
        return text
    marked = words
    if style.get("code"):
        marked = f"`` {words} ``" if "`" in words else f"`{words}`"
    for name, mark in _MARKS:
        if style.get(name):
            marked = f"{mark}{marked}{mark}"
    return text.replace(words, marked, 1)
