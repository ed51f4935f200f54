"""`panelist run`, noting when each stage on the way to a model request begins."""

import json
import sys
import time
from pathlib import Path

from panelist.adapters.slack import connection
from panelist.bot.cli import main
from panelist.core.discussion.runner import Runner
from panelist.core.inbox.receiving import Receiver
from panelist.core.models.routes import Route
from panelist.core.turn.round import RoundLoader
from panelist.core.turn.writer import TurnWriter

STAGES = {
    "Bolt and the adapter": (connection, "_answer"),
    "storing the message and its task": (Receiver, "receive"),
    "starting the room and planning the turn": (Runner, "drain"),
    "loading the history": (RoundLoader, "load"),
    "the prompt and the budget": (TurnWriter, "write"),
    "the back end": (Route, "stream"),
}


def note(marks, stage, owner, name):
    function = getattr(owner, name)

    async def noted(*args, **kwargs):
        marks.append((time.monotonic(), stage))
        return await function(*args, **kwargs)

    setattr(owner, name, noted)


if __name__ == "__main__":
    marks = []
    for stage, place in STAGES.items():
        note(marks, stage, *place)
    status = main()
    Path("marks.json").write_text(json.dumps(marks))
    sys.exit(status)
