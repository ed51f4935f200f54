"""Finds each `@Name` that stands for a person whom the reply may notify."""

from collections.abc import Iterator, Mapping

import regex

from panelist.adapters.common.markup.symbols import UNSPACED

_BROADCASTS = ("everyone", "here", "channel")
# A letter of an unspaced script may touch a mention on either side, as in `请@李明看一下`.
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_MENTION_START = regex.compile(rf"(?<!{_LETTER}[-._+]?|_[-._+]|[@/=<])@", regex.V1)
_NAME_CONTINUES = regex.compile(rf"[-._]?{_LETTER}|[\p{{M}}@/]", regex.V1)


class People:
    """Matches names in any letter case. A name that two people share is not a mention."""

    def __init__(self, people: Mapping[str, str]) -> None:
        self._ids: dict[str, set[str]] = {}
        for name, person in people.items():
            if name and name.lower() not in _BROADCASTS and regex.fullmatch(r"[\w-]+", person):
                self._ids.setdefault(name.lower(), set()).add(person)
        self._lengths = sorted({len(name) for name in people}, reverse=True)
        self.reach = self._lengths[0] + 3 if self._ids else 0
        """How many characters, from an `@` on, decide whether it is a mention."""

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, the end and the person's id of each mention. The longest name wins."""
        if not self._ids:
            return
        done = 0
        for at in _MENTION_START.finditer(text):
            for length in self._lengths:
                end = at.end() + length
                ids = self._ids.get(text[at.end() : end].lower()) if end <= len(text) else None
                if ids and at.start() >= done and not _NAME_CONTINUES.match(text, end):
                    done = end
                    if len(ids) == 1:
                        yield at.start(), end, min(ids)
                    break
