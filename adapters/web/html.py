"""Turns Markdown into HTML that is safe to insert. No tag comes from the text, and nothing in
the result makes the browser load anything."""

from collections.abc import Iterable, Sequence
from html import escape

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from panelist.adapters.common.markup.parser import new_parser, parse
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.urls import BARE_URL


class _Renderer(RendererHTML):
    """markdown-it calls the method that has the name of each token's type."""

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        text = tokens[idx].content
        if tokens[idx].level and _in_link(tokens, idx):
            return escape(text)
        return _with_links(text, env["names"])

    text_special = text

    def link_open(
        self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType
    ) -> str:
        return _link_tag(str(tokens[idx].attrGet("href")))

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # Loading the picture would send its URL, with anything a model put in it, to another host.
        source = str(tokens[idx].attrGet("src"))
        label = escape(tokens[idx].content or source)
        return label if _in_link(tokens, idx) else f"{_link_tag(source)}{label}</a>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # The page's content security policy forbids style attributes.
        align = str(tokens[idx].attrGet("style") or "left").removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{align}">'

    td_open = th_open


def _in_link(tokens: Sequence[Token], index: int) -> bool:
    """Whether the nearest link tag before this token opens a link."""
    for earlier in range(index, -1, -1):
        if tokens[earlier].tag == "a":
            return tokens[earlier].nesting > 0
    return False


def _link_tag(url: str) -> str:
    return f'<a href="{escape(url)}" target="_blank" rel="noopener noreferrer">'


def _with_links(text: str, names: People) -> str:
    html, position = "", 0
    for found in BARE_URL.finditer(text):
        html += _with_mentions(text[position : found.start()], names)
        html += _link_tag(found[0]) + escape(found[0]) + "</a>"
        position = found.end()
    return html + _with_mentions(text[position:], names)


def _with_mentions(text: str, names: People) -> str:
    html, position = "", 0
    for start, end, _ in names.find(text):
        html += (
            f'{escape(text[position:start])}<span class="mention">{escape(text[start:end])}</span>'
        )
        position = end
    return html + escape(text[position:])


_RENDERER = _Renderer()
_OPTIONS = new_parser().options
_OPTIONS["breaks"] = True


def to_html(markdown: str, names: Iterable[str] = ()) -> str:
    """Render Markdown, and highlight each `@name` that is one of `names`."""
    tokens = parse(markdown)
    if tokens is None:
        return f"<pre>{escape(markdown)}</pre>"
    return _RENDERER.render(tokens, _OPTIONS, {"names": _mentionable(names)})


def plain_to_html(text: str, names: Iterable[str] = ()) -> str:
    """Show text exactly as it was typed, with its links and mentions marked."""
    return f'<p class="typed">{_with_links(text, _mentionable(names))}</p>' if text else ""


def _mentionable(names: Iterable[str]) -> People:
    return People(dict.fromkeys(names, "agent"))
