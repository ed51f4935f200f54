"""The Web API. The method `chat.postMessage` is `WebApi.chat_postMessage`."""

import json
import re
import time

from tests.servers.slack.rules import KINDS, METHODS, check_blocks, check_markdown, is_true, refuse
from tests.servers.slack.user_groups import UserGroupMethods
from tests.servers.slack.workspace import APP, BOT, BOT_USER, TEAM


def _parsed(value):
    return json.loads(value) if isinstance(value, str) else value


class WebApi(UserGroupMethods):
    def __init__(self, server):
        self.server, self.space, self.quirks = server, server.space, server.quirks

    def call(self, method, args):
        scope = METHODS[method][0]
        if scope and "*" not in scope:
            self._need(scope)
        return getattr(self, method.replace(".", "_"))(args) or {}

    def _need(self, scope):
        refuse(scope not in self.server.scopes, "missing_scope", needed=scope)
        self.server.scopes_used.add(scope)

    def _channel(self, id, scope="", writing=False):
        channel = self.space.channels.get(id)
        refuse(not channel, "channel_not_found")
        if scope:
            self._need(f"{KINDS[channel.kind]}:{scope}")
        refuse(not channel.member and scope != "read", "not_in_channel")
        refuse(writing and channel.archived, "is_archived")
        return channel

    def _message(self, args, key="ts"):
        message = self._channel(args.get("channel")).messages.get(args.get(key))
        refuse(not message, "message_not_found")
        return message

    def _make(self, args, channel, **wire):
        forbids_threads = self._channel(channel, writing=True).forbids_threads
        if parent := self.space.messages.get(args.get("thread_ts")):
            refuse(forbids_threads, "restricted_action_non_threadable_channel")
            refuse(parent.locked, "restricted_action_thread_locked")
        self.server.statuses.pop(args.get("thread_ts"), None)
        wire.update(bot_id=BOT, app_id=APP, user=BOT_USER)
        if args.get("username") and "chat:write.customize" in self.server.scopes:
            self._need("chat:write.customize")
            icons = {"emoji": args.get("icon_emoji"), "image_48": args.get("icon_url")}
            wire.update(subtype="bot_message", username=args["username"])
            wire["icons"] = {key: icon for key, icon in icons.items() if icon}
            del wire["user"]
        if args.get("thread_ts"):
            wire["thread_ts"] = args["thread_ts"]
        readable_at = time.monotonic() + self.quirks.read_lag
        message = self.space.add_message(channel, wire, ours=True, readable_at=readable_at)
        message.markdown = "text" not in args
        self._describe(message, args)
        self.server.announce(message)
        return message

    def _describe(self, message, args):
        metadata = _parsed(args.get("metadata"))
        if metadata and re.fullmatch(r"[\w-]+", metadata["event_type"]):
            message.wire["metadata"] = metadata
        self.space.notify(message)

    def _fetch_links(self, text):
        self.server.fetched_links.update(re.findall(r"https?://[^\s<>|)]+", text))

    def content(self, args):
        text, blocks = args.get("text", ""), _parsed(args.get("blocks")) or []
        if args.get("markdown_text") and self.quirks.takes_markdown:
            refuse(text or blocks, "markdown_text_conflict")
            check_markdown(args["markdown_text"])
            return {"text": args["markdown_text"]}
        refuse(not text and not blocks, "no_text")
        refuse(len(text) > 4000, "msg_too_long")  # Past this Slack may split or cut the text.
        check_blocks(blocks)
        text = text or next((b["text"] for b in blocks if b["type"] == "markdown"), "")
        return {"text": text, **({"blocks": blocks} if blocks else {})}

    def agents_sessions_setStatus(self, args):
        refuse("assistant:write" not in self.server.scopes, "not_authorized")
        refuse(args["status"] not in ("active", "processing"), "invalid_arguments")
        self.server.sessions[args["thread_ts"]] = args["status"]

    def assistant_threads_setStatus(self, args):
        messages = self._channel(args["channel_id"]).messages
        refuse(args.get("thread_ts") not in messages, "invalid_thread_ts")
        if args["status"]:
            self.server.statuses[args["thread_ts"]] = f"{args.get('username')} {args['status']}"
        else:
            self.server.statuses.pop(args["thread_ts"], None)

    def auth_test(self, _):
        return {"team": "Loopback", "team_id": TEAM, "user_id": BOT_USER, "bot_id": BOT}

    def apps_connections_open(self, _):
        return {"url": self.server.delivery.socket_url(self.server.url)}

    def chat_postMessage(self, args):
        message = self._make(args, args.get("channel"), **self.content(args))
        if args.get("unfurl_links") is not False or args.get("unfurl_media") is not False:
            self._fetch_links(message.wire["text"])
        return {"channel": message.channel, "ts": message.ts, "message": message.wire}

    def chat_postEphemeral(self, args):
        self._channel(args.get("channel"), writing=True)
        refuse(args.get("user") not in self.space.users, "user_not_in_channel")
        person = self.space.users[args["user"]]["name"]
        self.server.show_privately(person, args["channel"], self.content(args))
        self.server.whispers.append((person, args.get("text", "")))
        return {"message_ts": self.space.new_ts()}

    def chat_update(self, args):
        message, content = self._message(args), self.content(args)
        refuse(not message.ours, "cant_update_message")
        refuse(message.streaming, "streaming_state_conflict")
        refuse(len(args.get("text", "").encode()) > 4000, "msg_too_long")
        before = dict(message.wire)
        lost = ("blocks",) if self.quirks.edit_keeps_persona else ("blocks", "username", "icons")
        message.wire = {k: v for k, v in before.items() if k not in lost} | content
        message.edits += 1
        message.markdown = "text" not in args
        self._fetch_links(content["text"])
        self._describe(message, args)
        self.server.announce_change(message, before)
        return {"channel": message.channel, "ts": message.ts}

    def chat_delete(self, args):
        message = self._message(args)
        barred = "username" in message.wire and not self.quirks.persona_can_be_deleted
        refuse(barred or not message.ours, "cant_delete_message")
        self.space.remove_message(message)
        self.server.announce_deletion(message)

    def chat_startStream(self, args):
        channel = self._channel(args.get("channel"))
        refuse(args.get("thread_ts") not in channel.messages, "invalid_thread_ts")
        for key in ("recipient_user_id", "recipient_team_id"):
            refuse(channel.kind != "im" and not args.get(key), f"missing_{key}")
        recipient = self.space.users.get(args.get("recipient_user_id"), {"is_bot": True})
        refuse(channel.kind != "im" and recipient.get("is_bot"), "user_not_found")
        text = self._grown("", args)
        message = self._make({**args, "metadata": None}, channel.id, text=text)
        message.stream_closes_at = time.monotonic() + self.quirks.stream_seconds
        return {"channel": channel.id, "ts": message.ts}

    def _grown(self, text, args):
        text += args.get("markdown_text", "")
        refuse(len(text) > 12_000 or len(text.encode()) > self.quirks.stream_bytes, "msg_too_long")
        self._fetch_links(text)
        return text

    def _extend(self, args):
        message = self._message(args)
        refuse(not message.streaming, "message_not_in_streaming_state")
        message.wire["text"] = self._grown(message.wire["text"], args)
        return message

    def chat_appendStream(self, args):
        refuse(not args.get("markdown_text"), "invalid_arguments")
        self.space.notify(self._extend(args))

    def chat_stopStream(self, args):
        blocks = _parsed(args.get("blocks")) or []
        check_blocks(blocks)
        message = self._extend(args)
        message.stream_closes_at = 0
        if blocks:
            message.wire["blocks"] = blocks
        self._describe(message, args if self.quirks.stop_keeps_metadata else {})
        self.server.announce_change(message, message.wire)

    def _page(self, args, items, key):
        start = int(args.get("cursor") or 0)
        end = start + min(int(args.get("limit") or 100), self.quirks.page_size)
        cursor = str(end) if end < len(items) else ""
        more = {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
        return {key: items[start:end], **more}

    def _read(self, args, messages):
        oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
        edges = (oldest, latest) if is_true(args.get("inclusive")) else ()
        now = time.monotonic()
        return [
            message
            for message in messages
            if message.readable_at <= now
            and (oldest < float(message.ts) < latest or float(message.ts) in edges)
        ]

    def _shown(self, args, message):
        wire = dict(message.wire)
        if "metadata" in wire and not is_true(args.get("include_all_metadata")):
            wire["metadata"] = {"event_type": wire["metadata"]["event_type"]}
        if message.streaming and not self.quirks.open_stream_shows_text:
            wire["text"] = ""
        return wire

    def conversations_history(self, args):
        top = [
            message
            for message in self._channel(args.get("channel"), "history").messages.values()
            if message.thread in ("", message.ts)
            or message.wire.get("subtype") == "thread_broadcast"
        ]
        page = self._page(args, self._read(args, reversed(top)), "messages")
        return {**page, "messages": [self._shown(args, message) for message in page["messages"]]}

    def conversations_replies(self, args):
        messages = self._channel(args.get("channel"), "history").messages
        parent = messages.get(args.get("ts"))
        thread = [m for m in messages.values() if args.get("ts") in (m.thread, m.ts)]
        refuse(not thread, "thread_not_found")
        page = self._page(args, self._read(args, thread), "messages")
        if parent and self.quirks.replies_repeat_parent and parent not in page["messages"]:
            page["messages"].insert(0, parent)
        return {**page, "messages": [self._shown(args, message) for message in page["messages"]]}

    def conversations_info(self, args):
        channel = self._channel(args.get("channel"), "read")
        refuse(channel.kind != "public_channel" and not channel.member, "channel_not_found")
        return {"channel": channel.wire}

    def users_conversations(self, args):
        kinds = args.get("types", "public_channel").split(",")
        for kind in kinds:
            self._need(f"{KINDS[kind]}:read")
        joined = [c for c in self.space.channels.values() if c.member and c.kind in kinds]
        listed = [c.wire for c in joined if not (c.archived and is_true(args["exclude_archived"]))]
        start = int(args.get("cursor") or 0)
        end = start + int(args.get("limit") or 100)
        cursor = {"next_cursor": str(end) if end < len(listed) else ""}
        return {"channels": listed[start:end], "response_metadata": cursor}

    def users_info(self, args):
        refuse(args.get("user") not in self.space.users, "user_not_found")
        return {"user": self.space.users[args["user"]]}

    def reactions_add(self, args):
        reaction = (self._message(args, "timestamp").ts, args["name"])
        refuse(reaction in self.server.reactions, "already_reacted")
        self.server.reactions.add(reaction)

    def reactions_remove(self, args):
        reaction = (self._message(args, "timestamp").ts, args["name"])
        refuse(reaction not in self.server.reactions, "no_reaction")
        self.server.reactions.remove(reaction)

    def files_info(self, args):
        refuse(args.get("file") not in self.space.files, "file_not_found")
        return {"file": self.space.files[args["file"]]["wire"]}

    def files_delete(self, args):
        file = self.space.files.pop(args.get("file"), None)
        refuse(not file, "file_not_found")
        for message in list(self.space.messages.values()):
            if file["wire"] in message.wire.get("files", ()):
                self.space.remove_message(message)

    def files_getUploadURLExternal(self, args):
        refuse(not args.get("filename") or not int(args.get("length", 0)), "invalid_arguments")
        id = self.server.add_file(args["filename"], "text/plain", None)["id"]
        self.space.files[id]["wire"]["size"] = int(args["length"])
        return {"file_id": id, "upload_url": f"{self.server.url}/upload/{id}"}

    def files_completeUploadExternal(self, args):
        files = [self.space.files.get(file["id"]) for file in _parsed(args["files"])]
        for file in files:
            refuse(not file or file["bytes"] is None or file.get("shared"), "file_not_found")
            refuse(len(file["bytes"]) != file["wire"]["size"], "file_update_failed")
        for file, given in zip(files, _parsed(args["files"]), strict=True):
            file["wire"]["title"] = given.get("title") or file["wire"]["name"]
        wires = [file["wire"] for file in files]
        self._make(args, args["channel_id"], text=args.get("initial_comment", ""), files=wires)
        for file in files:
            file["shared"] = True
        return {"files": [{"id": wire["id"]} for wire in wires]}

    def views_open(self, args):
        view = _parsed(args["view"])
        given_at = self.server.triggers.pop(args.get("trigger_id"), None)
        refuse(given_at is None, "invalid_trigger_id")
        refuse(time.monotonic() - given_at > 3, "expired_trigger_id")
        too_long = len(view["title"]["text"]) > 24 or len(view.get("private_metadata", "")) > 3000
        refuse(too_long or "submit" not in view, "invalid_arguments")
        check_blocks(view["blocks"], 100, "invalid_arguments")
        self.server.forms.append(view)
        return {"view": {**view, "id": self.space.new_id("V")}}
