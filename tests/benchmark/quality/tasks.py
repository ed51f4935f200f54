"""Seeded tasks. Each of three agents alone knows one fact. Two are asked a question that needs
the facts of both; the third makes a hand-over a choice. Each task also has an open question, for
the built-in team."""

import random
from dataclasses import dataclass

COUNT = 60
_EVENTS = ("launch", "retreat", "workshop", "party", "conference", "festival", "banquet", "fair")
# Name: (description, topic, values). No value is one that a model would guess first.
_ROLES = {
    "planner": ("Keeps the dates", "month", ["February", "April", "August", "November"]),
    "scout": ("Finds the places", "city", ["Lisbon", "Oslo", "Krakow", "Quito", "Osaka"]),
    "treasurer": ("Handles the money", "budget", [f"${n}" for n in range(313, 990, 37)]),
    "chef": ("Plans the food", "main dish", ["paella", "goulash", "ramen", "falafel"]),
    "designer": ("Chooses the look", "theme color", ["teal", "amber", "violet", "maroon"]),
    "guard": ("Runs security", "door code", [str(n) for n in range(4172, 9000, 431)]),
    "usher": ("Looks after the guests", "guest count", [str(n) for n in range(43, 99, 8)]),
}
_FIRMS = ("five-person startup", "family bakery", "design agency")
_PLANS = (
    "move to a four-day week",
    "raise its prices by ten percent",
    "open a second office",
    "stop paying for advertising",
    "hire an intern",
    "take out a loan",
    "start a newsletter",
    "let everyone set their own hours",
    "change its name",
    "sell abroad",
    "drop its smallest customers",
    "publish its salaries",
    "merge with a rival",
    "offer a subscription",
    "outsource its bookkeeping",
    "close for all of August",
    "sponsor a local team",
    "build its own app",
    "share its profits with the staff",
    "ban meetings on Fridays",
)


@dataclass(frozen=True)
class Knower:
    name: str
    description: str
    topic: str
    value: str


@dataclass(frozen=True)
class Puzzle:
    event: str
    knowers: tuple[Knower, ...]
    holder: Knower
    """Who knows what the first agent is asked for in the hand-over question."""
    open_question: str = ""

    @property
    def agents(self):
        return [
            {
                "name": k.name,
                "description": k.description,
                "prompt": f"You are the {k.name}. You know that the {self.event}'s {k.topic} is "
                f"{k.value}.",
            }
            for k in self.knowers
        ]

    @property
    def asked(self):
        return self.knowers[:2]

    @property
    def question(self):
        mentions = " ".join(f"@{k.name}" for k in self.asked)
        topics = " and ".join(sorted(k.topic for k in self.asked))
        return f"{mentions} what are the {self.event}'s {topics}?"

    def question_about(self, knower):
        """For the first agent alone."""
        return f"@{self.knowers[0].name} what is the {self.event}'s {knower.topic}?"


def puzzles(half):
    """Prompts are tuned on the even tasks and reported on the odd ones."""
    first = 1 if half == "report" else 0
    return [_puzzle(seed) for seed in range(first, COUNT, 2)]


def _puzzle(seed):
    draw = random.Random(seed)
    knowers = tuple(
        Knower(name, *_ROLES[name][:2], draw.choice(_ROLES[name][2]))
        for name in draw.sample(list(_ROLES), 3)
    )
    # The count of plans is even, so the two halves share none.
    question = f"Should our {_FIRMS[seed // len(_PLANS)]} {_PLANS[seed % len(_PLANS)]}?"
    return Puzzle(draw.choice(_EVENTS), knowers, draw.choice(knowers[1:]), question)
