"""Finds `@Name` of the people whom a reply may notify."""

from collections.abc import Iterator, Mapping

import regex

_BROADCASTS = ("everyone", "here", "channel")
_STARTS = regex.compile(r"(?<![\p{L}\p{N}@/=<]|\w[-._+])@")
_GOES_ON = regex.compile(r"[\p{L}\p{N}\p{M}@/]|[-._][\p{L}\p{N}]")


class People:
    """Names in any letter case. One that two people share stays text."""

    def __init__(self, people: Mapping[str, str]) -> None:
        self._ids: dict[str, set[str]] = {}
        for name, person in people.items():
            if name and name.lower() not in _BROADCASTS and regex.fullmatch(r"[\w-]+", person):
                self._ids.setdefault(name.lower(), set()).add(person)
        self._lengths = sorted({len(name) for name in people}, reverse=True)
        self.reach = self._lengths[0] + 3 if self._ids else 0
        """How many characters, from an `@` on, decide whether it is a mention."""

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, the end and the person's id of each mention. The longest name wins."""
        done = 0
        for at in _STARTS.finditer(text) if self._ids else ():
            for length in self._lengths:
                end = at.end() + length
                ids = self._ids.get(text[at.end() : end].lower()) if end <= len(text) else None
                if ids and at.start() >= done and not _GOES_ON.match(text, end):
                    done = end
                    if len(ids) == 1:
                        yield at.start(), end, min(ids)
                    break
