"""Commands that report on the team, the room and its last discussion."""

from panelist.core.chat.codes import Code, code_of, sentence_for
from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, quoted
from panelist.core.inbox.commands.permissions import is_admin
from panelist.core.inbox.commands.rooms import DEFAULT, setting_of
from panelist.core.inbox.commands.speaking import muted_in, strategy_of, weights_of
from panelist.core.inbox.listening import listen_mode
from panelist.core.models.choice import targets
from panelist.core.runtime.budgets import dollars
from panelist.core.speakers import mode_of
from panelist.core.store.turns import UNPRICED, Turn
from panelist.core.support.clock import SECOND, now

_MOST_COUNTED = 1000
"""`status` stops counting a room's messages here."""


@command("agents", "List the team")
async def agents(context: CommandContext) -> CommandReply:
    lines = []
    for agent in context.team.agents:
        notes = ["a function" if agent.function else targets(agent, context.team)[0].model]
        if agent.name in muted_in(context):
            notes.append("muted here")
        if not agent.entry:
            notes.append("reached through other agents")
        about = f": {agent.description}" if agent.description else ""
        lines.append(f"- `@{agent.name}`{about} ({', '.join(notes)})")
    for name, named in context.workspace_team.teams.items():
        about = f": {named.description}" if named.description else ""
        lines.append(f"- `@{name}`{about} (a team of {', '.join(named.agents)})")
    return CommandReply("\n".join(lines))


@command("status", "Show this room's mode, history and queue", checks_access=True)
async def status(context: CommandContext) -> CommandReply:
    store, room = context.store, context.room
    tasks = [
        task for task in await store.tasks.open_in(room) if room in (task.room, task.reply_room)
    ]
    count = len(await store.history.latest(context.state, _MOST_COUNTED))
    length = f"{count}+" if count == _MOST_COUNTED else str(count)
    speaking = [
        turn.agent
        for task in tasks
        if task.state == "running"
        for turn in await store.turns.of(task.id)
        if turn.state == "planned"
    ]
    mode = mode_of(context.state.settings, context.team)
    detail = {"dynamic": f" ({strategy_of(context)})", "priority": f" ({weights_of(context)})"}
    lines = [
        f"Speaker mode: {mode}{detail.get(mode, '')}, at most {context.team.max_turns} turns",
        f"History: {length} messages",
        f"Speaking: {', '.join(speaking) or 'nobody'}",
        f"Tasks waiting: {sum(task.state == 'queued' for task in tasks)}",
    ]
    for setting in ("team", "model"):
        if (value := setting_of(context, setting)) != DEFAULT:
            lines.append(f"{setting.capitalize()}: {value}")
    if (listening := listen_mode(context.state, context.team)) != "mentions":
        lines.append(f"Listening: {listening}")
    if muted := muted_in(context):
        lines.append(f"Muted: {', '.join(muted)}")
    report = "\n".join(f"- {line}" for line in lines)
    problems = list(context.problems)
    if is_admin(context) and (reason := await store.key_values.refused_edit()):
        problems.append(
            f"The team file's last edit was refused, so the earlier team is still in use: {reason}"
        )
    return CommandReply("\n\n".join([*problems, report]))


@command("why", "Explain the last discussion, or why a message got no answer", checks_access=True)
async def why(context: CommandContext) -> CommandReply:
    store = context.store
    sections = list(context.problems)
    if context.state.ignored:
        sections.append(f"The last message got no answer: {context.state.ignored.rstrip('.')}.")
    task = await store.tasks.last_in(context.room)
    if task is None:
        return CommandReply("\n\n".join([*sections, "There has been no discussion here yet."]))
    turns = [turn for turn in await store.turns.of(task.id) if turn.kind != "notice"]
    if task.options.get("listening") and task.ending and not turns:
        unanswered = f"No agent joined in on the last message that they heard: {task.ending}."
        return CommandReply("\n\n".join([*sections, unanswered]))
    lines = []
    for number, turn in enumerate(turns, 1):
        tools = [tool.name for tool in await store.tool_calls.of(turn.id)]
        lines.append(f"{number}. **{turn.agent}**: {'; '.join(_describe_turn(turn, tools))}")
    costs = [turn.micros for turn in turns]
    tokens = task.tokens + sum(turn.tokens for turn in turns)
    cost = _cost(UNPRICED if UNPRICED in costs else task.micros + sum(costs))
    seconds = ((task.ended_at or now()) - task.created_at) / SECOND
    ending = (
        f"It ended because {sentence_for(task.ending)}." if task.ending else "It is still going."
    )
    sections += [
        f"The last discussion, in {task.mode or 'no'} mode:",
        "\n".join(lines),
        f"{ending} In all: {tokens:,} tokens, {cost}, {seconds:.1f} s.",
    ]
    return CommandReply("\n\n".join(filter(None, sections)))


def _describe_turn(turn: Turn, tools: list[str]) -> list[str]:
    facts = [sentence_for(turn.reason)]
    if turn.instruction and code_of(turn.reason) is Code.MANAGER_PICK:
        facts.append(f"told {quoted(turn.instruction)}")
    if turn.state == "planned":
        facts.append("still writing")
    elif turn.state == "failed":
        facts.append(turn.text)
    elif turn.state != "written":
        facts.append(turn.state)
    if turn.delivery == "failed":
        facts.append("the platform refused the post")
    if tools:
        facts.append(f"called {', '.join(f'`{name}`' for name in tools)}")
    seconds = ((turn.ended_at or now()) - turn.created_at) / SECOND
    return [*facts, f"{turn.tokens:,} tokens, {_cost(turn.micros)}, {seconds:.1f} s"]


def _cost(micros: int) -> str:
    return "cost unknown" if micros == UNPRICED else dollars(micros / 1e6)
