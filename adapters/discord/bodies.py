"""Builds the request bodies for sending and editing messages."""

import re
from dataclasses import replace

from panelist.adapters.discord import components, markup
from panelist.adapters.discord.rest import Json
from panelist.core.chat.posts import OutgoingFile, Part, Post

SUPPRESS_EMBEDS = 1 << 2
"""Discord previews no link of ours. A model may have put the room's text into its address."""
_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f\x7f"/\\]')


def body_of(part: Part, people: frozenset[str] = frozenset()) -> tuple[Json, OutgoingFile | None]:
    """Return the body and the file for a send or an edit. Only `people` can be notified.

    An edit needs `allowed_mentions` too, because Discord does not remember it.
    """
    mentions: Json = {"parse": []}
    if users := sorted(mentioned_ids(part.text) & people)[:100]:
        mentions["users"] = users
    body: Json = {"content": part.text, "allowed_mentions": mentions, "flags": SUPPRESS_EMBEDS}
    if not part.file:
        return body, None
    return _with_file(body, OutgoingFile("reply.md", "text/markdown", part.file.encode()))


def body_of_post(post: Post, *, signed: bool) -> tuple[Json, OutgoingFile | None]:
    """With `signed`, the persona's name goes in front of the text."""
    part = post.part
    if signed and post.persona:
        part = replace(part, text=markup.signed(post.persona.display_name, part.text))
    body, file = body_of(part, frozenset(post.people.values()))
    if post.buttons:
        body["components"] = components.rows(post.buttons)
    return _with_file(body, post.file) if post.file else (body, file)


def mentioned_ids(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"<@(\d+)>", text))


def _with_file(body: Json, file: OutgoingFile) -> tuple[Json, OutgoingFile]:
    name = _NOT_IN_A_FILE_NAME.sub("_", file.name) or "file"
    return body | {"attachments": [{"id": 0, "filename": name}]}, replace(file, name=name)
