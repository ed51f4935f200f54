import pytest

from panelist.core.team import Team

AGENTS = [{"name": "analyst"}, {"name": "writer"}]
DIGEST = {"name": "digest", "when": "0 9 * * mon", "channel": "C1", "task": "go"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"timezone": "Europe/Berln"}, "Did you mean Europe/Berlin?"),
        ({"timezone": "../../etc/passwd"}, "is no time zone"),
        ({"timezone": "Europe"}, "is no time zone"),
        ({"teams": {"review": {"agents": "writter"}}}, "Did you mean writer?"),
        ({"teams": {"review": {"agents": "writer", "speaker": "debat"}}}, "Did you mean debate?"),
        ({"teams": {"Writer": {"agents": "writer"}}}, "taken or reserved"),
        ({"teams": {"a@b": {"agents": "writer"}}}, "cannot be mentioned"),
        ({"schedules": [DIGEST, DIGEST]}, "two have the name"),
        ({"defaults": {"tools": "web_fech"}}, "Did you mean web_fetch?"),
    ],
)
def test_a_mistake_names_its_cause(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Team(agents=AGENTS, **keys)


def test_a_time_zone_may_be_typed_loosely():
    assert Team(agents=AGENTS, timezone="america/new york").timezone == "America/New_York"
