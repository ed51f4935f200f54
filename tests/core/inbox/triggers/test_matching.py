"""Which messages set a trigger off, and which triggers the team file takes."""

import pytest
from pydantic import ValidationError

from panelist.core.chat.messages import Message, Person, Room
from panelist.core.inbox.triggers.matching import matches, triggers_for
from panelist.core.team.triggers import Trigger
from tests.servers.inbox import team_of

BASE = {"name": "alerts", "channel": "C1", "task": "look"}
ANN, BOT, ALLOWED = Person("U1", "Ann"), Person("B1", "Bot", bot=True), Person("B2", "CI", bot=True)
FIRING = {"match": "(?i)firing"}


@pytest.mark.parametrize(
    ("fields", "author", "place", "asks", "fires"),
    [
        ({"from": "B1"}, BOT, ("C1", ""), True, True),
        ({"from": "B1"}, BOT, ("C2", ""), False, False),
        ({"from": "B1"}, BOT, ("C1", "m0"), False, False),
        ({"from": "B1"}, BOT, ("C1", "m1"), False, True),
        ({"from": "B1", **FIRING}, ALLOWED, ("C1", ""), False, False),
        ({"from": "B1", "match": "resolved"}, BOT, ("C1", ""), False, False),
        ({"from": "U1"}, ANN, ("C1", ""), True, True),
        (FIRING, ANN, ("C1", ""), False, True),
        (FIRING, ANN, ("C1", ""), True, False),
        (FIRING, BOT, ("C1", ""), False, False),
        (FIRING, ALLOWED, ("C1", ""), True, True),
        ({"secret_env": "SECRET", **FIRING}, ANN, ("C1", ""), False, False),
    ],
)
def test_who_sets_a_trigger_off_and_where(fields, author, place, asks, fires):
    team = team_of("analyst", triggers=[BASE | fields], access={"allow_bots": "B2"})
    message = Message(Room("test", "W", *place), "m1", author, "> FIRING: db1", typed="")
    assert bool(triggers_for(message, team, asks=asks)) == fires


def test_a_pattern_that_takes_too_long_counts_as_a_match(caplog):
    assert matches(Trigger.model_validate(BASE | {"match": "^(a|aa)+$"}), "a" * 60 + "b")
    assert "too slow" in caplog.text


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({}, "give `from` or `match`"),
        ({"match": "(firing"}, "not a regular expression"),
        ({"channel": "#alerts", **FIRING}, "the channel's id"),
        ({"from": "Grafana"}, "each sender's id"),
        ({"name": "my alerts", **FIRING}, "part of a URL"),
        ({"secret_env": "whsec_abcd"}, "not the secret itself"),
        ({"secret_env": "SECRET", "from": "B1"}, "no sender"),
    ],
)
def test_a_mistake_in_a_trigger_names_its_fix(fields, fix):
    with pytest.raises(ValidationError, match=fix):
        Trigger.model_validate(BASE | fields)
