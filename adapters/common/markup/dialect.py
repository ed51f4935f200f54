"""What differs between platforms, and the writing of one line of styled text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

GAP = "\u200b"
"""A zero-width space: it breaks a token for the platform and leaves it whole for the reader."""

Style = Literal["strong", "em", "s", "code"]
_THIRD_BACKTICK = re.compile(r"(?<=``)(?=`)")


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    styles: tuple[Style, ...] = ()
    ready: bool = False
    """A link or a mention, already in the platform's markup: never escaped and never cut."""


class Dialect(ABC):
    """A platform's markup and limits."""

    limit: int
    """The size of one part, without the name that may be put in front."""
    name_room: int
    most_parts: int
    """A longer reply becomes an opening and a file."""
    marks: Mapping[Style, str]
    bullets: Sequence[str]
    """By depth."""
    heading_levels: int
    shows_language: bool
    has_backslash: bool
    """Whether a backslash makes the next mark literal."""
    pings: re.Pattern[str]
    """Matches the start of whatever could notify; a gap goes after it."""

    @abstractmethod
    def size(self, text: str) -> int:
        """The length as the platform counts it."""

    @abstractmethod
    def link(self, label: str, url: str) -> str:
        """`label` is escaped already, and empty when the address is to show. Returns nothing
        for a link that the platform cannot make."""

    def escape(self, text: str) -> str:
        return text

    def indent(self, marker: str) -> str:
        """What stands before the later lines of a list item."""
        return " " * len(marker)

    def wrap(self, style: Style, text: str, before: str, after: str) -> str:
        """`text` in a style, between its neighbouring characters."""
        return f"{self.marks[style]}{text}{self.marks[style]}"

    def defuse(self, text: str) -> str:
        return self.pings.sub(rf"\g<0>{GAP}", text)

    def write(self, spans: Sequence[Span]) -> str:
        """One line. Neither platform can nest fences, so no three backticks stay in a row."""
        return _THIRD_BACKTICK.sub(GAP, self._styled(spans, 0))

    def signed(self, name: str, text: str) -> str:
        """A part with a bold name in front, for where the platform cannot show a persona."""
        name = " ".join(name.split())[:80]
        # A fence, a list, a quote and a heading work only at the start of a line.
        joint = " " if re.match(r"[^\W\d]", text) else "\n"
        while name:
            label = self.write([Span(self.defuse(name), ("strong",))]) + ":" + joint
            if self.size(label) <= self.name_room:
                return label + text
            name = name[:-1]
        return text

    def _styled(self, spans: Sequence[Span], depth: int) -> str:
        runs: list[tuple[tuple[Style, ...], str]] = []
        for style, run in groupby(spans, lambda span: span.styles[depth : depth + 1]):
            if style:
                runs.append((style, self._styled(list(run), depth + 1)))
            else:
                runs.append(((), "".join(s.text if s.ready else self.escape(s.text) for s in run)))
        line = ""
        for index, (style, text) in enumerate(runs):
            # Marks take effect only where they touch the words.
            if style and (words := text if style == ("code",) else text.strip()):
                lead, _, trail = text.partition(words)
                after = trail or (runs[index + 1][1] if index + 1 < len(runs) else "")
                text = lead + self.wrap(style[0], words, (line + lead)[-1:], after[:1]) + trail
            line += text
        return line
