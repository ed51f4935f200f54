"""A program that was written for the release still finds every name, and can make every call."""

import pytest

import panelist
from tests.release import describe, recorded

SURFACE = recorded("surface.json")
RELEASED = SURFACE["python"]


@pytest.fixture(scope="module")
def today():
    return describe.python_api()


def test_every_function_and_method_takes_the_released_calls(today):
    assert set(RELEASED["signatures"]) - set(today["signatures"]) == set()
    breaks = [
        f"{name}: {problem}"
        for name, released in RELEASED["signatures"].items()
        for problem in describe.signature_breaks(released, today["signatures"][name])
    ]
    assert breaks == []


@pytest.mark.parametrize("kind", ["attributes", "bases"])
def test_every_class_keeps_its(today, kind):
    gone = [
        f"{name}: {member}"
        for name, members in RELEASED[kind].items()
        for member in members
        if member not in today[kind].get(name, ())
    ]
    assert gone == []


def test_an_agent_takes_every_released_setting_with_the_same_default():
    settings = SURFACE["agent settings"]
    agent = panelist.Agent(**{**dict.fromkeys(settings), "name": "analyst"})
    assert describe.plain({key: getattr(agent, key) for key in settings}) == settings


async def made_async(task, img=None, *, limit=3): ...


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        (lambda task, img=None, more=1, *, limit=3, extra=2: None, True),
        (lambda task="", img=None, limit=3: None, True),
        (lambda task, *, limit=3: None, False),
        (lambda text, img=None, *, limit=3: None, False),
        (lambda task, more=1, img=None, *, limit=3: None, False),
        (lambda task, img, *, limit=3: None, False),
        (lambda task, img=None, *, limit=4: None, False),
        (lambda task, img=None, *, limit=3, extra: None, False),
        (lambda task, /, img=None, *, limit=3: None, False),
        (made_async, False),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(changed, compatible):
    released = describe.signature(lambda task, img=None, *, limit=3: None)
    breaks = describe.signature_breaks(released, describe.signature(changed))
    assert (breaks == []) == compatible
