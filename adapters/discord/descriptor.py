"""Discord's variables, its set-up steps and how its adapter is made. This imports no discord.py."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from panelist.adapters.common.descriptor import Option, Platform, Token, Values, parse_api_url
from panelist.adapters.discord.invite import invite_link
from panelist.core.support.errors import ConfigError

if TYPE_CHECKING:
    from panelist.core.adapter import Adapter


class Shards(NamedTuple):
    ids: list[int]
    """The shards that this process connects."""
    total: int


def _parse_shards(text: str) -> Shards:
    found = re.fullmatch(r"(?P<ids>\d+(?:,\d+)*)/(?P<total>\d+)", "".join(text.split()))
    if found:
        ids = sorted({int(shard) for shard in found["ids"].split(",")})
        total = int(found["total"])
        if max(ids) < total:
            return Shards(ids, total)
    raise ValueError("give this process's shards, from 0, and the total, like 0,1/4")


def _looks_like_token(text: str) -> bool:
    """A token has three parts, and the first holds the bot's id. People often copy the id alone."""
    try:
        invite_link(text)
    except ConfigError:
        return False
    return text.count(".") == 2


class Discord(Platform):
    name = "discord"
    tokens = (
        Token(
            "DISCORD_TOKEN",
            found_at="Bot > Reset Token",
            other_names=("DISCORD_BOT_TOKEN",),
            looks_right=_looks_like_token,
        ),
    )
    options = (
        Option("PANELIST_DISCORD_API_URL", "https://discord.com/api/v10", parse_api_url),
        Option("PANELIST_DISCORD_SHARDS", None, _parse_shards),
    )
    usual_tokens = "DISCORD_TOKEN"

    def adapter_factory(self, values: Values) -> "Callable[[], Adapter]":
        from panelist.adapters.discord.adapter import DiscordAdapter

        shards: Shards | None = values["PANELIST_DISCORD_SHARDS"]
        return partial(
            DiscordAdapter,
            values["DISCORD_TOKEN"],
            api_url=values["PANELIST_DISCORD_API_URL"],
            shard_ids=shards.ids if shards else None,
            shard_count=shards.total if shards else None,
        )

    def add_init_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("--discord-app-id", metavar="ID", help="for the invite link")

    def check_init_options(self, args: Namespace) -> None:
        if args.discord_app_id and not re.fullmatch(r"[0-9]{15,22}", args.discord_app_id):
            raise ConfigError("--discord-app-id: give the Application ID from General Information")

    def guide_setup(self, args: Namespace, ask_for_token: Callable[[str], str]) -> None:
        print("\nDiscord: make an application at https://discord.com/developers/applications")
        print("and turn on Bot > Message Content Intent.")
        print("Turn off Bot > Public Bot, or anyone can add it to a server and spend your budget.")
        print("Discord allows that once Installation > Install Link is None.")
        token = ask_for_token("DISCORD_TOKEN")
        token_or_id = args.discord_app_id or token
        if not token_or_id:
            link = invite_link("0").replace("client_id=0", "client_id=APPLICATION_ID")
            print(f"Invite it with this link, with your Application ID filled in.\n{link}")
            return
        print(f"Invite it with this link.\n{invite_link(token_or_id)}")
