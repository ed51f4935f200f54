"""Renders the app's own messages, such as notices and answers to commands, as Slack's mrkdwn.

Agents' replies are sent as standard Markdown instead: see `markdown`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from types import MappingProxyType

from panelist.adapters.common.markup.blocks import layout
from panelist.adapters.common.markup.dialect import GAP, Dialect, Span, Style
from panelist.adapters.common.markup.parser import sendable
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.split import ATTACHED, is_plain, split
from panelist.core.chat.posts import Part

_OPENING_MARK = re.compile(r"(?<![^\W_])[*_~](?=\S)")
_CLOSING_MARK = re.compile(r"(?<=\S)[*_~](?![^\W_])")


class _Slack(Dialect):
    name_room = 410
    limit = 4000 - name_room
    most_parts = 6
    marks = MappingProxyType({"strong": "*", "em": "_", "s": "~", "code": "`"})
    bullets = ("•", "◦")
    heading_levels = 0
    # Slack would show the language as the first line of the code.
    shows_language = False
    has_backslash = False
    # Tokens in angle brackets need no gap here: `escape` has turned them into text.
    pings = re.compile(r"@(?=everyone|here|channel)", re.IGNORECASE)

    def size(self, text: str) -> int:
        return len(text.encode())

    def escape(self, text: str) -> str:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def escape_line_start(self, line: str) -> str:
        # Slack reads even an escaped `>` as a quote.
        return GAP + line if line.startswith("&gt;") else line

    def write(self, spans: Sequence[Span], *, verbatim: bool = False) -> str:
        return super().write(spans if verbatim else _with_symbols_as_code(spans), verbatim=verbatim)

    def link(self, label: str, url: str) -> str:
        return f"<{self.escape(url)}|{label}>" if label else f"<{self.escape(url)}>"

    def indent(self, marker: str) -> str:
        return "    "

    def wrap(self, style: Style, text: str, before: str, after: str) -> str:
        # Slack ignores a mark that touches a letter, as every mark in Japanese does.
        wrapped = super().wrap(style, text, before, after)
        if before.isalnum():
            wrapped = GAP + wrapped
        if after.isalnum():
            wrapped += GAP
        return wrapped


def _with_symbols_as_code(spans: Sequence[Span]) -> list[Span]:
    """mrkdwn has no escapes, so a word such as `__init__.py` keeps its symbols by being code."""
    closing: set[str] = set()
    words: list[Span] = []
    for word in reversed([word for span in spans for word in _words(span)]):
        if not (word.rendered or "code" in word.styles or "://" in word.text):
            closing.update(_CLOSING_MARK.findall(word.text))
            closing.update(_Slack.marks[style] for style in word.styles)
            if "`" not in word.text and closing.intersection(_OPENING_MARK.findall(word.text)):
                word = word._replace(styles=(*word.styles, "code"))
        words.append(word)
    return words[::-1]


def _words(span: Span) -> Iterator[Span]:
    if span.rendered or not _OPENING_MARK.search(span.text):
        yield span
    else:
        yield from (span._replace(text=word) for word in re.findall(r"\s+|\S+", span.text))


_SLACK = _Slack()
signed = _SLACK.signed


def render(
    markdown: str, people: Mapping[str, str], name: str = "", *, attach: bool = True
) -> list[Part]:
    """Split a text into one or more parts. `name` goes in front of each and never moves a cut.

    A very long text becomes an opening and a file. Without `attach`, it is split like any other.
    """
    if is_plain(markdown, _SLACK):
        return [Part(signed(name, markdown))]
    markdown = sendable(markdown)
    most = _SLACK.most_parts
    source = markdown[: 2 * most * _SLACK.limit] if attach else markdown
    blocks = layout(source, _SLACK, People(people))
    limit = _SLACK.limit - _SLACK.size(ATTACHED)
    texts = list(islice(split(blocks, _SLACK, limit), most + 1 if attach else None)) or [GAP]
    if attach and (len(texts) > most or source != markdown):
        return [Part(signed(name, texts[0] + ATTACHED), file=markdown)]
    return [Part(signed(name, text)) for text in texts]
