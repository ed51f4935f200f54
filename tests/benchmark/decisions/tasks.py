"""Seeded tasks with four options, in three kinds, and HiddenBench's tasks from its own file."""

import json
import random
from dataclasses import dataclass

KINDS = ("rule-out", "two-facts", "same-facts")
AGENTS = 3


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    question: str
    options: tuple
    facts: tuple
    """For each agent, the facts that it knows."""
    answer: str

    @property
    def text(self):
        return f"{self.question}\nOptions: {'; '.join(self.options)}"

    @property
    def all_facts(self):
        return tuple(dict.fromkeys(fact for known in self.facts for fact in known))


@dataclass(frozen=True)
class Setting:
    question: str
    names: tuple
    flaws: tuple
    """Each one breaks a need that the question states."""
    clue: str
    trait: str
    values: tuple
    aside: str


# The halves share no setting, so that tuning cannot fit the wording of the held-out tasks.
SETTINGS = {
    "tuning": (
        Setting(
            "Which hall should we book for 80 guests on 14 May, for under $3,000?",
            ("Alder Hall", "Birch Hall", "Cedar Hall", "Elm Hall", "Maple Hall", "Rowan Hall"),
            ("{} seats only 45 people.", "{} is closed for all of May.", "{} costs $7,500 a day."),
            "The only hall that is still free is the one on {}.",
            "{} is on {}.",
            ("Mill Street", "Park Road", "Quay Lane", "King Square"),
            "Last year's guests liked the food.",
        ),
        Setting(
            "Which courier should take a 30 kg frozen parcel to Spain this week?",
            ("Arrow", "Bolt", "Comet", "Dart", "Falcon", "Swift"),
            (
                "{} takes parcels of up to 10 kg.",
                "{} has no freezers or cold vans.",
                "{} delivers only within Britain.",
            ),
            "Our contract allows only the courier with the {} vans.",
            "The vans of {} are {}.",
            ("red", "green", "yellow", "white"),
            "The parcel is already packed.",
        ),
        Setting(
            "Which database should we use? It must be free, run on our own servers and hold 5 TB.",
            ("Kestrel", "Lumen", "Nimbus", "Onyx", "Quartz", "Tundra"),
            (
                "A licence for {} costs $40,000.",
                "{} is offered only as a cloud service.",
                "{} stores at most 200 GB.",
            ),
            "Our policy permits only the database that is written in {}.",
            "{} is written in {}.",
            ("Rust", "Go", "Java", "C"),
            "The project starts in April.",
        ),
        Setting(
            "Which dish should we cook in an hour for a vegetarian guest with a nut allergy?",
            ("the bake", "the curry", "the pie", "the salad", "the soup", "the stew"),
            (
                "The recipe for {} needs bacon.",
                "There are walnuts in {}.",
                "It takes four hours to make {}.",
            ),
            "The guest will eat only the dish that has {} in it.",
            "The recipe for {} has {}.",
            ("leeks", "lentils", "peppers", "beans"),
            "The guest arrives at seven.",
        ),
    ),
    "held-out": (
        Setting(
            "Which laptop should we buy? It must run Linux, weigh under 2 kg and arrive by June.",
            ("Aero", "Basalt", "Cirrus", "Drift", "Ember", "Flint"),
            (
                "The {} works only with Windows.",
                "The {} weighs 3.4 kg.",
                "The {} will not ship until November.",
            ),
            "Our security team has approved only the laptop that is made in {}.",
            "The {} is made in {}.",
            ("Taiwan", "Poland", "Mexico", "Vietnam"),
            "We also need two new chargers.",
        ),
        Setting(
            "Which route should a truck, 4 m high and 20 tonnes, take to the depot tonight?",
            ("Coast Road", "Forest Road", "Hill Road", "Lake Road", "Moor Road", "River Road"),
            (
                "{} has a tunnel that is 3 m high.",
                "A bridge on {} carries at most 7 tonnes.",
                "{} is flooded until next week.",
            ),
            "The police have closed every route but the one that passes the {}.",
            "{} passes the {}.",
            ("quarry", "abbey", "airfield", "sawmill"),
            "The driver has had a full day's rest.",
        ),
        Setting(
            "Which agency should translate our legal contract into Japanese within five days?",
            ("Lingua", "Parla", "Verba", "Glossa", "Scripta", "Idioma"),
            (
                "{} works only in European languages.",
                "{} is fully booked for the next month.",
                "{} refuses all legal documents.",
            ),
            "Our client trusts only the agency that was founded in {}.",
            "{} was founded in {}.",
            ("1987", "1999", "2008", "2016"),
            "The contract has twelve pages.",
        ),
        Setting(
            "Which flat should we rent? We have a dog, use a wheelchair and can pay $1,500.",
            ("Dock Flat", "Garden Flat", "Market Flat", "Mill Flat", "Park Flat", "Tower Flat"),
            (
                "The landlord of {} forbids pets.",
                "{} is on the fifth floor and has no lift.",
                "The rent of {} is $2,600.",
            ),
            "Every flat is taken except the one with the {} door.",
            "{} has the {} door.",
            ("blue", "black", "green", "red"),
            "We plan to move in the spring.",
        ),
    ),
}


def generate(half, kind, number):
    chance = random.Random(f"{half} {kind} {number}")
    setting = SETTINGS[half][number % len(SETTINGS[half])]
    options = chance.sample(setting.names, 4)
    answer = chance.choice(options)
    if kind == "two-facts":
        values = dict(zip(options, chance.sample(setting.values, 4), strict=True))
        traits = " ".join(setting.trait.format(*pair) for pair in values.items())
        facts = [(setting.clue.format(values[answer]),), (traits,), (setting.aside,)]
    else:
        wrong = chance.sample([option for option in options if option != answer], AGENTS)
        flaws = [flaw.format(option) for flaw, option in zip(setting.flaws, wrong, strict=True)]
        facts = [(flaw,) for flaw in flaws] if kind == "rule-out" else [tuple(flaws)] * AGENTS
    chance.shuffle(facts)
    name = f"{half}/{kind}/{number}"
    return Task(name, kind, setting.question, tuple(options), tuple(facts), answer)


def hiddenbench(path):
    """Each agent knows the shared facts and one hidden fact."""
    return [
        Task(
            name=f"hiddenbench/{item['name']}",
            kind="hiddenbench",
            question=item["description"],
            options=tuple(item["possible_answers"]),
            facts=tuple((*item["shared_information"], fact) for fact in item["hidden_information"]),
            answer=item["correct_answer"],
        )
        for item in json.loads(path.read_text("utf-8"))
    ]
