"""The speaker function of `decide` mode.

It is asked twice. First it settles the options and has every agent post its evidence. Then it
takes the ballots and closes with the verdict. If the room may vote, the second step opens that
vote instead, and a later task takes the ballots when it closes.
"""

import logging
from collections import Counter
from collections.abc import Sequence

from panelist.core.chat.decisions import Ballot, Decision, Evidence
from panelist.core.prompts import decide as questions
from panelist.core.speakers.decide import answers
from panelist.core.speakers.decide.counting import counted, objected_options
from panelist.core.speakers.decide.question import distinct, read_question
from panelist.core.speakers.decide.verdict import result_of, verdict_text
from panelist.core.speakers.view import EVERYONE_SPOKE, Choice, State, View
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import together
from panelist.core.support.errors import PanelistError, StoreError
from panelist.core.team import Agent, fold

log = logging.getLogger(__name__)

_MOST_PROPOSED = 6


async def decide(view: View, state: State) -> Choice:
    if len(view.addressed) == 1 and view.options.get("mode") != "decide":
        return EVERYONE_SPOKE if view.turns else Choice(view.addressed, "the only agent addressed")
    decision = await view.decision()
    if decision is None:
        if view.turns or "closes" in view.options:
            return Choice(reason="the decision was erased")
        return await _ask_for_evidence(view)
    if decision.state == "voting":
        return await _give_verdict(view, decision)
    written = [turn for turn in view.turns if turn.state == "written"]
    if not written:
        return _refusal("no agent gave any evidence")
    evidence = await together(*(_evidence_in(view, decision, turn) for turn in written))
    decision = decision.model_copy(update={"evidence": tuple(evidence)})
    if decision.vote_seconds:
        voting = decision.model_copy(update={"state": "voting"})
        return Choice(reason="the vote was opened to the room", decision=voting)
    return await _give_verdict(view, decision)


async def _ask_for_evidence(view: View) -> Choice:
    panel = _panel(view)
    if len(panel) < 2:
        return _refusal("a decision needs at least two agents")
    if len(panel) + 1 > view.remaining:
        return _refusal(
            f"{len(panel)} agents and a verdict need {len(panel) + 1} turns, but a discussion here "
            f"has {view.remaining}. Address fewer agents, or ask the owner to raise max_turns"
        )
    try:
        decision = read_question(await view.task_text())
    except PanelistError as error:
        return _refusal(str(error))
    if decision.vote_seconds and view.votes is None:
        return _refusal(
            "nobody can vote here. Leave out the `Vote:` line, or ask in Slack, Discord or the "
            "browser"
        )
    proposed: list[str] = []
    if not decision.options:
        proposed = await _proposed_options(view, decision.question, panel)
        if len(proposed) < 2:
            return _refusal("the agents found no options. Add a line such as `Options: A; B; C`")
        decision = decision.model_copy(update={"options": tuple(proposed)})
    instruction = questions.evidence_instruction(proposed)
    return Choice(view.addressed, "blind evidence", instruction=instruction, decision=decision)


async def _proposed_options(view: View, task: str, panel: Sequence[Agent]) -> list[str]:
    question = questions.proposal_question(task)
    replies = await together(*(_ask_or_go_without(view, agent, question) for agent in panel))
    proposed = [option for reply in replies for option in answers.read_proposals(reply)]
    support = Counter(map(fold, proposed))
    options = sorted(distinct(proposed), key=lambda option: -support[fold(option)])
    if len(options) > 2 and _manager_has_model(view):
        question = questions.merge_question(task, options, _MOST_PROPOSED)
        reply = await _ask_or_go_without(view, _manager(view), question)
        kept = set(map(fold, answers.read_proposals(reply)))
        merged = [option for option in options if fold(option) in kept]
        if len(merged) >= 2:
            options = merged
    return options[:_MOST_PROPOSED]


async def _evidence_in(view: View, decision: Decision, turn: Turn) -> Evidence:
    """Ask the agent what its post rules out or favours.

    An objection must rest on what the room can read. So the agent is asked without its own prompt,
    and only about the options that the post names.
    """
    agent = view.team.find(turn.agent)
    options = answers.options_spoken_of(turn.text, decision.options)
    if not (agent and options):
        return Evidence(agent=turn.agent, text=turn.text)
    reader = agent.model_copy(update={"prompt": "", "description": ""})
    question = questions.stance_question(decision.question, turn.text, options)
    answer = await _ask_or_go_without(view, reader, question)
    return answers.read_stance(turn.agent, turn.text, answer, options)


async def _give_verdict(view: View, decision: Decision) -> Choice:
    votes = await view.votes() if view.votes and decision.vote_seconds else []
    notes = [vote.note for vote in votes if vote.note]
    question = questions.ballot_question(decision, objected_options(decision), notes, view.team)
    ballots = await together(*(_ballot(view, a, decision, question) for a in _panel(view)))
    people = Counter(vote.choice for vote in votes if vote.choice)
    decision = counted(
        decision.model_copy(update={"ballots": tuple(ballots), "people": dict(people)})
    )
    explanation = ""
    if _manager_has_model(view):
        question = questions.explanation_question(decision, result_of(decision), notes, view.team)
        explanation = await _ask_or_go_without(view, _manager(view), question)
    verdict = verdict_text(decision, " ".join(explanation.split()), notes)
    return Choice(reason="the votes were counted", closing=verdict, decision=decision)


async def _ballot(
    view: View, agent: Agent, decision: Decision, question: questions.Question
) -> Ballot:
    again = f"{question.text}\n\nYour last answer could not be read. Give only the JSON object."
    for text in (question.text, again):
        try:
            answer = await view.ask_agent(agent, text, question.schema)
        except StoreError:
            raise
        except PanelistError as error:
            return Ballot(agent=agent.name, reason=str(error))
        if ballot := answers.read_ballot(agent.name, answer, decision.options):
            return ballot
    return Ballot(agent=agent.name, reason="its ballot could not be read in two tries")


async def _ask_or_go_without(view: View, agent: Agent, question: questions.Question) -> str:
    try:
        return await view.ask_agent(agent, question.text, question.schema)
    except StoreError:
        raise
    except PanelistError as error:
        log.warning("The decision goes on without an answer from %s: %s", agent.name, error)
        return ""


def _panel(view: View) -> list[Agent]:
    return [agent for name in view.addressed if (agent := view.team.find(name))]


def _manager(view: View) -> Agent:
    """The manager's own function and prompt are for picking speakers, so they do not apply."""
    return view.team.manager.model_copy(update={"function": None, "prompt": ""})


def _manager_has_model(view: View) -> bool:
    """A team of plain functions must not download a model just to explain its verdict."""
    return bool(view.team.manager.model) or not all(agent.function for agent in view.team.agents)


def _refusal(cause: str) -> Choice:
    return Choice(reason=cause.partition(". ")[0], notice=f"The panel cannot decide: {cause}.")
