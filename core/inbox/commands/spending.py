"""Commands that show and limit what the team spends."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf, isfinite, isinf

from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import Permission, is_admin
from panelist.core.models.advice import unpriced_models
from panelist.core.runtime.budgets import (
    date_of,
    dollars,
    first_day_of_month,
    person_budget,
    room_budget,
    today,
    total_budget,
)
from panelist.core.store.spend import Amount
from panelist.core.store.usage import Dimension, UsageRow
from panelist.core.team import Team

_PERIODS = ("today", "month")
_LINES_PER_LIST = 10
_Groups = Mapping[str, Sequence[UsageRow]]


def _is_period(argument: str, team: Team) -> bool:
    return argument.strip().lower() in _PERIODS


@command(
    "usage",
    "Show tokens and cost against the budgets",
    option="period",
    hint="today|month",
    typed_if=_is_period,
)
async def usage(context: CommandContext) -> CommandReply:
    period = context.argument.strip().lower() or "today"
    if period not in _PERIODS:
        raise CommandError(f"There is no period {quoted(period)}. Use `today` or `month`.")
    limits, room = context.team.limits, context.room
    budgets = {
        "You": person_budget(limits, room, context.person.id),
        "This channel": room_budget(limits, room, context.state.settings.get("budget")),
    }
    admin = is_admin(context)
    if admin:
        budgets["Everyone"] = total_budget(limits)
    if period == "today":
        lines = ["Today's usage. Budgets reset at 00:00 UTC.", ""]
        for label, daily in budgets.items():
            spent = await context.store.spend.get(today(), daily.scope)
            lines.append(_line(label, spent, daily.dollars, daily.tokens))
        return CommandReply("\n".join(lines))

    lines = ["This month's usage, from the 1st at 00:00 UTC.", ""]
    for label, daily in budgets.items():
        spent = await context.store.spend.between(first_day_of_month(), today(), daily.scope)
        lines.append(_line(label, spent, limits.monthly_dollars if label == "Everyone" else inf))
    dimensions: tuple[Dimension, ...] = ("day", "agent", "model")
    for dimension in dimensions:
        lines += await _breakdown(context, dimension, everywhere=admin)
    if admin and context.typed:
        lines += ["", "`/panel usage month` also lists the channels and the people."]
    elif admin:
        lines += await _by_channel_and_person(context)
    return CommandReply("\n".join(lines))


async def _breakdown(context: CommandContext, by: Dimension, *, everywhere: bool) -> list[str]:
    channel = None if everywhere else context.room.top.key
    rows = await context.store.usage.totals([by], first_day_of_month(), today(), channel)
    groups = {
        date_of(key).isoformat() if isinstance(key, int) else quoted(key): [row]
        for row in rows
        for key in row.key
    }
    heading = f"By {by}, {'everywhere' if everywhere else 'in this channel'}:"
    return _list(heading, dict(reversed(groups.items())) if by == "day" else _by_cost(groups))


async def _by_channel_and_person(context: CommandContext) -> list[str]:
    """An admin of one workspace learns no name from another."""
    store = context.store
    channels: defaultdict[str, list[UsageRow]] = defaultdict(list)
    people: defaultdict[str, list[UsageRow]] = defaultdict(list)
    for row in await store.usage.totals(["channel", "person"], first_day_of_month(), today()):
        channel, person = map(str, row.key)
        if channel and Room.parse(channel).home == context.room.home:
            channels[channel].append(row)
            people[person.partition(":")[2]].append(row)

    names = {}
    for key in list(_by_cost(channels))[:_LINES_PER_LIST]:
        state = await store.rooms.get(Room.parse(key))
        names[key] = str(state.settings.get("channel_name") or state.room.channel)
    for id_ in list(_by_cost(people))[:_LINES_PER_LIST]:
        names[id_] = (await store.people.name_of(id_) or id_) if id_ else "erased"
    labels = {key: quoted(name) for key, name in names.items()}
    return [
        *_list("By channel, in this workspace:", _by_cost(channels), labels),
        *_list("By person, in this workspace:", _by_cost(people), labels),
    ]


def _total(rows: Sequence[UsageRow]) -> Amount:
    return Amount(
        sum(row.prompt_tokens + row.reply_tokens for row in rows),
        sum(row.unpriced_tokens for row in rows),
        sum(row.micros for row in rows),
    )


def _by_cost(groups: _Groups) -> _Groups:
    def cost(key: str) -> tuple[int, int]:
        total = _total(groups[key])
        return total.micros, total.unpriced_tokens

    return {key: groups[key] for key in sorted(groups, key=cost, reverse=True)}


def _list(heading: str, groups: _Groups, labels: Mapping[str, str] | None = None) -> list[str]:
    """List the first groups, each under its key unless there are `labels` for the keys."""
    shown = list(groups)[:_LINES_PER_LIST]
    lines = [_line(labels[key] if labels else key, _total(groups[key])) for key in shown]
    if len(groups) > len(shown):
        lines.append(f"- and {len(groups) - len(shown)} more")
    return ["", heading, "", *lines] if lines else []


def _line(label: str, spent: Amount, dollar_cap: float = inf, token_cap: float = inf) -> str:
    cap = "" if isinf(dollar_cap) else f" of {dollars(dollar_cap)}"
    line = f"- {label}: {spent.tokens:,} tokens, {dollars(spent.micros / 1e6)}{cap}"
    if spent.unpriced_tokens:
        cap = "" if isinf(token_cap) else f" of {token_cap:,.0f}"
        line += f"; at an unknown price, {spent.unpriced_tokens:,}{cap} tokens"
    return line


@command(
    "budget",
    "Show or set this channel's daily budget",
    option="dollars",
    hint="DOLLARS|default",
    permission=Permission("change the budget", anyone_may_show=True),
)
async def budget(context: CommandContext) -> CommandReply:
    if not context.argument:
        return await usage.handler(context)
    amount = None
    if context.argument.lower() != "default":
        try:
            amount = float(context.argument.removeprefix("$"))
        except ValueError:
            amount = -1
        if amount < 0 or not isfinite(amount):
            raise CommandError("Give dollars a day, as in `/panel budget 2.50`, or `default`.")
    await context.store.rooms.configure(context.room.top, {"budget": amount})
    limits = context.team.limits
    cap = dollars(limits.room_dollars if amount is None else amount)
    text = (
        f"{context.person.name} set this channel's daily budget to {cap}. "
        "The owner's budgets for each person and for the installation still apply."
    )
    if amount != 0 and (unpriced := unpriced_models(context.team)):
        text += (
            f" The price of {', '.join(map(quoted, unpriced))} is unknown, so its dollars cannot "
            f"be counted and only a limit of {limits.room_tokens:,.0f} tokens a day applies. "
            "The owner can set `price` in the team file."
        )
    return CommandReply(text, public=True)
