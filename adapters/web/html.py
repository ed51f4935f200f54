"""Markdown as HTML that is safe to insert: no tag is taken from the text and nothing is loaded."""

from collections.abc import Iterable, Sequence
from html import escape

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from panelist.adapters.common.markup.parser import BARE_URL, new_parser, parse
from panelist.adapters.common.markup.people import People


class _Renderer(RendererHTML):
    """The base class finds these rules by the names of the tokens."""

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        text = tokens[idx].content
        if tokens[idx].level and _in_link(tokens, idx):
            return escape(text)
        html, done = "", 0
        for found in BARE_URL.finditer(text):
            html += _with_mentions(text[done : found.start()], env["names"])
            html += _anchor(found[0]) + escape(found[0]) + "</a>"
            done = found.end()
        return html + _with_mentions(text[done:], env["names"])

    text_special = text

    def link_open(
        self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType
    ) -> str:
        return _anchor(str(tokens[idx].attrGet("href")))

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # Loading a picture would hand its address, and whatever a model put in it, to a stranger.
        source = str(tokens[idx].attrGet("src"))
        label = escape(tokens[idx].content or source)
        return label if _in_link(tokens, idx) else f"{_anchor(source)}{label}</a>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # The page's policy forbids style attributes.
        align = str(tokens[idx].attrGet("style") or "left").removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{align}">'

    td_open = th_open


def _in_link(tokens: Sequence[Token], index: int) -> bool:
    ends = (tokens[i] for i in range(index, -1, -1) if tokens[i].tag == "a")
    return next((token.nesting > 0 for token in ends), False)


def _anchor(url: str) -> str:
    return f'<a href="{escape(url)}" target="_blank" rel="noopener noreferrer">'


def _with_mentions(text: str, names: People) -> str:
    html, done = "", 0
    for start, end, _ in names.find(text):
        html += f'{escape(text[done:start])}<span class="mention">{escape(text[start:end])}</span>'
        done = end
    return html + escape(text[done:])


_RENDERER = _Renderer()
_OPTIONS = new_parser().options
_OPTIONS["breaks"] = True


def to_html(markdown: str, names: Iterable[str] = ()) -> str:
    """`@name` of one of `names` is highlighted."""
    tokens = parse(markdown)
    if tokens is None:
        return f"<pre>{escape(markdown)}</pre>"
    return _RENDERER.render(tokens, _OPTIONS, {"names": People(dict.fromkeys(names, "agent"))})
