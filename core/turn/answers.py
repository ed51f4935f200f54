"""Gets an agent's answer: from its function, or from its model with any tool calls between."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from panelist.core.models.failures import ModelFailure
from panelist.core.models.types import Completion, ModelRequest, Traits
from panelist.core.prompts.replies import PASS, Cleaner, up_to_last_sentence
from panelist.core.prompts.request import build_request, transcript_of
from panelist.core.runtime.budgets import OverBudget
from panelist.core.support.errors import PanelistError, describe_error
from panelist.core.support.owner_code import call
from panelist.core.support.secrets import storable
from panelist.core.team import Agent
from panelist.core.turn.inputs import InputGatherer
from panelist.core.turn.model_calls import Bill
from panelist.core.turn.round import Round
from panelist.core.turn.tool_calls import ToolCalls

log = logging.getLogger(__name__)

_FUNCTION_TOKENS = 1_000_000
_EMPTY_TRIES = 3
_CUT_MARK = " …"


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """The reply, or `PASS`."""
    cut: bool = False
    """Whether the limit on its length ended the reply."""


async def function_answer(agent: Agent, gatherer: InputGatherer) -> str:
    """Return what the agent's function makes of the transcript, or `PASS`."""
    assert agent.function
    inputs = await gatherer.for_function(_FUNCTION_TOKENS)
    transcript = transcript_of(inputs).text(_FUNCTION_TOKENS)
    try:
        async with asyncio.timeout(agent.timeout) as deadline:
            reply = await call(agent.function, transcript)
    except OverBudget:
        raise
    except Exception as error:
        log.warning("The function of %s failed (%s)", agent.name, type(error).__name__)
        if deadline.expired():
            raise PanelistError(f"it timed out after {agent.timeout:g} s") from None
        raise PanelistError(describe_error(error)) from None
    return storable("" if reply is None else str(reply)).strip() or PASS


class ModelAnswer:
    def __init__(
        self, round_: Round, agent: Agent, gatherer: InputGatherer, calls: ToolCalls
    ) -> None:
        self._caller = round_.caller
        self._agent = agent
        self._gatherer = gatherer
        self._calls = calls
        self._cleaner = _cleaner_for(round_, agent, gatherer)
        self._is_small_model = False
        self._streamed = ""

    def draft(self) -> str:
        """Return as much of the answer as may be shown so far."""
        return self._after_earlier_steps(self._cleaner.partial(self._streamed))

    async def complete(self, bill: Bill, on_growth: Callable[[], None]) -> Answer:
        """Return the answer. `on_growth` is called whenever more text arrives."""

        def on_text(text: str) -> None:
            self._streamed = text
            on_growth()

        if self._calls.recorded:  # After a restart, a call may need a tool before any prompt does.
            self._gatherer.offer_tools(self._calls.toolbox, history_is_hidden=True)
        empty_answers = 0
        while True:
            await self._calls.finish()
            try:
                completion = await self._caller.call(self._agent, self._build, bill, on_text)
            except ModelFailure as failure:
                if failure.kind == "request" and self._calls.toolbox.withdraw_optional():
                    continue
                raise
            text = self._cleaner.final(completion.text, cut_short=completion.cut_short)
            words = "" if text == PASS else text
            if completion.calls and self._calls.may_continue:
                self._streamed = ""
                await self._calls.record(words, completion.calls, completion.reasoning)
                continue
            if words and completion.cut_short:
                return Answer(self._after_earlier_steps(self._marked_as_cut(words)), cut=True)
            if words:
                return Answer(self._calls.with_sources(self._after_earlier_steps(words)))
            # A model often has nothing more to say after it has made a file.
            if not completion.calls and (names := await self._calls.file_names()):
                return Answer(self._after_earlier_steps(f"Attached: {', '.join(names)}"))
            if text:
                return Answer(self._after_earlier_steps("") or PASS)
            empty_answers += 1
            if empty_answers == _EMPTY_TRIES or completion.calls or _out_of_tokens(completion):
                raise ModelFailure(_why_empty(completion))

    async def _build(self, traits: Traits, budget: int) -> ModelRequest:
        self._streamed = ""
        self._is_small_model = traits.small
        return build_request(await self._gatherer.for_model(self._calls, traits, budget))

    def _marked_as_cut(self, words: str) -> str:
        """A small model reaches its low limit so often that its replies end at a sentence."""
        return (up_to_last_sentence(words) if self._is_small_model else words) + _CUT_MARK

    def _after_earlier_steps(self, text: str) -> str:
        return "\n\n".join(filter(None, (*self._calls.said, text)))


def _cleaner_for(round_: Round, agent: Agent, gatherer: InputGatherer) -> Cleaner:
    order = gatherer.order
    return Cleaner(
        _names([agent]),
        _names(round_.team.agents),
        people={entry.name for entry in round_.history.entries if not entry.by_agent},
        may_be_next=_names(a for a in round_.team.agents if a.name in order.may_be_next),
        hands_over=order.hands_over,
        may_pass=order.may_pass,
    )


def _names(agents: Iterable[Agent]) -> list[str]:
    return [name for agent in agents for name in (agent.name, agent.persona.display_name)]


def _out_of_tokens(completion: Completion) -> bool:
    """Whether the model spent all its tokens on reasoning, as it would on another try."""
    return completion.cut_short and not Cleaner().final(completion.text, cut_short=True)


def _why_empty(completion: Completion) -> str:
    if completion.calls:
        return "it kept calling tools and never answered (limits.tool_steps)"
    if _out_of_tokens(completion):
        return "it used up max_tokens before it said anything; raise that"
    return "the model's reply was empty"
