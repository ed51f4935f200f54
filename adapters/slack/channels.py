"""What channels are called, and what the app may do in them."""

from contextlib import suppress
from dataclasses import dataclass

from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused, is_direct
from panelist.adapters.slack.lookups import Lookups
from panelist.core.support.concurrency import BackgroundTasks

_FRESH_SECONDS = 600
_INVITE = "The app is not in this channel, so it cannot read or post here. Write `/invite @panel`."


@dataclass(frozen=True, slots=True)
class Channel:
    name: str = ""
    topic: str = ""
    private: bool = False
    forbids_threads: bool = False


class Channels:
    def __init__(self, api: Api, background: BackgroundTasks) -> None:
        self._api = api
        self.lookups = Lookups(background, self._fetch, _FRESH_SECONDS)

    def note(self, info: Json) -> None:
        """Keep what a listing of channels says, which saves looking each one up."""
        self.lookups.put(info["id"], _read_channel(info))

    def public_name(self, id: str) -> str:
        """The room that links to a private channel must not learn its name."""
        channel = self.lookups.get(id)
        return channel.name if channel and not channel.private else ""

    async def get(self, id: str) -> Channel:
        """Return what is known after a short wait."""
        if not is_direct(id):
            await self.lookups.wait([id])
        return self.lookups.get(id) or Channel()

    async def access_problems(self, id: str) -> list[str]:
        """Ask Slack afresh, since somebody may just have invited or removed the app."""
        info: Json = {}
        with suppress(*FAILURES):
            try:
                info = await self._info(id)
            except SlackRefused as error:
                # Slack does not admit that a private channel exists until the app is in it.
                if error.code == "channel_not_found":
                    return [_INVITE]
        problems = []
        if info.get("is_archived"):
            problems.append("This channel is archived. Unarchive it.")
        elif info.get("is_member") is False and not info.get("is_im"):
            problems.append(_INVITE)
        elif info.get("is_read_only"):
            problems.append("The app may not post here. Ask a Slack admin to allow that.")
        for scope, use in ((_history_scope(id, info), "read"), ("chat:write", "post in")):
            if scope and self._api.me.lacks(scope):
                problems.append(
                    f"The app cannot {use} this channel. Its owner must add the scope "
                    f"`{scope}` and reinstall it."
                )
        return problems

    async def _info(self, id: str) -> Json:
        return (await self._api.call("conversations.info", channel=id)).get("channel") or {}

    async def _fetch(self, id: str) -> Channel:
        return _read_channel(await self._info(id))


def _read_channel(info: Json) -> Channel:
    topic, purpose = ((info.get(key) or {}).get("value") for key in ("topic", "purpose"))
    return Channel(
        name=info.get("name") or "",
        topic=topic or purpose or "",
        private=bool(info.get("is_private")),
        forbids_threads=bool(info.get("is_non_threadable")),
    )


def _history_scope(id: str, info: Json) -> str:
    if is_direct(id):
        return "im:history"
    if info.get("is_mpim"):
        return "mpim:history"
    if not info:
        return ""
    return "groups:history" if info.get("is_private") else "channels:history"
