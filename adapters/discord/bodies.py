"""Builds the request bodies for sending and editing messages."""

import re
from dataclasses import replace

from panelist.adapters.discord import components, markup
from panelist.adapters.discord.rest import Json, Upload
from panelist.core.chat.posts import Part, Post


def body_of(part: Part, people: frozenset[str] = frozenset()) -> tuple[Json, Upload | None]:
    """Return the body and the file for a send or an edit. Only `people` can be notified.

    An edit needs `allowed_mentions` too, because Discord does not remember it.
    """
    mentions: Json = {"parse": []}
    if users := sorted(mentioned_ids(part.text) & people)[:100]:
        mentions["users"] = users
    body: Json = {"content": part.text, "allowed_mentions": mentions}
    if not part.file:
        return body, None
    body["attachments"] = [{"id": 0, "filename": "reply.md"}]
    return body, ("reply.md", part.file.encode())


def body_of_post(post: Post, *, signed: bool) -> tuple[Json, Upload | None]:
    """With `signed`, the persona's name goes in front of the text."""
    part = post.part
    if signed and post.persona:
        part = replace(part, text=markup.signed(post.persona.display_name, part.text))
    body, file = body_of(part, frozenset(post.people.values()))
    if post.buttons:
        body["components"] = components.rows(post.buttons)
    return body, file


def mentioned_ids(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"<@(\d+)>", text))
