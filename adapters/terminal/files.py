"""Files on the owner's disk as a message's attachments. An attachment's `ref` is its path."""

from pathlib import Path

from panelist.core.adapter import Refused
from panelist.core.chat.messages import Attachment
from panelist.core.support.errors import ConfigError
from panelist.core.turn.attachments import MAX_BYTES


def attachment_for(path: Path) -> Attachment:
    """Describe the file, or raise `ConfigError` if it cannot be attached."""
    try:
        size = len(read_file(path, MAX_BYTES))
    except Refused as refusal:
        raise ConfigError(f"cannot attach {path}: {refusal}") from None
    return Attachment(path.name, "", size, str(path.absolute()))


def read_file(path: Path, limit: int) -> bytes:
    try:
        # A pipe could be read only once, and a file is read again when an agent needs it.
        if not path.is_file():
            raise Refused("there is no such file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Refused(f"it cannot be read ({error.strerror})") from None
    if len(data) > limit:
        raise Refused(f"it is too large; the limit is {limit // 2**20} MB")
    return data
