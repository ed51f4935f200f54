"""Commands that redo or finish an agent's reply."""

from typing import Literal

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError
from panelist.core.inbox.redoing import CannotRedo, latest_replies, redo
from panelist.core.store.turns import Turn
from panelist.core.team import Team


def _is_agent(argument: str, team: Team) -> bool:
    return team.find(argument) is not None


async def _turn_to_retry(context: CommandContext) -> Turn | None:
    replies = await latest_replies(context.store, context.state, context.team)
    agent = context.workspace_team.find(context.argument)
    return next((turn for turn in replies if agent is None or turn.agent == agent.name), None)


async def _cut_turn(context: CommandContext) -> Turn | None:
    """Return the last cut reply of the room's latest discussion that had any reply."""
    replies = await latest_replies(context.store, context.state, context.team)
    return next((turn for turn in replies if turn.cut and turn.task == replies[0].task), None)


async def _can_retry(context: CommandContext) -> bool:
    return await _turn_to_retry(context) is not None


async def _can_continue(context: CommandContext) -> bool:
    return await _cut_turn(context) is not None


@command(
    "retry",
    "Have the last reply, or one agent's last reply, written again",
    option="agent",
    hint="AGENT",
    typed_if=_is_agent,
    typed_when=_can_retry,
)
async def retry(context: CommandContext) -> CommandReply:
    whose = f" by {context.agent(context.argument).name}" if context.argument else ""
    turn = await _turn_to_retry(context)
    if turn is None:
        raise CommandError(f"There is no reply{whose} here to redo.")
    await _redo(context, turn, "retry")
    return CommandReply(f"{turn.agent} is writing its reply again.")


@command("continue", "Have an agent finish a reply that was cut short", typed_when=_can_continue)
async def resume(context: CommandContext) -> CommandReply:
    turn = await _cut_turn(context)
    if turn is None:
        raise CommandError(
            "The last reply here was not cut short, so there is nothing to continue."
        )
    await _redo(context, turn, "resume")
    return CommandReply(f"{turn.agent} is continuing its reply.")


async def _redo(context: CommandContext, turn: Turn, how: Literal["retry", "resume"]) -> None:
    try:
        await redo(context.store, context.queue, context.team, context.person, turn, how)
    except CannotRedo as error:
        raise CommandError(str(error)) from None
