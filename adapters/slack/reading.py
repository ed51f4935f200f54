"""Turns what Slack sends (mrkdwn, rich text, forwards) into readable Markdown."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from panelist.adapters.slack.api import Json
from panelist.core.team import APP_NAME

_TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_REFERENCE = re.compile(r"<(?:[@#]|!subteam\^)(\w+)[|>]")
_FENCED = re.compile(r"```(.+?)```", re.DOTALL)
_QUOTE_END = re.compile(r"^(>.*\n)(?=[^>\n])", re.MULTILINE)
_MARKS = (("strike", "~~"), ("italic", "_"), ("bold", "**"))


def references(message: Json) -> list[str]:
    """List the ids of the people, channels and user groups that a message names."""
    texts = [message.get("text"), *(a.get("text") for a in message.get("attachments") or ())]
    return list(dict.fromkeys(id for text in texts for id in _REFERENCE.findall(text or "")))


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _fenced(code: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return "\n".join((fence, code.strip("\n"), fence))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip("\n").split("\n"))


def _link(url: str, label: str) -> str:
    """Slack turns a typed address into a link whose label is what was typed."""
    if not label or label in (url, url.partition(":")[2].removeprefix("//")):
        return url.removeprefix("mailto:")
    return f"[{label}]({url})"


class Reader:
    """Reads one message.

    With `for_mentions`, people and their groups are given by bare id. A mention of somebody who
    shares an agent's name then does not address that agent.
    """

    def __init__(
        self,
        app: str,
        name: Callable[[str], str],
        agent: Callable[[str], str],
        *,
        for_mentions: bool = False,
    ) -> None:
        self._app = app
        self._name = name
        self._agent = agent
        self._for_mentions = for_mentions
        self.mentions_people = False

    def own_words(self, message: Json) -> str:
        """Read what the author wrote. Rich text is preferred, since it marks code and quotes."""
        return self._blocks_or_nothing(message.get("blocks")) or self.mrkdwn(
            message.get("text") or ""
        )

    def forwarded(self, message: Json) -> str:
        """Quote the shared messages, pasted tables, link previews and other apps' cards."""
        quotes = []
        for card in message.get("attachments") or ():
            nested = (b.get("message") or {} for b in card.get("message_blocks") or ())
            blocks = [
                *(card.get("blocks") or ()),
                *(b for m in nested for b in m.get("blocks", ())),
            ]
            author = card.get("author_name") or self._name(card.get("author_id") or "")
            shared = card.get("is_share") or card.get("is_msg_unfurl")
            lines = [
                f"Forwarded from {author or 'someone'}:" if shared else "",
                *(self.mrkdwn(card.get(key) or "") for key in ("pretext", "title")),
                self.mrkdwn(card.get("text") or "") or self._blocks_or_nothing(blocks),
                *(
                    self.mrkdwn(f"{field.get('title', '')}: {field.get('value', '')}")
                    for field in card.get("fields") or ()
                ),
            ]
            if text := "\n".join(filter(None, lines)) or self.mrkdwn(card.get("fallback") or ""):
                quotes.append(_quoted(text))
        return "\n\n".join(quotes)

    def mrkdwn(self, text: str) -> str:
        """In Slack a fence needs no line of its own, and a quote ends with its line."""
        pieces = []
        for index, piece in enumerate(_FENCED.split(text)):
            piece = self.line(piece)
            pieces.append(_fenced(piece) if index % 2 else _QUOTE_END.sub(r"\1\n", piece).strip())
        return "\n".join(filter(None, pieces))

    def line(self, text: str) -> str:
        """Read text that has only tokens and entities, such as a slash command."""
        pieces = _TOKEN.split(text)
        shown = _unescaped(pieces[0])
        for target, label, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            token = self._token(_unescaped(target), _unescaped(label or ""))
            shown += _spaced(shown, token, after) + _unescaped(after)
        return shown

    def _token(self, target: str, label: str) -> str:
        if target.startswith("@"):
            return self._person(target[1:], label)
        if target.startswith("#"):
            return f"#{label or self._name(target[1:]) or target[1:]}"
        if target.startswith("!subteam^"):
            return self._group(target.partition("^")[2], label)
        if target in ("!here", "!channel", "!everyone", "!group"):
            return self._other_mention(target[1:], target[1:])
        if target.startswith("!"):
            return label or target[1:]
        if ":" in target:
            return _link(target, label)
        return f"<{target}|{label}>" if label else f"<{target}>"

    def _person(self, id: str, label: str = "") -> str:
        return (
            f"@{APP_NAME}" if id == self._app else self._other_mention(id, self._name(id) or label)
        )

    def _group(self, id: str, label: str = "") -> str:
        agent = self._agent(id)
        return f"@{agent}" if agent else self._other_mention(id, label.removeprefix("@"))

    def _other_mention(self, id: str, name: str) -> str:
        self.mentions_people = True
        return id if self._for_mentions else f"@{name or id}"

    def _blocks_or_nothing(self, blocks: Any) -> str:
        """Slack keeps adding kinds of block. One of an unforeseen shape must not lose a message."""
        try:
            return self._blocks(blocks or [])
        except (AttributeError, TypeError, ValueError):
            return ""

    def _blocks(self, blocks: list[Json]) -> str:
        return "\n\n".join(text for block in blocks for text in self._block(block) if text.strip())

    def _block(self, block: Json) -> Iterator[str]:
        kind, children = block.get("type"), block.get("elements") or []
        if kind == "rich_text_section":
            yield self._inline(children).strip("\n")
        elif kind == "rich_text_preformatted":
            yield _fenced(self._inline(children))
        elif kind == "rich_text_quote":
            yield _quoted(self._inline(children))
        elif kind == "rich_text_list":
            yield self._list(block)
        elif kind == "table":
            rows = [[self._blocks([cell]) for cell in row if cell] for row in block.get("rows", ())]
            if rows:
                rows.insert(1, ["---"] * len(rows[0]))
            yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        elif isinstance(text := block.get("text"), str):
            yield self.mrkdwn(text) if kind == "mrkdwn" else text
        else:
            for child in (text, *(block.get("fields") or ()), *children):
                if child and child.get("type") != "button":
                    yield from self._block(child)

    def _list(self, block: Json) -> str:
        # Four spaces at the start of a block would make it code.
        indent = " " * min(2 * (block.get("indent") or 0), 3)
        items = enumerate(block.get("elements") or (), (block.get("offset") or 0) + 1)
        ordered = block.get("style") == "ordered"
        lines = []
        for number, item in items:
            marker = f"{number}." if ordered else "-"
            lines.append(f"{indent}{marker} {self._blocks([item])}")
        text = "\n".join(lines)
        return _quoted(text) if block.get("border") else text

    def _inline(self, elements: list[Json]) -> str:
        texts, shown = [self._element(element) for element in elements], ""
        for element, text, after in zip(elements, texts, [*texts[1:], ""], strict=False):
            if element.get("type") in ("user", "usergroup"):
                text = _spaced(shown, text, after)
            shown += _styled(text, element.get("style"))
        return shown

    def _element(self, element: Json) -> str:
        match element.get("type"):
            case "user":
                return self._person(element.get("user_id", ""))
            case "usergroup":
                return self._group(element.get("usergroup_id", ""))
            case "channel":
                return self._token(f"#{element.get('channel_id', '')}", "")
            case "broadcast":
                return self._token(f"!{element.get('range', 'here')}", "")
            case "link":
                return _link(element.get("url", ""), element.get("text") or "")
            case "emoji":
                return f":{element.get('name', '')}:"
        return str(element.get("text") or element.get("fallback") or element.get("value") or "")


def _spaced(before: str, token: str, after: str) -> str:
    """A native mention needs no space around it, but `@name` does."""
    if not token.startswith("@"):
        return token
    if before[-1:].isalnum():
        token = f" {token}"
    if after[:1].isalnum():
        token = f"{token} "
    return token


def _styled(text: str, style: Any) -> str:
    core = text.strip()
    if not isinstance(style, dict) or not core:
        return text
    marked = core
    if style.get("code"):
        marked = f"`` {core} ``" if "`" in core else f"`{core}`"
    for name, mark in _MARKS:
        if style.get(name):
            marked = f"{mark}{marked}{mark}"
    return text.replace(core, marked, 1)
