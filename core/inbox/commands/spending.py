"""Commands that show and limit what the team spends."""

from math import isfinite, isinf

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError
from panelist.core.inbox.commands.permissions import (
    Permission,
)
from panelist.core.runtime.budgets import budgets_for, dollars, today


@command("usage", "Show today's tokens and cost against the budgets")
async def usage(context: CommandContext) -> CommandReply:
    own = context.state.settings.get("budget")
    budgets = budgets_for(context.team.limits, context.room, context.person.id, own)
    lines = ["Today's usage. Budgets reset at 00:00 UTC.", ""]
    for label, budget in zip(("You", "This channel", "Everyone"), budgets, strict=True):
        spent = await context.store.spend.get(today(), budget.scope)
        cap = "" if isinf(budget.dollars) else f" of {dollars(budget.dollars)}"
        line = f"- {label}: {spent.tokens:,} tokens, {dollars(spent.micros / 1e6)}{cap}"
        if spent.unpriced_tokens:
            cap = "" if isinf(budget.tokens) else f" of {budget.tokens:,.0f}"
            line += f"; at an unknown price, {spent.unpriced_tokens:,}{cap} tokens"
        lines.append(line)
    return CommandReply("\n".join(lines))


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
    return CommandReply(
        f"{context.person.name} set this channel's daily budget to {cap}. "
        "The owner's budgets for each person and for the installation still apply.",
        public=True,
    )
