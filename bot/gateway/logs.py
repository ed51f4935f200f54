"""Log lines as text or JSON, with room and task ids, and without secrets or message text."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

from panelist.core.support import log_context
from panelist.core.support.secrets import redact


def one_line(text: str) -> str:
    """Spell out the control characters, so that the text cannot pass for another line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda found: ascii(found[0])[1:-1], text)


class Formatter(logging.Formatter):
    def __init__(self, form: str) -> None:
        super().__init__()
        self._json = form == "json"

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        ids = {"room": log_context.room.get(""), "task": log_context.task.get("")}
        ids = {name: value for name, value in ids.items() if value}
        message = redact(record.getMessage())
        trace = redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._json:
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            tail = {"traceback": trace} if trace else {}
            return json.dumps({**head, "message": message, **ids, **tail})
        line = f"{time} {record.levelname:<7} {message}"
        line += "".join(f" {name}={value}" for name, value in ids.items())
        return "\n    ".join(map(one_line, [line, *trace.splitlines()]))


def configure_logs(form: str, level: str) -> None:
    """Log to stderr.

    Only Panelist's own loggers go below `warning`. At `debug`, the libraries print whole events.
    """
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(form))
    number = logging.getLevelNamesMapping()[level.upper()]
    floor = max(number, logging.WARNING)
    # A library may lower its own logger's level, so the handler filters by level too.
    handler.addFilter(lambda record: record.levelno >= floor or _is_ours(record.name))
    logging.basicConfig(handlers=[handler], level=floor, force=True)
    logging.getLogger("panelist").setLevel(number)
    # pydantic's warnings quote the values that it was given, such as a model's reply.
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").disabled = True


def _is_ours(logger: str) -> bool:
    return logger.partition(".")[0] == "panelist"
