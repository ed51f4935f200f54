"""Records which part of a reply repeats the message that it answers, so that it can be removed."""

from dataclasses import replace

from panelist.core.chat.messages import Message
from panelist.core.store.drivers.database import Queries
from panelist.core.support.secrets import storable

REMOVED = "In reply to a message that is no longer there."


def without_quote(message: Message) -> Message:
    assert message.quote
    return replace(
        message,
        text=message.text.removesuffix(message.quote.text) + REMOVED,
        attachments=tuple(f for f in message.attachments if f not in message.quote.attachments),
        quote=None,
    )


class Quotes(Queries):
    async def save(self, message: Message, own_files: str) -> None:
        """`own_files` is what the message's `files` would hold without the quote."""
        assert message.quote
        await self._db.quick(
            """INSERT INTO quotes (channel, message, quoted, author, start, has_files, own_files)
               VALUES (:channel, :message, :quoted, :author, :start, :has_files, :own_files)
               ON CONFLICT (channel, message) DO UPDATE SET start = excluded.start""",
            channel=message.room.top.key,
            message=message.id,
            quoted=message.quote.id,
            author=message.quote.author.id,
            start=len(storable(message.text.removesuffix(message.quote.text))),
            has_files=int(bool(message.quote.attachments)),
            own_files=own_files,
        )

    async def remove_lost(self, channel: str, author: str = "") -> None:
        """Remove the channel's quotes of erased or deleted messages, and all those of `author`."""
        removed = await self._db.query(
            """DELETE FROM quotes WHERE channel = :channel AND (author = :author OR EXISTS (
                   SELECT 1 FROM messages
                   WHERE messages.channel = :channel AND id = quoted AND kind = 'gone'))
               RETURNING message, start, has_files, own_files""",
            channel=channel,
            author=author,
        )
        reply = "channel = :channel AND id = :id AND kind <> 'gone'"
        for message_id, start, has_files, own_files in removed:
            values = {"channel": channel, "id": message_id}
            await self._db.query(
                f"""UPDATE messages SET text = substr(text, 1, {int(start)}) || '{REMOVED}'
                    WHERE {reply}""",
                **values,
            )
            if has_files:  # With no text stored for them, the reply's own files are read again.
                await self._db.query(
                    f"UPDATE messages SET files = :files, file_text = '' WHERE {reply}",
                    files=own_files,
                    **values,
                )
                await self._db.query(
                    "DELETE FROM attachments WHERE channel = :channel AND message = :id", **values
                )
