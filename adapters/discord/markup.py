"""Renders replies in Discord's Markdown, within its limit of 2,000 code points a message."""

import re
from collections.abc import Mapping
from itertools import islice
from types import MappingProxyType

import regex

from panelist.adapters.common.markup.blocks import layout, literal
from panelist.adapters.common.markup.dialect import GAP, Dialect, Style
from panelist.adapters.common.markup.parser import sendable
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.split import ATTACHED, is_plain, split
from panelist.adapters.common.markup.urls import BARE_URL
from panelist.core.chat.posts import Part

_MARK = regex.compile(
    rf"""(?P<url>{BARE_URL.pattern})
      | (?P<spaced_star>(?<=[ ])\*(?=[ ]))
      | [*`]
      | \\(?![0-9A-Za-z\s])
      | (?<![0-9A-Za-z])_ | _(?![0-9A-Za-z])
      | ~(?=~|\Z) | (?<=~)~
      | (?<=[ ])\|(?=\|[ ]) | (?<=[\w)])\|(?=\|[\w(])  # `a || b`, but not a `||spoiler||`
    """,
    regex.VERBOSE,
)
"""What Discord could take for a mark. Nothing else is escaped, as notifications show escapes."""
_BLOCK_START = regex.compile(r"^\s*(?:\d+(?=\. )|(?=(?:#{1,3}|-|\*|>|>>>) ))")


class _Discord(Dialect):
    name_room = 100
    limit = 2000 - name_room
    most_parts = 10
    marks = MappingProxyType({"strong": "**", "em": "*", "s": "~~", "code": "`"})
    bullets = ("-",)
    heading_levels = 3
    shows_language = True
    has_backslash = True
    pings = re.compile(r"@(?=everyone|here)|<@(?=[!&]?\d)", re.IGNORECASE)

    def size(self, text: str) -> int:
        return len(text)

    def escape_marks(self, text: str, styled: bool) -> str:
        def escaped(found: regex.Match[str]) -> str:
            is_harmless = found["url"] or (found["spaced_star"] and not styled)
            return found[0] if is_harmless else "\\" + found[0]

        return _MARK.sub(escaped, text)

    def escape_line_start(self, line: str) -> str:
        return _BLOCK_START.sub(lambda found: found[0] + "\\", line)

    def link(self, label: str, url: str) -> str:
        # Discord masks web addresses only, and never behind a label that holds one.
        if not label:
            return f"<{url}>"
        if url.lower().startswith("mailto:") or "://" in label:
            return ""
        return f"[{label}]({url.replace('(', '%28').replace(')', '%29')})"

    def wrap(self, style: Style, text: str, before: str, after: str) -> str:
        if style == "code" and "`" in text:
            return f"`` {text} ``"
        wrapped = super().wrap(style, text, before, after)
        # Where bold and italic text touch, Discord would pair their stars wrongly.
        return GAP + wrapped if before == "*" and wrapped.startswith("*") else wrapped


_DISCORD = _Discord()
signed = _DISCORD.signed


def render(
    markdown: str, people: Mapping[str, str], name: str = "", *, attach: bool = True
) -> list[Part]:
    """Return the reply's parts, at least one. `name` goes in front of each without moving a cut.

    Without `attach`, a very long reply is split like any other.
    """
    if is_plain(markdown, _DISCORD):
        return [Part(signed(name, markdown))]
    markdown = sendable(markdown)
    most = _DISCORD.most_parts
    if not attach:
        return [Part(signed(name, text)) for text in _texts(markdown, people, None)]
    if len(markdown) <= 2 * most * _DISCORD.limit:
        texts = _texts(markdown, people, most + 1)
        if len(texts) <= most:
            return [Part(signed(name, text)) for text in texts]
    opening = _opening(markdown, people, _DISCORD.limit - len(ATTACHED))
    return [Part(signed(name, opening + ATTACHED), file=markdown)]


def preview(markdown: str, people: Mapping[str, str], name: str = "") -> str:
    """Render as much of an unfinished reply as one message holds, with its fences closed."""
    if is_plain(markdown, _DISCORD):
        return signed(name, markdown)
    # A new message notifies at once, and `@Ann` may yet turn out to be `@Anna`.
    undecided = markdown.find("@", max(len(markdown) - People(people).reach + 1, 0))
    settled = markdown if undecided < 0 else markdown[:undecided]
    return signed(name, _opening(sendable(settled), people, _DISCORD.limit))


def _opening(markdown: str, people: Mapping[str, str], limit: int) -> str:
    return _texts(markdown[: 3 * limit], people, 1, limit)[0]


def _texts(
    markdown: str, people: Mapping[str, str], most: int | None, limit: int = _DISCORD.limit
) -> list[str]:
    # Markup with no text in it shows as typed; Discord refuses an empty message.
    return (
        list(islice(split(layout(markdown, _DISCORD, People(people)), _DISCORD, limit), most))
        or list(islice(split(literal(markdown, _DISCORD), _DISCORD, limit), most))
        or [GAP]
    )
