"""Turns a model's raw output into its reply.

Only what is certainly not the agent's message is removed: its own label, an opening block of
reasoning, tool-call syntax, and a teammate's turn that it went on to write. In doubt, text stays.
"""

import re
from collections.abc import Iterable

from panelist.core.prompts.run_ons import Speakers, read_label, run_on_start, takes_turns
from panelist.core.support.secrets import redact_partial, storable

PASS = "[pass]"
CUE = "[Panel]"
"""The label of the lines that Panelist itself adds to a transcript."""

_REASONING_TAGS = ("think", "thinking", "thought", "reasoning", "scratchpad")
_CALL_TAGS = ("tool_call", "function_calls")
_END_TOKENS = ("<|im_end|>", "<|endoftext|>", "<|eot_id|>")
_ANY_REASONING_TAG = "|".join(_REASONING_TAGS)
_CODE = r"(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)"

_OPENING_TAG = re.compile(rf"\s*<({_ANY_REASONING_TAG})>", re.IGNORECASE)
# Reasoning begins on a new line or with a capital. After a tag that a sentence is about, neither.
_SENTENCE_GOES_ON = re.compile(r" [a-z]| ?[^\sA-Za-z]")
_AFTER_SENTENCE = r"(?:^|(?<=[.!?。！？]))"
_CODE_OR_REASONING_TAG = re.compile(
    rf"""{_CODE}|<(?:{_ANY_REASONING_TAG})>
    |{_AFTER_SENTENCE}(?<![:：]\n)(?<![:：]\n\n)(?P<closing></(?:think|thinking)>)(?=\s*\S)""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CODE_OR_MODEL_SYNTAX = re.compile(
    rf"""{_CODE}
    |<(?P<tag>{"|".join(_CALL_TAGS)})>(?=\s*[{{\[<]|\n).*?(?:(?P<closed></(?P=tag)>)|\Z)
    |(?<![ ])(?:{"|".join(map(re.escape, _END_TOKENS))})\s*(?:<\|.*)?\Z""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_INSIDE_SENTENCE = re.compile(r"[\w,，、] ?\Z")
_MORE_ON_THE_LINE = re.compile(r" *[^\s<]")
_MARKERS = (PASS, *_END_TOKENS, *(f"<{tag}>" for tag in (*_REASONING_TAGS, *_CALL_TAGS)))
_CLOSING_PASS = re.compile(r"(?<=[.!?。\n])\s*\[pass\]\Z")
_SENTENCE_END = re.compile(r"""[.!?…।؟۔።։]["'”’»)*_]*(?=\s|\Z)|[。！？][」』”）]*|(?=\n)""")
_NO_SENTENCE = re.compile(
    r"(?:\A|\n)[\s#*+-]*\d*[.)]?\Z|[:：][*_]*\s*\Z|\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|Prof)\.\Z"
)


class Cleaner:
    """Cleans the replies of one turn. With no arguments, it removes no speaker's label."""

    def __init__(
        self,
        own_names: Iterable[str] = (),
        teammates: Iterable[str] = (),
        *,
        people: Iterable[str] = (),
        may_be_next: Iterable[str] = (),
        hands_over: bool = False,
        may_pass: bool = False,
    ) -> None:
        """With `hands_over`, a teammate that the reply mentions may be next too."""
        self._speakers = Speakers.of(own_names, teammates, people, may_be_next, hands_over)
        self._may_pass = may_pass

    def final(self, raw: str, *, cut_short: bool = False) -> str:
        """Return the reply. It is `PASS` if the agent passed, and empty if nothing is left."""
        if cut_short and not _without_reasoning(raw, finished=False):
            return ""
        text = self._clean(storable(raw))
        if text.strip("*_`\"'. \n").lower() == PASS or (self._may_pass and text == "PASS"):
            return PASS
        if self._may_pass and text.count(PASS) == 1:
            return _CLOSING_PASS.sub("", text).rstrip()
        return text

    def partial(self, raw: str) -> str:
        """Return the part of an unfinished reply that is not in doubt."""
        text = _without_unfinished_marker(redact_partial(storable(raw)))
        text = self._clean(text, finished=False)
        return "" if "PASS".startswith(text.strip("*_`")) else text

    def _clean(self, text: str, *, finished: bool = True) -> str:
        if "<" in text:
            text = _without_reasoning(text, finished)
            text = _CODE_OR_MODEL_SYNTAX.sub(lambda found: _kept_of(found, finished), text)
        text = _trim(text, keep_end=True)
        unlabelled = self._without_own_label(text, finished)
        lines = unlabelled.split("\n")
        if not finished and self._speakers.may_become_label(lines[-1]):
            lines.pop()
        opened_as_self = unlabelled != text
        if opened_as_self and finished and takes_turns(lines, self._speakers):
            return _trim(text)
        end = run_on_start(lines, self._speakers, opened_as_self)
        return _trim("\n".join(lines[:end]))

    def _without_own_label(self, text: str, finished: bool) -> str:
        while True:
            first_line, newline, rest = text.partition("\n")
            label = read_label(first_line)
            if label and label.name in self._speakers.own:
                text = label.rest + newline + rest
            elif newline and self._speakers.is_own_heading(first_line):
                text = rest
            else:
                return text
            text = _trim(_without_reasoning(text, finished), keep_end=True)


def up_to_last_sentence(text: str) -> str:
    """Drop the unfinished end of a reply that was cut short, unless that would be most of it."""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    for end in reversed(ends):
        if end < len(text) // 3:
            break
        if not _NO_SENTENCE.search(text[:end]):
            return text[:end].rstrip()
    return text


def _without_reasoning(text: str, finished: bool) -> str:
    opening = _OPENING_TAG.match(text)
    if not opening:
        return _after_reasoning_opened_by_the_template(text)
    while opening:
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text)
        if not closing:
            is_mention = finished and _SENTENCE_GOES_ON.match(text, opening.end())
            return text if is_mention else ""
        text = text[closing.end() :]
        opening = _OPENING_TAG.match(text)
    return text


def _after_reasoning_opened_by_the_template(text: str) -> str:
    """Some chat templates put the opening tag in the prompt, so only the closing one arrives."""
    for found in _CODE_OR_REASONING_TAG.finditer(text):
        if not found["code"]:
            return text[found.end() :] if found["closing"] else text
    return text


def _kept_of(syntax: re.Match[str], finished: bool) -> str:
    """A tool call stays if it is in code, or if a sentence names or quotes it."""
    text, start = syntax.string, syntax.start()
    if syntax["code"]:
        return syntax["code"]
    if not (syntax["tag"] and _INSIDE_SENTENCE.search(text, max(0, start - 2), start)):
        return ""
    if syntax["closed"]:
        return syntax[0] if _MORE_ON_THE_LINE.match(text, syntax.end()) else ""
    has_arguments = syntax[0].partition(">")[2].lstrip().startswith(("{", "[", "<"))
    return syntax[0] if finished and not has_arguments else ""


def _without_unfinished_marker(text: str) -> str:
    for marker in _MARKERS:
        start = text.rfind(marker[0], max(0, len(text) - len(marker) - 3))
        if start >= 0 and marker.startswith(text[start:].lower().rstrip("*_`. \n")):
            return text[:start]
    return text


def _trim(text: str, *, keep_end: bool = False) -> str:
    """Remove blank space at the edges, but not the indent of an opening block of code."""
    text = text.lstrip("\r\n")
    if not text.startswith("    "):
        text = text.lstrip()
    return text if keep_end else text.rstrip()
