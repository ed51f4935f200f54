"""Commands that tell what is going on, and what it costs."""

from math import isfinite, isinf

from panelist.core.chat.controls import USAGES, CommandReply
from panelist.core.inbox.commands.call import Call, Mistake, quoted
from panelist.core.inbox.commands.speaking import muted_in, strategy_of, weights_of
from panelist.core.models.choice import targets
from panelist.core.runtime.budgets import budgets_for, dollars, today
from panelist.core.speakers import mode_of
from panelist.core.store.turns import UNPRICED, Turn
from panelist.core.support.clock import SECOND, now

_COUNTED = 1000


async def help_(call: Call) -> CommandReply:
    lines = [f"- `/panel {f'{u.name} {u.hint}'.strip()}`: {u.summary}" for u in USAGES]
    opening = (
        f"Mention agents to ask them, as in `@{call.team.names[0]} what do you think?`, or "
        "`@panel` for the whole team. In a thread, write `@panel stop` for `/panel stop`."
    )
    return CommandReply("\n".join([opening, "", *lines]))


async def agents(call: Call) -> CommandReply:
    lines = []
    for agent in call.team.agents:
        notes = ["a function" if agent.function else targets(agent, call.team)[0].model]
        notes += ["muted here"] * (agent.name in muted_in(call))
        notes += ["reached through other agents"] * (not agent.entry)
        about = f": {agent.description}" if agent.description else ""
        lines.append(f"- `@{agent.name}`{about} ({', '.join(notes)})")
    return CommandReply("\n".join(lines))


async def status(call: Call) -> CommandReply:
    store, room = call.store, call.room
    tasks = [t for t in await store.tasks.open_in(room) if room in (t.room, t.reply_room)]
    count = len(await store.history.latest(call.state, _COUNTED))
    speaking = [
        turn.agent
        for task in tasks
        if task.state == "running"
        for turn in await store.turns.of(task.id)
        if turn.state == "planned"
    ]
    mode = mode_of(call.state.settings, call.team)
    detail = {"dynamic": f" ({strategy_of(call)})", "priority": f" ({weights_of(call)})"}
    lines = [
        f"Speaker mode: {mode}{detail.get(mode, '')}, at most {call.team.max_turns} turns",
        f"History: {count}{'+' * (count == _COUNTED)} messages",
        f"Speaking: {', '.join(speaking) or 'nobody'}",
        f"Tasks waiting: {sum(task.state == 'queued' for task in tasks)}",
    ]
    if muted := muted_in(call):
        lines.append(f"Muted: {', '.join(muted)}")
    return CommandReply("\n".join(f"- {line}" for line in lines))


async def why(call: Call) -> CommandReply:
    store, sections = call.store, []
    if call.state.ignored:
        sections.append(f"The last message got no answer: {call.state.ignored.rstrip('.')}.")
    task = await store.tasks.last_in(call.room)
    if task is None:
        return CommandReply("\n\n".join([*sections, "There has been no discussion here yet."]))
    turns = [turn for turn in await store.turns.of(task.id) if turn.kind != "notice"]
    lines = []
    for number, turn in enumerate(turns, 1):
        tools = [tool.name for tool in await store.tool_calls.of(turn.id)]
        lines.append(f"{number}. **{turn.agent}**: {'; '.join(_facts(turn, tools))}")
    costs = [turn.micros for turn in turns]
    tokens = task.tokens + sum(turn.tokens for turn in turns)
    cost = _cost(UNPRICED if UNPRICED in costs else task.micros + sum(costs))
    seconds = ((task.ended_at or now()) - task.created_at) / SECOND
    ending = f"It ended because {task.ending}." if task.ending else "It is still going."
    sections += [
        f"The last discussion, in {task.mode or 'no'} mode:",
        "\n".join(lines),
        f"{ending} In all: {tokens:,} tokens, {cost}, {seconds:.1f} s.",
    ]
    return CommandReply("\n\n".join(filter(None, sections)))


def _facts(turn: Turn, tools: list[str]) -> list[str]:
    facts = [turn.reason]
    if turn.instruction and turn.reason == "picked by the manager":
        facts.append(f"told {quoted(turn.instruction)}")
    if turn.state != "written":
        facts.append({"planned": "still writing", "failed": turn.text}.get(turn.state, turn.state))
    if turn.delivery == "failed":
        facts.append("the platform refused the post")
    if tools:
        facts.append(f"called {', '.join(f'`{name}`' for name in tools)}")
    seconds = ((turn.ended_at or now()) - turn.created_at) / SECOND
    return [*facts, f"{turn.tokens:,} tokens, {_cost(turn.micros)}, {seconds:.1f} s"]


def _cost(micros: int) -> str:
    return "cost unknown" if micros == UNPRICED else dollars(micros / 1e6)


async def usage(call: Call) -> CommandReply:
    own = call.state.settings.get("budget")
    budgets = budgets_for(call.team.limits, call.room, call.person.id, own)
    lines = ["Today's usage. Budgets reset at 00:00 UTC.", ""]
    for label, budget in zip(("You", "This channel", "Everyone"), budgets, strict=True):
        spent = await call.store.spend.get(today(), budget.scope)
        cap = "" if isinf(budget.dollars) else f" of {dollars(budget.dollars)}"
        line = f"- {label}: {spent.tokens:,} tokens, {dollars(spent.micros / 1e6)}{cap}"
        if spent.unpriced_tokens:
            cap = "" if isinf(budget.tokens) else f" of {budget.tokens:,.0f}"
            line += f"; at an unknown price, {spent.unpriced_tokens:,}{cap} tokens"
        lines.append(line)
    return CommandReply("\n".join(lines))


async def budget(call: Call) -> CommandReply:
    if not call.argument:
        return await usage(call)
    call.need_admin("change the budget")
    amount = None
    if call.argument.lower() != "default":
        try:
            amount = float(call.argument.removeprefix("$"))
        except ValueError:
            amount = -1
        if amount < 0 or not isfinite(amount):
            raise Mistake("Give dollars a day, as in `/panel budget 2.50`, or `default`.")
    await call.store.rooms.configure(call.room.top, {"budget": amount})
    limits = call.team.limits
    cap = dollars(limits.room_dollars if amount is None else amount)
    return CommandReply(
        f"{call.person.name} set this channel's daily budget to {cap}. "
        "The owner's budgets for each person and for the installation still apply.",
        public=True,
    )
