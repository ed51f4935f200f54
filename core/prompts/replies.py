"""Turns a model's raw output into what the room may see: the agent's own words only."""

import re
from collections.abc import Iterable

from panelist.core.support.secrets import redact_partial, storable
from panelist.core.team import fold

PASS = "[pass]"
CUE = "[Panel]"
"""The label of the lines that Panelist itself adds to a transcript."""

_TAGS = ("think", "thinking", "thought", "reasoning", "scratchpad", "tool_call", "function_calls")
_ANY_TAG = "|".join(_TAGS)
_HIDDEN = re.compile(
    rf"(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)|<(?P<tag>{_ANY_TAG})>.*?(?:</(?P=tag)>|\Z)"
    rf"|(?P<stray></(?:{_ANY_TAG})>)|<\|(?:im_end|im_start|endoftext|eot_id)\|>",
    re.DOTALL | re.IGNORECASE,
)
_DECORATION = '*_#[]()@"“ \t'
_LABEL = re.compile(
    r"""[ \t]*+(?:\#++[ \t]*+)?["“]?(?P<open>[*_]{0,3})
        \[?(?P<at>@?)(?P<name>[^:：\n*\]"]{1,80}?)\]?
        (?:(?P=open)[:：]|[:：](?P=open))(?!//)[ \t]*""",
    re.VERBOSE,
)


class Cleaner:
    """Removes reasoning, tool-call text, the agent's own label and lines written for others."""

    def __init__(self, own_names: Iterable[str], other_names: Iterable[str]) -> None:
        self._own = _forms((*own_names, "assistant"))
        self._others = _forms(other_names) - self._own

    def final(self, raw: str) -> str:
        """Return the reply. It is `PASS` if the agent passed, and empty if nothing is left."""
        text = self._own_lines(_without_hidden(storable(raw)))
        if _bare(text) == PASS or text == "PASS":
            return PASS
        if text.lower().endswith(PASS):
            return text[: -len(PASS)].rstrip()
        return text

    def partial(self, raw: str) -> str:
        """Return the part of an unfinished reply that `final` is sure to keep."""
        text = _without_hidden(redact_partial(storable(raw)))
        for marker in (PASS, "<|im_end|>", *(f"<{tag}>" for tag in _TAGS)):
            start = text.rfind(marker[0], max(0, len(text) - len(marker) - 2))
            if start >= 0 and marker.startswith(text[start:].lower().rstrip("*_`. \n")):
                text = text[:start]
        whole, _, last = text.rpartition("\n")
        text = self._own_lines(whole if self._may_become_label(last) else text)
        return "" if "PASS".startswith(text.strip("*_`")) else text

    def _may_become_label(self, line: str) -> bool:
        while (label := _LABEL.match(line)) and fold(label["name"].strip()) in self._own:
            line = line[label.end() :]
        begun = fold(line.strip(_DECORATION + ":："))
        return any(name.startswith(begun) for name in (*self._own, *self._others, "panel"))

    def _own_lines(self, text: str) -> str:
        kept: list[str] = []
        mine, in_code, spoke = True, False, False
        for line in text.split("\n"):
            label = None if in_code else _LABEL.match(line)
            while label and fold(label["name"].strip()) in self._own:
                mine, line = True, line[label.end() :]
                label = _LABEL.match(line)
            # "@critic: your view?" speaks to the critic, not as the critic.
            foreign = label and not label["at"] and fold(label["name"].strip()) in self._others
            if foreign or (not in_code and line.startswith(CUE)):
                mine = False
            elif not (spoke or in_code or line.strip()):
                mine = True  # an opening echo of the transcript ends with its paragraph
            if (
                not spoke
                and fold(line.strip(_DECORATION)) in self._own
                and line.startswith(("#", "*"))
            ):
                continue
            in_code ^= line.count("```") % 2 == 1
            if mine:
                kept.append(line)
                spoke = spoke or bool(line.strip())
        return "\n".join(kept).strip()


def _forms(names: Iterable[str]) -> set[str]:
    """Return the names with and without an article, since small models write "The critic:"."""
    return {article + fold(name) for name in names for article in ("", "a ", "an ", "the ")}


def _without_hidden(text: str) -> str:
    if "<" not in text:
        return text
    kept, start = "", 0
    for found in _HIDDEN.finditer(text):
        kept += text[start : found.start()] + (found["code"] or "")
        if found["stray"]:  # some templates open the reasoning block in the prompt
            kept = ""
        start = found.end()
    return kept + text[start:]


def _bare(text: str) -> str:
    return text.strip("*_`\"'. \n").lower()
