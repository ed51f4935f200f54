"""Renders replies as Slack's mrkdwn, and as standard Markdown for its streaming calls.

A stream can only grow, so the first part's end is chosen on the source, by a rule that later
text cannot move backwards. The other parts are cut after rendering.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice
from types import MappingProxyType

from panelist.adapters.common.markup.blocks import Block, layout, literal
from panelist.adapters.common.markup.dialect import GAP, Dialect, Style
from panelist.adapters.common.markup.parser import sendable
from panelist.adapters.common.markup.people import People
from panelist.adapters.common.markup.source import closing_fence, ends_in_code, first_cut, remainder
from panelist.adapters.common.markup.split import ATTACHED, is_plain, split
from panelist.core.chat.posts import Part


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


_SLACK = _Slack()
signed = _SLACK.signed
_NOBODY = People({})

_CUT_MARKS = (2600, 3050, 3200, 3300, 3400, 3500)
"""The marks for `first_cut`, in bytes after escaping. The last leaves room for `ATTACHED`."""
_WORST_BYTES = {"&": 5, "<": 4, ">": 4, "@": 4, "`": 4}
_LONGEST_STREAM = 8000
"""This is in bytes of source. Slack is reported to refuse a stream from about 10,600 bytes."""

# Whether Slack decodes entities in a stream is not documented, so only gaps are used there.
_STREAM_PINGS = re.compile(
    r"(?:<|\]\()(?=\\?!(?:channel|here|everyone|group|subteam)|\\?@\w)"
    r"|(?:@|&#0{0,5}64;|&#x0{0,4}40;|&commat;)(?=everyone|here|channel)",
    re.IGNORECASE,
)
_STREAM_PING_REACH = 20
_TOKEN_START = re.compile(r"[@<]|&(?:[#c]|\Z)|\](?:\((?!h)|\Z)", re.IGNORECASE)


def render(
    markdown: str, people: Mapping[str, str], name: str = "", *, attach: bool = True
) -> list[Part]:
    """Split a reply into one or more parts. `name` goes in front of each and never moves a cut.

    Without `attach`, a very long reply is split like any other, with the same first part.
    """
    if is_plain(markdown, _SLACK):
        return [Part(signed(name, markdown))]
    markdown, known = sendable(markdown), People(people)
    cut = len(first_source(markdown))
    texts = [_first_text(markdown[:cut], known, alone=cut == len(markdown))]
    most = _SLACK.most_parts
    too_long = attach and len(markdown) > 2 * most * _SLACK.limit
    if cut < len(markdown) and not too_long:
        rest = split(layout(remainder(markdown, cut), _SLACK, known), _SLACK, _SLACK.limit)
        texts += islice(rest, most if attach else None)
    if too_long or (attach and len(texts) > most):
        return [Part(signed(name, texts[0] + ATTACHED), file=markdown)]
    return [Part(signed(name, text)) for text in texts]


def first_source(markdown: str) -> str:
    """Return the source of the first part. That is the whole reply if it fits in one message."""
    clean = sendable(markdown)
    cut = _earliest_cut(clean)
    if cut < len(clean) and _SLACK.size(clean) <= _LONGEST_STREAM:
        # The margin is for mentions, which are longer than the names that they replace.
        if _only_text(layout(clean, _SLACK, _NOBODY), _SLACK.limit - 100):
            return markdown
        if is_plain(clean, _SLACK):
            return markdown
    return markdown[:cut]


def streamable(markdown: str, people: Mapping[str, str], final: bool) -> str:
    """Return the first part as standard Markdown, with its pings defused.

    Until the reply is `final`, this leaves out an ending that later text could change. So the
    result for the start of a reply is always a start of the result for the whole reply.
    """
    markdown, known = sendable(markdown), People(people)
    text = (first_source(markdown) if final else markdown[: _earliest_cut(markdown)]).rstrip()
    end = len(text)
    if not final:
        reach = max(_STREAM_PING_REACH, known.reach)
        if undecided := _TOKEN_START.search(text, max(end - reach, 0)):
            end = undecided.start()
    shown, done = "", 0
    for start, stop, replacement in sorted(_stream_edits(text, known)):
        if done <= start < end:
            shown += text[done:start] + replacement
            done = stop
    return shown + text[done:end] + (closing_fence(text) if final else "")


def _stream_edits(text: str, people: People) -> Iterator[tuple[int, int, str]]:
    for found in _STREAM_PINGS.finditer(text):
        yield found.start(), found.end(), found[0] + GAP
    for start, end, person in people.find(text):
        if not ends_in_code(text[: start + 1]):
            yield start, end, f"<@{person}>"


def _earliest_cut(markdown: str) -> int:
    if len(markdown) * max(_WORST_BYTES.values()) < _CUT_MARKS[0]:
        return len(markdown)
    window = markdown[: _CUT_MARKS[-1]]
    sizes = list(accumulate(_WORST_BYTES.get(c) or len(c.encode()) for c in window))
    return first_cut(markdown, [bisect_right(sizes, mark) for mark in _CUT_MARKS])


def _first_text(source: str, people: People, alone: bool) -> str:
    """Try ever plainer layouts until one fits. `_WORST_BYTES` ensures that the last one does."""
    limit = _SLACK.limit - (0 if alone else _SLACK.size(ATTACHED))
    return (
        _only_text(layout(source, _SLACK, people), limit)
        or _only_text(layout(source, _SLACK, people, compact=True), limit)
        or _only_text(layout(source, _SLACK, _NOBODY), limit)
        or _only_text(literal(source, _SLACK), limit)
        or GAP
    )


def _only_text(blocks: list[Block], limit: int) -> str:
    """Return the blocks as one message, or an empty string if they need more than one."""
    texts = list(islice(split(blocks, _SLACK, limit), 2))
    return texts[0] if len(texts) == 1 else ""
