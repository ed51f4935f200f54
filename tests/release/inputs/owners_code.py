"""The functions that the team files in this folder name."""

import asyncio
from pathlib import Path


def _log(call):
    with Path("calls.log").open("a", encoding="utf-8") as log:
        print(call, file=log)


def price(item: str) -> str:
    """What an item costs."""
    _log(f"price {item}")
    return f"{item} costs 4"


def order(item: str) -> str:
    """Order an item."""
    _log(f"order {item}")
    return f"{item} is ordered"


async def ship(item: str) -> str:
    """Ship an item. This never returns, so a restart always interrupts it."""
    _log(f"ship {item}")
    await asyncio.Future()


def echo(transcript):
    return transcript


def first(agents):
    return agents[0]


def choose(state):
    return None


def is_over(messages):
    return False


async def pause_between_turns(messages):
    """A termination function that never answers after a last message that asks for a pause."""
    if messages and "(pause)" in messages[-1].text:
        _log("paused")
        await asyncio.Future()
    return False
