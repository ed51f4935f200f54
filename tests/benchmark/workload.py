"""The work that every system is given. Peers import it, so it uses only the standard library."""

import random

MODEL = "gpt-4o-mini"
"""A name that every system knows the price and the window of. The answers are scripted."""
AGENTS = {
    "analyst": "You are a data analyst who reads the numbers.",
    "critic": "You are a critic who looks for the weak point.",
    "writer": "You are a writer who puts it plainly.",
}
FIRST_WORD = "quetzal"
"""Only the room's first message has it."""
REPLY_CHARACTERS = 200
SUMMARY_CHARACTERS = 1500
"""The 250 words that the summariser is allowed."""

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_draw = random.Random(0)
_WORDS = ["".join(_draw.choices(_SYLLABLES, k=_draw.randint(1, 3))) for _ in range(5000)]


def prose(seed, length):
    """Words that differ for each seed, so that no reply repeats another."""
    words = random.Random(seed).choices(_WORDS, k=length // 3 + 1)
    return " ".join(words)[: length - 1].rstrip() + "."


def task(number, agents=AGENTS):
    about = f"the {FIRST_WORD} account" if number == 0 else prose(f"task {number}", 40)[:-1]
    return f"{' '.join(f'@{name}' for name in agents)} question {number}: what of {about}?"


def filler(characters: int) -> str:
    """A tool that returns this many characters."""
    return prose("filler", 1000) * (characters // 1000)


def team(url, agents=AGENTS, defaults=(), limits=(), **settings):
    """Return a team with Panelist's defaults, except for the caps, which this load would hit."""
    caps = ("person_dollars", "room_dollars", "total_dollars", "tasks_per_minute", "total_queue")
    return {
        **settings,
        "defaults": {"model": f"openai/{MODEL}", "api_base": url, **dict(defaults)},
        "limits": {**dict.fromkeys(caps, 10**9), **dict(limits)},
        "agents": [{"name": name, "prompt": prompt} for name, prompt in agents.items()],
    }
