"""What the terminal, the web page and the Python API share. In each, the owner is the only user."""

import re
from itertools import count
from pathlib import Path

from panelist.core.adapter import Refused
from panelist.core.chat.decisions import Decision
from panelist.core.chat.messages import Person
from panelist.core.chat.posts import OutgoingFile
from panelist.core.inbox.commands import USAGES
from panelist.core.store import Store
from panelist.core.support.errors import nearest
from panelist.core.team import APP_NAME

OWNER = Person("owner", "User", admin=True)
FILES_FOLDER = Path("panelist-files")
"""Where the agents' files are saved, relative to the working folder."""

_SLASH_WORD = re.compile(r"\s*/([^\W\d_]+)(?:\s+(.*))?", re.DOTALL)
_COMMAND_WORDS = {usage.name.split()[0] for usage in USAGES}
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]')
_MAX_STEM_BYTES = 180


def slash_command(text: str) -> str | None:
    """Return the command line in `/panel status` or `/status`, or None if the text is a message.

    A misspelt command counts too, so that it gets a hint and not a paid answer. Other text that
    starts with a slash, such as `/etc/hosts is empty`, is a message.
    """
    found = _SLASH_WORD.fullmatch(text)
    if found is None:
        return None
    word, rest = found[1].lower(), (found[2] or "").strip()
    if nearest(word, [APP_NAME], cutoff=0.8):
        return rest or "menu"
    if not rest or nearest(word, _COMMAND_WORDS, cutoff=0.8):
        return f"{word} {rest}".strip()
    return None


async def decision_in(store: Store, turn_id: str) -> Decision | None:
    """Return the decision whose verdict this turn is, if it is one."""
    turn = await store.turns.get(turn_id)
    task = await store.tasks.get(turn.task) if turn else None
    if task is None or task.mode != "decide":
        return None
    replies = [other.id for other in await store.turns.of(task.id) if other.kind == "reply"]
    return await store.decisions.made_by(task) if replies[-1:] == [turn_id] else None


def save_file(file: OutgoingFile) -> Path:
    """Write an agent's file into `FILES_FOLDER`, and return its path.

    No file is ever overwritten. Saving the same name and content again returns the same path, so
    a post that is repeated after a crash makes no second copy.
    """
    name = Path(_UNSAFE_IN_FILE_NAME.sub("_", file.name).strip(". -") or "file")
    stem = name.stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    suffix = name.suffix[:16]
    try:
        FILES_FOLDER.mkdir(exist_ok=True)
        for number in count(1):
            path = FILES_FOLDER / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
            if _create(path, file.data):
                break
    except OSError as error:
        raise Refused(
            f"{name} could not be saved in {FILES_FOLDER.absolute()} ({error.strerror}); "
            "run Panelist from a folder that it may write to"
        ) from None
    return path


def _create(path: Path, data: bytes) -> bool:
    """Write a new file. Return False if the path is taken by something with other content."""
    try:
        with path.open("xb") as stream:
            stream.write(data)
    except FileExistsError:
        return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
    return True
