import contextvars
import json
import logging
import warnings

from panelist.bot.gateway.logs import configure_logs
from panelist.core.support import log_context
from panelist.core.support.secrets import protect

SECRET = "xoxb-logged-0123456789"
ours = logging.getLogger("panelist.anything")
protect(SECRET)


def fail_in_a_room():
    log_context.room.set("slack:T1:C1:")
    log_context.task.set("t1")
    try:
        raise RuntimeError(f"bad token {SECRET}")
    except RuntimeError:
        ours.exception("sending %s\nERROR forged \x1b[2J", SECRET)


def test_json_records_carry_the_ids_and_no_secret(capsys):
    configure_logs("json", "info")
    contextvars.copy_context().run(fail_in_a_room)
    ours.info("outside")
    failure, other = map(json.loads, capsys.readouterr().err.splitlines())
    assert (failure["level"], failure["room"], failure["task"]) == ("error", "slack:T1:C1:", "t1")
    assert failure["message"].startswith("sending [secret]")
    assert failure["traceback"].endswith("RuntimeError: bad token [secret]")
    assert set(other) == {"time", "level", "logger", "message"}


def test_text_cannot_forge_a_line_or_drive_the_terminal(capsys):
    configure_logs("text", "info")
    contextvars.copy_context().run(fail_in_a_room)
    first, *trace = capsys.readouterr().err.splitlines()
    assert first.endswith(r"sending [secret]\nERROR forged \x1b[2J room=slack:T1:C1: task=t1")
    assert trace[-1] == "    RuntimeError: bad token [secret]"


def test_debug_is_for_our_loggers_alone(capsys):
    configure_logs("text", "debug")
    eager = logging.getLogger("some_library")
    eager.setLevel(logging.DEBUG)
    eager.info("private words")
    logging.getLogger("slack_bolt").debug("private words")
    warnings.showwarning("private words", UserWarning, "f.py", 1)
    eager.warning("library trouble")
    ours.debug("our detail")
    written = capsys.readouterr().err
    assert "private" not in written
    assert "library trouble" in written
    assert "our detail" in written
