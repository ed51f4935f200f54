"""Recognises one of our posts in a room's history. Webhooks take no nonce, so text decides."""

import unicodedata

import emoji

from panelist.adapters.discord import markup
from panelist.adapters.discord.rest import Json
from panelist.core.chat.posts import Post

CURSOR = "▌"
"""Ends every preview. It also tells a preview from a finished message."""
_COMMAND_ANSWER = 20


def comparable(text: str) -> str:
    """Ignore what Discord may do to a text: trim it, drop invisible marks, and draw shortcodes."""
    drawn = emoji.emojize(text, language="alias") if ":" in text else text
    return "".join(c for c in drawn if not c.isspace() and unicodedata.category(c) != "Cf")


def shows_post(post: Post, message: Json) -> bool:
    """Whether a message, if it is ours, is this post or a preview of it."""
    if message.get("type") == _COMMAND_ANSWER or message.get("interaction_metadata"):
        return False
    content, wanted = comparable(message.get("content", "")), post.part.text
    if post.persona and message.get("webhook_id"):
        if comparable(message["author"]["username"]) != comparable(post.persona.display_name):
            return False
    elif post.persona:
        wanted = markup.signed(post.persona.display_name, wanted)
        label = comparable(markup.signed(post.persona.display_name, ".")).removesuffix(".")
        if not content.startswith(label):
            return False
    if post.file:
        # Discord changes a file's name, and may make a picture smaller, so neither is compared.
        return content == comparable(wanted) and len(message.get("attachments") or ()) == 1
    # A turn that failed has no persona any more, but its preview had one.
    return content == comparable(wanted) or (post.index == 0 and content.endswith(CURSOR))
