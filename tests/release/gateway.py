"""Sets up a gateway for the team in `inputs/gateway.toml`, for the release and for today alike."""

import shutil
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

INPUTS = Path(__file__).with_name("inputs")
API_KEY = {"OPENAI_API_KEY": "sk-test-0123456789abcdef"}


def install_team(gateway, model, monitor="", first_lines=""):
    """Write the team file and its functions. `monitor` is the id of the bot that may ask."""
    shutil.copy(INPUTS / "owners_code.py", gateway.folder)
    team = (INPUTS / "gateway.toml").read_text(encoding="utf-8")
    team = team.replace("MODEL_URL", model.url).replace("MONITOR_ID", monitor or "nobody")
    gateway.team_file.write_text(first_lines + team, encoding="utf-8")


def tool_calls(gateway):
    """List the calls that the owner's functions have logged."""
    log = gateway.folder / "calls.log"
    return log.read_text(encoding="utf-8").splitlines() if log.exists() else []


async def series(gateway):
    """Describe each series that `/metrics` shows, by its type, its name and its labels."""
    _, text = await gateway.get("/metrics")
    found = set()
    for family in text_string_to_metric_families(text):
        if family.name.startswith("panelist_process_"):  # these exist on Linux only
            continue
        for sample in family.samples:
            labels = ",".join(f"{name}={value}" for name, value in sorted(sample.labels.items()))
            found.add(f"{family.type} {sample.name}{{{labels}}}")
    return sorted(found)


async def is_idle(gateway):
    return "\npanelist_queue_depth 0.0\n" in (await gateway.get("/metrics"))[1]
