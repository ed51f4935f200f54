"""The files that tools make for the room."""

import io
import mimetypes
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from panelist.core.chat.posts import OutgoingFile
from panelist.core.support.secrets import storable
from panelist.core.tools.tool import ToolResult

_LONGEST_STEM = 80
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*`@\u202a-\u202e\u2066-\u2069]')


@dataclass(frozen=True, slots=True)
class File:
    """A tool returns this to post a file in the room, under its agent's name.

        def report(month: str) -> File:
            return File(f"{month}.csv", "region,total\\nEurope,12\\n")

    The name's ending gives the file's type. A picture is also shown to a model that can see.
    """

    name: str
    data: bytes | str = field(repr=False)


def outgoing_file(name: str, data: bytes | str, media_type: str | None = None) -> OutgoingFile:
    """Return the file under a name that is safe on any disk and in any message."""
    base = PurePosixPath(storable(name).replace("\\", "/")).name
    path = PurePosixPath(_UNSAFE_IN_A_NAME.sub("_", base).strip(" .") or "file")
    name = path.stem[:_LONGEST_STEM] + path.suffix[:16]
    if isinstance(data, str):
        usual_type, data = "text/plain", storable(data).encode()
    else:
        usual_type = "application/octet-stream"
    return OutgoingFile(name, media_type or mimetypes.guess_type(name)[0] or usual_type, data)


def as_file(value: Any, tool: str) -> OutgoingFile | None:
    """Return the file that a function's result stands for: a `File`, or a Pillow image."""
    if isinstance(value, File):
        return outgoing_file(value.name, value.data)
    pillow = sys.modules.get("PIL.Image")  # whoever made an image has imported it
    if pillow and isinstance(value, pillow.Image):
        picture = io.BytesIO()
        value.save(picture, "PNG")
        return outgoing_file(f"{tool}.png", picture.getvalue())
    return None


def result_with(text: str, files: Sequence[OutgoingFile]) -> ToolResult:
    pictures = tuple(file for file in files if file.media_type.startswith("image/"))
    others = tuple(file for file in files if not file.media_type.startswith("image/"))
    return ToolResult(text, files=others, pictures=pictures)
