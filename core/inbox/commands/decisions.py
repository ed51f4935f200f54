"""Commands that ask for a decision, vote on it, and report how decisions turned out."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from textwrap import shorten
from zoneinfo import ZoneInfo

from panelist.core.chat.controls import Button, CommandReply, Field, Form
from panelist.core.chat.decisions import Decision
from panelist.core.inbox.addressing import address_text
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.enqueue import TaskRequest
from panelist.core.runtime.revisions import revise_notice
from panelist.core.runtime.votes import review_notice_id
from panelist.core.speakers.decide.question import has_options, read_question
from panelist.core.speakers.decide.verdict import result_of, tally
from panelist.core.store.decisions import StoredDecision
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import storable
from panelist.core.team import Team

_LISTED = 10
_SCORED = 500
_LONGEST_NOTE = 1000
_ID_AND_REST = re.compile(r"([0-9a-f]{18})\s+(\S.*)", re.DOTALL)


def _lists_options(argument: str, team: Team) -> bool:
    return has_options(argument) and "decide" not in team.own_modes


def _begins_with_id(argument: str, team: Team) -> bool:
    return _ID_AND_REST.fullmatch(argument) is not None


@command(
    "decide",
    "Have the panel pool its evidence and vote on one question",
    option="question",
    hint="QUESTION",
    required=True,
    typed_if=_lists_options,
    typed_alone=False,
    typed_mode="decide",
)
async def decide(context: CommandContext) -> CommandReply:
    question = context.argument
    if "decide" in context.team.own_modes:
        raise CommandError(
            "This team's `decide` is the owner's own speaker mode. `/panel speaker decide` sets it."
        )
    to = address_text(question, context.team, context.state)
    if to.ignored:
        raise CommandError(f"The panel cannot decide: {to.ignored.rstrip('.')}.")
    try:
        read_question(question)
    except PanelistError as error:
        raise CommandError(f"The panel cannot decide: {error}.") from None
    request = TaskRequest(
        origin="command",
        room=context.room,
        author=context.person,
        agents=to.agents,
        options={**to.options, "mode": "decide"},
    )
    await context.queue.enqueue_unposted(request, context.team, question)
    return CommandReply(f"{context.person.name} asks the panel to decide: {question}", public=True)


@command(
    "vote",
    "Cast or change your sealed vote, or add what you know",
    option="vote",
    hint="ID NUMBER|note TEXT",
    required=True,
    typed_if=_begins_with_id,
    typed_alone=False,
)
async def vote(context: CommandContext) -> CommandReply:
    stored, rest = await _decision_named(context)
    if stored.decision.state != "voting" or now() >= stored.due_at:
        raise CommandError("That vote has closed.")
    decisions, person = context.store.decisions, context.person.id
    own = await decisions.vote_of(stored.id, person)
    word, _, note = rest.partition(" ")
    if word.lower() != "note":
        choice = _option_numbered(stored.decision, rest)
        await decisions.cast(stored, person, own._replace(choice=choice))
        return CommandReply(f"Your vote for {quoted(choice)} is sealed. You may still change it.")
    if context.fields is not None:
        note = context.fields.get("note") or ""
    elif not note.strip():
        return _note_form(stored.id, own.note)
    if len(note) > _LONGEST_NOTE:
        raise CommandError(f"That is {len(note):,} characters, and the limit is {_LONGEST_NOTE:,}.")
    await decisions.cast(stored, person, own._replace(note=storable(note).strip()))
    return CommandReply("That is sealed until the close, and is then shown without your name.")


@command(
    "outcome",
    "Record which option of a decision turned out to be right",
    option="outcome",
    hint="ID NUMBER",
    required=True,
    typed_if=_begins_with_id,
    typed_alone=False,
)
async def outcome(context: CommandContext) -> CommandReply:
    stored, number = await _decision_named(context)
    if stored.decision.state != "decided":
        raise CommandError("That decision has not been made yet.")
    right = "" if number == "0" else _option_numbered(stored.decision, number)
    reviewed = stored.decision.model_copy(update={"outcome": right})
    await context.store.decisions.update(stored.id, reviewed)
    text = (
        f"{context.person.name} reviewed a decision: {_one_line(reviewed)}\n\n"
        f"{result_of(reviewed)}. Right in the end: {right or 'none of the options'}."
    )
    await revise_notice(context.store, review_notice_id(stored.id), text)
    await context.wake(stored.reply_room)
    return CommandReply("The outcome is recorded. `/panel decisions` shows the score.")


@command("decisions", "List this channel's decisions, and how each agent's votes turned out")
async def decisions(context: CommandContext) -> CommandReply:
    found = await context.store.decisions.latest(context.state.audience, _SCORED)
    if not found:
        return CommandReply("No decision has been made here. Ask for one with `/panel decide`.")
    zone = ZoneInfo(context.team.timezone)
    lines = [_listing(stored, zone) for stored in found[:_LISTED]]
    if len(found) > _LISTED:
        lines.append(f"- {len(found) - _LISTED} earlier ones are counted below.")
    scores = _scores([stored.decision for stored in found])
    return CommandReply("\n".join([*lines, "", "The agents' record:", "", *scores]))


async def _decision_named(context: CommandContext) -> tuple[StoredDecision, str]:
    """Return the decision whose id opens the argument, and the rest of the argument."""
    parsed = _ID_AND_REST.fullmatch(context.argument)
    stored = await context.store.decisions.get(parsed[1]) if parsed else None
    if parsed and stored:
        audience = (await context.store.rooms.get(stored.reply_room)).audience
        if audience in (context.state.audience, context.room.top):
            return stored, parsed[2].strip()
    raise CommandError("Give the id of one of this channel's decisions, then an option's number.")


def _option_numbered(decision: Decision, number: str) -> str:
    by_number = {str(n): option for n, option in enumerate(decision.options, 1)}
    if number not in by_number:
        listed = "; ".join(f"{n} for {quoted(option)}" for n, option in by_number.items())
        raise CommandError(f"Give an option's number: {listed}.")
    return by_number[number]


def _note_form(decision_id: str, note: str) -> CommandReply:
    line = f"vote {decision_id} note"
    field = Field("note", "A fact that bears on the decision", note, long=True)
    return CommandReply(
        f"Fill in the form, or write `/panel {line} TEXT`.",
        buttons=(Button("Open the form", line),),
        form=Form("Add what you know", line, (field,)),
    )


def _one_line(decision: Decision) -> str:
    return shorten(decision.question, 160, placeholder="…")


def _listing(stored: StoredDecision, zone: ZoneInfo) -> str:
    decision = stored.decision
    day = datetime.fromtimestamp(stored.created_at / SECOND, zone).date()
    line = f"- {day}: {_one_line(decision)} **{result_of(decision)}** ({tally(decision.votes)})."
    if decision.outcome is None:
        return f"{line} Not reviewed yet (id `{stored.id}`)."
    return f"{line} Right in the end: {decision.outcome or 'none of the options'}."


def _scores(made: Sequence[Decision]) -> list[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for decision in made:
        first_choices = {evidence.agent: evidence.favours for evidence in decision.evidence}
        for ballot in decision.ballots:
            if ballot.choice is None:
                continue
            count = counts[ballot.agent]
            count["votes"] += 1
            if decision.outcome is not None:
                count["reviewed"] += 1
                count["right"] += ballot.choice == decision.outcome
            if first_choice := first_choices.get(ballot.agent):
                count["first choices"] += 1
                count["changed"] += ballot.choice != first_choice
    return [
        f"- {agent}: votes {count['votes']}; right in {count['right']} of {count['reviewed']} "
        f"reviewed; the pooled evidence changed {count['changed']} of {count['first choices']} "
        "first choices"
        for agent, count in sorted(counts.items())
    ]
