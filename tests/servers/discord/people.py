"""What people and other bots do on the loopback Discord."""

import re

from tests.servers.discord import interactions, messages, rules
from tests.servers.discord.world import DM, FORUM, PUBLIC_THREAD
from tests.support import until

PLURALKIT = "466378653216014359"


def controls_of(message):
    return [item for row in message["components"] for item in row["components"]]


class PeopleActions:
    """A part of `DiscordServer`."""

    async def say(
        self, text, *, by="alice", channel="general", thread="", files=(), bot=False, **more
    ):
        """`reply_to` uses the reply feature; other keywords become fields of the message.
        In a forum, a message with no `thread` opens a post, whose `title` may be given."""
        world, place = self.world, self.channel(channel, by)
        if thread and place.type != DM:
            place = world.channels.get(thread) or self._thread_under(thread)
        elif place.type == FORUM:
            place = self.thread(place, more.pop("title", "A post"), PUBLIC_THREAD)
            more["id"] = place.id
        if place.archived:
            self.archive(place.id, False)
        fields = rules.mentions(world, text, None, messages.EVERYTHING)
        if answered := more.pop("reply_to", None):
            original = place.messages[answered]
            fields["mentions"].append(original["author"])
            fields["message_reference"] = {
                "message_id": answered,
                "channel_id": place.id,
                "type": 0,
            }
            fields |= {"type": 19, "referenced_message": original}
        fields["attachments"] = [self.upload(place, *file) for file in files]
        message = world.new_message(place, world.user(by, bot), text, **fields | more)
        self.announce("MESSAGE_CREATE", place, message)
        return message["id"]

    def _thread_under(self, message_id):
        parent, first = self.world.locate(message_id)
        thread = self.thread(parent, "A thread", PUBLIC_THREAD, message_id)
        reference = {"message_id": message_id, "channel_id": parent.id}
        starter = self.world.new_message(
            thread, first["author"], "", type=21, message_reference=reference
        )
        self.announce("MESSAGE_CREATE", thread, starter)
        return thread

    async def redeliver(self, message_id):
        self.announce("MESSAGE_CREATE", *self.world.locate(message_id))

    async def edit(self, message_id, text, **more):
        channel, message = self.world.locate(message_id)
        message.update(rules.mentions(self.world, text, None, messages.EVERYTHING), **more)
        message.update(content=text, edited_timestamp=self.world.timestamp())
        self.announce("MESSAGE_UPDATE", channel, message)

    async def add_preview(self, message_id, title, description=""):
        """Add a link's preview, as Discord does a moment after the message."""
        channel, message = self.world.locate(message_id)
        url = re.search(r"https?://\S+", message["content"])[0]
        preview = {"type": "article", "url": url, "title": title, "description": description}
        message["embeds"] = [preview]
        self.announce("MESSAGE_UPDATE", channel, message)

    async def repost(self, text, name, *, application_id=PLURALKIT, channel="general"):
        """Post as a proxy bot does, under its webhook. Return the message's id."""
        hook = self.add_webhook(channel)
        more = {"webhook_id": hook["id"], "application_id": application_id}
        return await self.say(text, by=name, bot=True, channel=channel, **more)

    async def ask_the_panel(self, message_id, question="", *, by="alice"):
        """Choose "Ask the panel" on a message, and send its form."""
        await until(lambda: self.world.commands)
        (command,) = [c for c in self.world.commands if c.get("type") == rules.MESSAGE_COMMAND]
        channel, message = self.world.locate(message_id)
        data = {key: command[key] for key in ("id", "name", "type")}
        data |= {
            "target_id": message_id,
            "resolved": {"messages": {message_id: self.signed(message)}},
        }
        form = await self.interact(interactions.COMMAND, data, by=by, channel=channel.id)
        return await self.submit(form, {"question": question}, by=by, channel=channel.id)

    async def delete(self, message_id):
        self.erase(self.world.locate(message_id)[0], message_id)

    async def react(self, message_id, emoji="🛑", *, by="alice"):
        channel, user = self.world.locate(message_id)[0], self.world.user(by)
        event = {"message_id": message_id, "channel_id": channel.id, "user_id": user["id"]}
        event |= {"emoji": {"id": None, "name": emoji}, "type": 0, "burst": False}
        member = {} if channel.type == DM else {"member": self.world.member(user)}
        self.announce("MESSAGE_REACTION_ADD", channel, event | member)

    async def slash(self, line, *, by="alice", channel="general", focused=False):
        """With `focused`, ask for the completions of the line instead."""
        await until(lambda: self.world.commands)
        data = interactions.command_data(self.world, line, focused)
        kind = interactions.AUTOCOMPLETE if focused else interactions.COMMAND
        return await self.interact(kind, data, by=by, channel=channel)

    async def press(self, message_id, label, *, by="alice"):
        channel, message = self.world.locate(message_id)
        (button,) = [item for item in controls_of(message) if item.get("label") == label]
        return await self.use(button, by=by, channel=channel.id)

    async def use(self, control, *values, by="alice", channel="general"):
        """Press a button or choose from a menu, as found in an answer's `components`."""
        data = {"custom_id": control["custom_id"], "component_type": control["type"]}
        data |= {"values": list(values)} if control["type"] == 3 else {}
        return await self.interact(interactions.COMPONENT, data, by=by, channel=channel)

    async def submit(self, answer, values, *, by="alice", channel="general"):
        """Send the form that `answer` opened, with these fields changed."""
        typed = {item["custom_id"]: item.get("value", "") for item in answer.components} | values
        inputs = [{"type": 4, "custom_id": key, "value": value} for key, value in typed.items()]
        rows = [{"type": 1, "components": [item]} for item in inputs]
        data = {"custom_id": answer.form["custom_id"], "components": rows}
        return await self.interact(interactions.FORM, data, by=by, channel=channel)

    async def interact(self, kind, data, *, by="alice", channel="general"):
        user, place = self.world.user(by), self.channel(channel, by)
        return await interactions.interact(self, kind, data, user, place)
