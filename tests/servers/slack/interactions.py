"""Slash commands, buttons, menus and forms, as a person uses them."""

import html
import re
import time

from aiohttp import web

from tests.servers.platform import Answer
from tests.servers.slack.rules import Refusal, controls_of
from tests.servers.slack.workspace import APP, BOT, TEAM
from tests.support import until

_TOKEN = re.compile(r"(<(?:[@#!]|https?:|mailto:)[^<>]*>)")


def escaped(text):
    """Typed text as Slack sends it: tokens such as `<@U1>` stay, the rest is escaped."""
    pieces = _TOKEN.split(text)
    pieces[::2] = [html.escape(piece, quote=False) for piece in pieces[::2]]
    return "".join(pieces)


def _is_answer(args):
    """In a thread, the adapter posts a public answer itself, and marks it so."""
    return args.get("metadata", {}).get("event_payload", {}).get("key") == "answer"


class Interactions:
    """The part of `SlackServer` that waits for an answer."""

    def show_privately(self, person, channel, content):
        self.private[person] = {"channel": channel, **content}

    def _context(self, by, channel):
        trigger, hook = self.space.new_id("trigger"), self.space.new_id("hook")
        self.triggers[trigger] = time.monotonic()
        self._hooks[hook] = {"by": by, "channel": channel, "answers": []}
        return hook, {"trigger_id": trigger, "response_url": f"{self.url}/respond/{hook}"}

    def _show(self, hook, body):
        context, content = self._hooks[hook], self._api.content(body)
        public = body.get("response_type") == "in_channel"
        if public:
            thread = {"thread_ts": body["thread_ts"]} if body.get("thread_ts") else {}
            wire = {**content, **thread, "subtype": "bot_message", "bot_id": BOT}
            message = self.space.add_message(context["channel"], wire, ours=True)
            self.space.notify(message)
            self.announce(message)
        else:
            self.show_privately(context["by"], context["channel"], content)
        context["answers"].append(Answer(content["text"], public))

    async def _serve_response(self, request):
        hook = request.match_info["hook"]
        try:
            if len(self._hooks[hook]["answers"]) > 5:
                raise Refusal("used_url")
            self._show(hook, await request.json())
        except Refusal as refusal:
            self.refusals.append((400, refusal.error))
            return web.Response(status=400, text=refusal.error)
        return web.json_response({"ok": True})

    async def _answer(self, hook, kind, payload):
        calls, context = len(self.calls), self._hooks[hook]
        forms, whispers = len(self.forms), len(self.whispers)
        ack = await self.delivery.request(kind, payload)
        if kind == "slash_commands" and ack.get("text"):
            self._show(hook, ack)

        def answers():
            told = [text for person, text in self.whispers[whispers:] if person == context["by"]]
            posted = [args["text"] for _, args in self.calls[calls:] if _is_answer(args)]
            return [
                *context["answers"],
                *(Answer("", False) for _ in self.forms[forms:]),
                *(Answer(text, True) for text in posted),
                *(Answer(text, False) for text in told),
            ]

        return (await until(answers))[0]

    async def slash(self, line, *, by="alice", channel="general"):
        """A command that opens a form answers with no text; the form is `forms[-1]`."""
        channel = self._channel_id(channel, by)
        hook, payload = self._context(by, channel)
        payload.update(command="/panel", text=escaped(line), api_app_id=APP, team_id=TEAM)
        payload.update(user_id=self.id_of(by), user_name=by, channel_id=channel)
        return await self._answer(hook, "slash_commands", payload)

    def _person(self, by):
        user = self.space.users[self.id_of(by)]
        who = {"id": user["id"], "username": by, "team_id": user["team_id"]}
        return {"user": who, "team": {"id": TEAM}, "api_app_id": APP}

    async def _act(self, message_id, by, wanted, chosen):
        stored = self.space.messages[message_id] if message_id else None
        shown = stored.wire if stored else self.private[by]
        channel = stored.channel if stored else shown["channel"]
        control = next(c for c in controls_of(shown.get("blocks", [])) if wanted(c))
        action = {key: control[key] for key in ("type", "action_id", "block_id")}
        hook, payload = self._context(by, channel)
        payload.update(self._person(by), type="block_actions", channel={"id": channel})
        payload.update(actions=[action | chosen(control)])
        payload["container"] = {"type": "message", "is_ephemeral": not stored}
        if stored:
            payload["message"] = shown
        return await self._answer(hook, "interactive", payload)

    async def press(self, message_id, label, *, by="alice"):
        """With no `message_id`, the button is on the last thing shown to that person alone."""

        def wanted(control):
            return control["type"] == "button" and control["text"]["text"] == label

        return await self._act(message_id, by, wanted, lambda button: {"value": button["value"]})

    async def ask_the_panel(self, message_id, *, by="alice"):
        """Use the message shortcut, and return the `Answer`."""
        message = self.space.messages[message_id]
        hook, payload = self._context(by, message.channel)
        payload.update(self._person(by), type="message_action", callback_id="ask_the_panel")
        payload.update(channel={"id": message.channel}, message=message.wire, message_ts=message_id)
        return await self._answer(hook, "interactive", payload)

    async def press_stop(self, thread, *, by="alice"):
        """Press Slack's own Stop button, which also closes the thread's open streams."""
        streams = [m for m in self.space.messages.values() if m.thread == thread and m.streaming]
        for message in streams:
            message.stream_closes_at = 0
        event = {"type": "agent_session_stopped", "user": self.id_of(by), "thread_ts": thread}
        event.update(channel=self.space.messages[thread].channel, event_ts=self.space.new_ts())
        event.update(streaming_message_ts=[message.ts for message in streams])
        await self._settled(self.emit(event, "agent_session_stopped"))

    async def choose(self, label, *values, by="alice"):
        """Pick from a menu on the last thing that was shown to that person alone."""

        def wanted(control):
            return control.get("placeholder", {}).get("text") == label

        def chosen(menu):
            options = [next(o for o in menu["options"] if o["value"] == v) for v in values]
            if menu["type"].startswith("multi_"):
                return {"selected_options": options}
            return {"selected_option": options[0]}

        return await self._act(None, by, wanted, chosen)

    async def submit(self, values, *, by="alice"):
        """Submit the last form with these fields changed. Returns the errors that it shows."""
        view = self.forms[-1]
        state = {
            field["block_id"]: {
                field["action_id"]: {
                    "type": "plain_text_input",
                    "value": values.get(field["block_id"], field.get("initial_value")) or None,
                }
            }
            for field in controls_of(view["blocks"])
        }
        submitted = {**view, "id": "V1", "state": {"values": state}}
        payload = {**self._person(by), "type": "view_submission", "view": submitted}
        return (await self.delivery.request("interactive", payload)).get("errors", {})
