"""The formats in which `InteractiveGroupChat` returns its history."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from xml.etree import ElementTree

from panelist.core.support.clock import SECOND
from panelist.core.support.errors import ConfigError, did_you_mean

SYSTEM = "System"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Record:
    """One entry of the history."""

    role: str
    content: str
    time: int
    is_notice: bool = False
    """True for a remark by the app, such as a reached limit. It is never the final answer."""
    is_task: bool = False
    """True for a task. The role cannot show that, because an agent may be named `User`."""


Records = Sequence[Record]


def _lines(records: Records) -> list[str]:
    return [f"{record.role}: {record.content}" for record in records]


def _string(records: Records) -> str:
    return "\n\n".join(_lines(records))


def _dicts(records: Records) -> list[dict[str, str]]:
    return [
        {
            "role": record.role,
            "content": record.content,
            "timestamp": datetime.fromtimestamp(record.time / SECOND, UTC).isoformat(),
        }
        for record in records
    ]


def _final(records: Records) -> str:
    """Return the last reply, or an empty string if every agent passed."""
    last = next(record for record in reversed(records) if not record.is_notice)
    return "" if last.is_task else last.content


def _yaml(records: Records) -> str:
    import yaml

    return yaml.safe_dump(_dicts(records), sort_keys=False, allow_unicode=True)


def _xml(records: Records) -> str:
    root = ElementTree.Element("conversation")
    for fields in _dicts(records):
        message = ElementTree.SubElement(root, "message")
        for key, value in fields.items():
            ElementTree.SubElement(message, key).text = _NOT_XML.sub("\ufffd", value)
    return ElementTree.tostring(root, encoding="unicode")


_FORMATTERS: dict[str, Callable[[Records], Any]] = {
    "string": _string,
    "str": _string,
    "all": _string,
    "list": _lines,
    "dict": _dicts,
    "dictionary": _dicts,
    "json": lambda records: json.dumps(_dicts(records), ensure_ascii=False, indent=2),
    "yaml": _yaml,
    "xml": _xml,
    "final": _final,
    "last": _final,
    "list-final": lambda records: [_final(records)],
    "dict-final": lambda records: (_final(records),) * 2,
    "dict-all-except-first": lambda records: _dicts(records[2:]),
    "str-all-except-first": lambda records: "\n".join(record.content for record in records[2:]),
}


def formatter(output_type: str) -> Callable[[Records], Any]:
    """Return the function that writes a history as `output_type`."""
    if (found := _FORMATTERS.get(str(output_type).lower())) is None:
        raise ConfigError(
            f"{output_type!r} is no output_type.{did_you_mean(str(output_type), _FORMATTERS)} "
            f"Use one of {', '.join(_FORMATTERS)}"
        )
    return found


def shows_notices(output_type: str) -> bool:
    """Whether the format has a place for a notice. Those with only the last reply have none."""
    return not str(output_type).lower().endswith(("final", "last"))
