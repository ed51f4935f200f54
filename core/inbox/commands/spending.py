"""Commands that show and limit what the team spends."""

from math import inf, isfinite, isinf

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import Permission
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
from panelist.core.store.usage import Dimension
from panelist.core.team import Team

_PERIODS = ("today", "month")
_LINES_PER_LIST = 10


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
    is_admin = context.team.access.is_admin(context.person)
    if is_admin:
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
    # Names of other people and channels are for `panelist usage`, since a reply may be public.
    dimensions: tuple[Dimension, ...] = ("day", "agent", "model")
    for dimension in dimensions:
        lines += await _breakdown(context, dimension, everywhere=is_admin)
    return CommandReply("\n".join(lines))


async def _breakdown(context: CommandContext, by: Dimension, *, everywhere: bool) -> list[str]:
    channel = None if everywhere else context.room.top.key
    rows = await context.store.usage.totals([by], first_day_of_month(), today(), channel)
    if not rows:
        return []
    if by == "day":
        rows.reverse()
    else:
        rows.sort(key=lambda row: (row.micros, row.unpriced_tokens), reverse=True)
    lines = ["", f"By {by}, {'everywhere' if everywhere else 'in this channel'}:", ""]
    for row in rows[:_LINES_PER_LIST]:
        [key] = row.key
        label = date_of(key).isoformat() if isinstance(key, int) else quoted(key)
        tokens = row.prompt_tokens + row.reply_tokens
        lines.append(_line(label, Amount(tokens, row.unpriced_tokens, row.micros)))
    if len(rows) > _LINES_PER_LIST:
        lines.append(f"- and {len(rows) - _LINES_PER_LIST} more")
    return lines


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
