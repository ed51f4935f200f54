"""Describes a platform's markup, and writes one line of styled text in it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

GAP = "\u200b"
"""A zero-width space. Inside a token it stops the platform from acting, and readers see nothing."""

Style = Literal["strong", "em", "s", "code"]
_THIRD_BACKTICK = re.compile(r"(?<=``)(?=`)")
_LONGEST_NAME = 80


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    styles: tuple[Style, ...] = ()
    rendered: bool = False
    """True for a link or mention that is already in the platform's markup. It is never escaped
    or cut."""


class Dialect(ABC):
    """A platform's markup and limits."""

    limit: int
    """The largest size of one part, not counting the name that may be put in front."""
    name_room: int
    """The size that is kept free for that name."""
    most_parts: int
    """A reply that needs more parts is posted as its opening, with the whole text in a file."""
    marks: Mapping[Style, str]
    bullets: Sequence[str]
    """The bullet for each depth of a list."""
    heading_levels: int
    shows_language: bool
    has_backslash: bool
    """Whether a backslash makes the next mark literal."""
    pings: re.Pattern[str]
    """Matches the start of any token that could notify someone. `defuse` puts a `GAP` after it."""

    @abstractmethod
    def size(self, text: str) -> int:
        """Return the length of the text as the platform counts it."""

    @abstractmethod
    def link(self, label: str, url: str) -> str:
        """Return the markup for a link, or "" if the platform cannot make this link.

        `label` is already escaped. It is empty when the address itself should show.
        """

    def escape(self, text: str) -> str:
        return text

    def escape_marks(self, text: str, styled: bool) -> str:
        """Keep the platform from taking symbols in prose for its own marks."""
        return text

    def escape_line_start(self, line: str) -> str:
        """Keep the platform from taking a line of prose for a heading, a quote or a list item."""
        return line

    def indent(self, marker: str) -> str:
        """Return the indentation for the second and later lines of a list item."""
        return " " * len(marker)

    def wrap(self, style: Style, text: str, before: str, after: str) -> str:
        """Put a style's marks around `text`. `before` and `after` are the adjacent characters."""
        return f"{self.marks[style]}{text}{self.marks[style]}"

    def defuse(self, text: str) -> str:
        """Break every token that could notify someone."""
        return self.pings.sub(rf"\g<0>{GAP}", text)

    def write(self, spans: Sequence[Span], *, verbatim: bool = False) -> str:
        """Write one line. With `verbatim`, as in a code block, its symbols need no escaping."""
        if verbatim:
            line = self.escape("".join(span.text for span in spans))
        else:
            line = self._styled(spans, 0)
            if spans and not spans[0].rendered:
                line = self.escape_line_start(line)
        # Fences cannot nest, so three backticks in a row are broken up.
        return _THIRD_BACKTICK.sub(GAP, line)

    def signed(self, name: str, text: str) -> str:
        """Put a bold name in front of a part, for rooms where a persona cannot be shown."""
        name = " ".join(name.split())[:_LONGEST_NAME]
        # A fence, a list, a quote and a heading work only at the start of a line.
        separator = " " if re.match(r"[^\W\d]", text) else "\n"
        while name:
            label = self.write([Span(self.defuse(name), ("strong",))]) + ":" + separator
            if self.size(label) <= self.name_room:
                return label + text
            name = name[:-1]
        return text

    def _escaped(self, span: Span) -> str:
        if span.rendered:
            return span.text
        text = self.escape(span.text)
        return text if "code" in span.styles else self.escape_marks(text, bool(span.styles))

    def _styled(self, spans: Sequence[Span], depth: int) -> str:
        """Write spans that share their first `depth` styles, wrapping each run of the next."""
        runs: list[tuple[Style | None, str]] = []
        for style, run in groupby(spans, lambda span: _style_at(span, depth)):
            if style:
                runs.append((style, self._styled(list(run), depth + 1)))
            else:
                runs.append((None, "".join(map(self._escaped, run))))
        line = ""
        for index, (style, text) in enumerate(runs):
            # Marks take effect only where they touch the words, so spaces stay outside them.
            words = text if style == "code" else text.strip()
            if style and words:
                leading, _, trailing = text.partition(words)
                next_text = runs[index + 1][1] if index + 1 < len(runs) else ""
                before, after = (line + leading)[-1:], (trailing or next_text)[:1]
                text = leading + self.wrap(style, words, before, after) + trailing
            line += text
        return line


def _style_at(span: Span, depth: int) -> Style | None:
    return span.styles[depth] if depth < len(span.styles) else None
