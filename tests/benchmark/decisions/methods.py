"""The four ways to answer a task. Each returns the option that it chose, or None."""

from collections import Counter
from dataclasses import replace
from math import inf
from uuid import uuid4

from panelist.core.chat.messages import Message, Person
from panelist.core.models.choice import targets
from panelist.core.models.types import Completion, ModelRequest
from panelist.core.speakers.decide.answers import read_ballot
from panelist.core.team import Team
from tests.benchmark.subjects.run_panelist import ROOM

NAMES = ("analyst", "planner", "scout", "clerk", "auditor", "buyer")
_REASONING_TOKENS = 500


def persona(facts):
    return f"You advise a team. You know this: {' '.join(facts)}"


class Methods:
    def __init__(self, engine, defaults):
        self._engine = engine
        self._defaults = {"temperature": 0, **defaults}

    async def decide(self, task):
        turns = await self._discuss(task, "decide")
        stored = await self._engine.store.decisions.get(turns[0].task)
        return stored.decision.choice

    async def debate(self, task):
        """The model reads the choice out of the closing turn, which is free text."""
        closing = [turn.text for turn in await self._discuss(task, "debate") if turn.text][-1]
        question = f"{task.text}\n\nA team concluded:\n{closing}\n\nWhich option did it choose?"
        return await self._choose(task, "You report what a text says.", [question])

    async def vote(self, task):
        choices = [await self._choose(task, persona(facts), [task.text]) for facts in task.facts]
        ranked = Counter(filter(None, choices)).most_common(2)
        tied = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
        return ranked[0][0] if ranked and not tied else None

    async def informed(self, task):
        """One agent has all the facts, and reasons before it chooses."""
        system = persona(task.all_facts)
        question = f"{task.text}\nCheck each option against what you know, briefly, then choose."
        reasoning = await self._call(system, [question], max_tokens=_REASONING_TOKENS)
        return await self._choose(task, system, [question, reasoning, "Which do you choose?"])

    def _team(self, facts, **settings):
        agents = [{"name": n, "prompt": persona(f)} for n, f in zip(NAMES, facts, strict=False)]
        limits = dict.fromkeys(("tasks_per_minute", "person_tokens", "room_tokens"), inf)
        return Team(agents=agents, defaults=self._defaults, limits=limits, max_turns=20, **settings)

    async def _discuss(self, task, mode):
        await self._engine.set_team(self._team(task.facts, speaker=mode))
        room = replace(ROOM, channel=uuid4().hex)
        turns = await self._engine.ask(
            Message(room, "q", Person("U1", "Asker"), f"@panel {task.text}")
        )
        if failed := [turn.text for turn in turns if turn.state == "failed"]:
            raise RuntimeError(failed[0])  # a model that cannot be reached is not a wrong answer
        return turns

    async def _choose(self, task, system, said):
        *earlier, last = said
        last += '\nAnswer with JSON only: {"choice": "OPTION"}'
        schema = {
            "type": "object",
            "properties": {"choice": {"type": "string", "enum": list(task.options)}},
            "required": ["choice"],
            "additionalProperties": False,
        }
        answer = await self._call(system, [*earlier, last], schema=schema)
        ballot = read_ballot("", answer, task.options)
        return ballot and ballot.choice

    async def _call(self, system, said, **request):
        team = self._team([()])
        agent = team.agents[0]
        route = await self._engine.models.route(targets(agent, team)[0])
        messages = [{"role": "system", "content": system}]
        for number, text in enumerate(said):
            messages.append({"role": "assistant" if number % 2 else "user", "content": text})
        completion = Completion()
        await route.stream(agent, ModelRequest(messages, **request), completion, lambda text: None)
        return completion.text
