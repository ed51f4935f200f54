"""Turns a paragraph's tokens into lines of spans, with links made and pings defused."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from markdown_it.token import Token

from panelist.adapters.common.markup.dialect import Dialect, Span, Style
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.urls import BARE_URL

_STYLES: dict[str, Style] = {"strong": "strong", "em": "em", "s": "s"}
_URL = re.compile(r"https?://\S+")
_CLEAR_END_OF_URL = re.compile(r"""[.,:;)"']*(?:\s|\Z)""")
_BREAK = Span("\n", rendered=True)


def plain(tokens: Sequence[Token]) -> str:
    """Return the text on one line, without styles, with each link followed by its address."""
    text, link, start = "", None, 0
    for token in tokens:
        if token.type == "link_open":
            link, start = token, len(text)
        elif token.type == "link_close" and link:
            text = text[:start] + _spelled_out(text[start:], link)
        elif token.type == "image":
            text += _spelled_out(plain(token.children or ()), token)
        else:
            text += " " if token.type.endswith("break") else token.content
    return text.replace("\n", " ")


def _address(link: Token) -> str:
    return str(link.attrGet("href") or link.attrGet("src") or "")


def _title(link: Token) -> str:
    title = link.attrGet("title")
    return f" ({' '.join(str(title).split())})" if title else ""


def _spelled_out(label: str, link: Token) -> str:
    url = _address(link)
    if label and url and label != url and link.markup != "autolink":
        return f"{label} ({url}){_title(link)}"
    return (label or url) + _title(link)


class Inline:
    def __init__(self, dialect: Dialect, people: People) -> None:
        self._dialect = dialect
        self._people = people

    def lines(self, tokens: Sequence[Token], *styles: Style) -> list[list[Span]]:
        """Return the spans of each line. `styles` apply to all of the text."""
        lines: list[list[Span]] = [[]]
        # Adjacent spans are joined first, or an escape could hide half of a ping.
        runs = groupby(self._spans(tokens, styles), lambda span: (span.styles, span.rendered))
        for (run_styles, rendered), run in runs:
            if not rendered:
                lines[-1] += self._text_with_urls("".join(span.text for span in run), run_styles)
                continue
            for span in run:
                if span is _BREAK:
                    lines.append([])
                else:
                    lines[-1].append(span)
        return lines

    def _spans(self, tokens: Sequence[Token], outer: tuple[Style, ...]) -> Iterator[Span]:
        stack = list(outer)
        rest = iter(tokens)
        for token in rest:
            styles = tuple(dict.fromkeys(stack))
            if token.tag in _STYLES and token.nesting > 0:
                stack.append(_STYLES[token.tag])
            elif token.tag in _STYLES and token.nesting < 0:
                stack.pop()
            elif token.type.endswith("break"):
                yield _BREAK
            elif token.type == "code_inline":
                yield Span(token.content, (*styles, "code"))
            elif token.type == "link_open":
                label = list(takewhile(lambda inner: inner.type != "link_close", rest))
                yield from self._link(plain(label), token, styles)
            elif token.type == "image":
                yield from self._link(plain(token.children or ()), token, styles)
            elif token.content:
                yield Span(token.content, styles)

    def _link(self, label: str, link: Token, styles: tuple[Style, ...]) -> Iterator[Span]:
        dialect, url = self._dialect, _address(link)
        bare = label == url or (link.markup == "autolink" and not url.startswith("mailto:"))
        shown = "" if bare else dialect.escape_marks(dialect.escape(dialect.defuse(label)), False)
        markup = dialect.link(shown, self._safe_url(url))
        if url and markup and self._fits(markup):
            yield Span(markup, styles, rendered=True)
            yield Span(_title(link), styles)
        else:
            yield Span(_spelled_out(label, link), styles)

    def _safe_url(self, url: str) -> str:
        """Defuse a ping in an address by percent-encoding its `@`. A `GAP` would break the link."""
        return self._dialect.pings.sub(lambda found: found[0].replace("@", "%40"), url)

    def _text_with_urls(self, text: str, styles: tuple[Style, ...]) -> Iterator[Span]:
        """Make a link of an address that other text touches, so that it ends where it should."""
        done = 0
        if "code" not in styles:
            for url in BARE_URL.finditer(text):
                markup = self._dialect.link("", self._safe_url(url[0]))
                if not _CLEAR_END_OF_URL.match(text, url.end()) and self._fits(markup):
                    yield from self._text(text[done : url.start()], styles)
                    yield Span(markup, styles, rendered=True)
                    done = url.end()
        yield from self._text(text[done:], styles)

    def _fits(self, link: str) -> bool:
        return self._dialect.size(link) <= self._dialect.limit * 3 // 4

    def _text(self, text: str, styles: tuple[Style, ...]) -> Iterator[Span]:
        done = 0
        if "@" in text and "code" not in styles:
            text = _URL.sub(lambda url: self._safe_url(url[0]), text)
            for start, end, person in self._people.find(text):
                yield Span(self._dialect.defuse(text[done:start]), styles)
                yield Span(f"<@{person}>", styles, rendered=True)
                done = end
        if text[done:]:
            yield Span(self._dialect.defuse(text[done:]), styles)
