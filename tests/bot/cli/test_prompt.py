import json
import re
from pathlib import Path

import pytest


def sections_of(output):
    """Return each section's stated bytes and its text, by its name."""
    found = re.findall(r"(?m)^=== (.+) \(([\d,]+) bytes.*\n((?:(?!===).*\n)*)", output)
    return [
        (name, int(size.replace(",", "")), re.sub(r"(?m)^    ", "", text).removesuffix("\n"))
        for name, size, text in found
    ]


async def test_it_shows_what_the_next_call_is_sent_and_makes_none(panelist, model):
    await panelist("ask", "--room", "launch", "@analyst is May too soon?\n=== total (1 bytes)")
    status, out, _ = await panelist("prompt", "@Analyst", "--room", "launch")
    assert (status, len(model.requests)) == (0, 1)
    *sections, (last, total, _) = sections_of(out)
    assert (last, total) == ("total", sum(size for _, size, _ in sections))
    assert all(size == len(text.encode()) for _, size, text in sections)
    assert ("assistant", "from analyst") in [(name, text) for name, _, text in sections]

    await panelist("ask", "--room", "launch", "@analyst and June?")
    system = "\n\n".join(text for name, _, text in sections if name.startswith("system: "))
    assert system == model.requests[1].system
    tools = [name.removeprefix("tool: ") for name, _, _ in sections if name.startswith("tool: ")]
    assert tools == model.requests[1].tools


async def test_it_works_before_there_is_a_database_and_makes_none(panelist):
    status, out, _ = await panelist("prompt", "critic")
    assert (status, "You are a critic." in out) == (0, True)
    assert not Path("panelist.db").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["critc"], "Did you mean critic?"), (["critic", "--room", "gone"], "no room 'gone'")],
)
async def test_an_unknown_agent_or_room_is_named(panelist, arguments, said):
    status, out, error = await panelist("prompt", *arguments)
    assert (status, out, said in error) == (2, "", True)


@pytest.mark.slow
async def test_kept_requests_are_printed_until_they_expire_or_are_erased(panelist, model, clock):
    async def kept(*options):
        status, out, error = await panelist("prompt", "Analyst", "--room", "r", "--kept", *options)
        return [json.loads(line)["request"]["messages"] for line in out.splitlines()], status, error

    await panelist("ask", "--room", "r", "@analyst not kept")
    assert "set keep_requests_days" in (await kept())[2]
    with open("panelist.toml", "a") as file:
        file.write("[limits]\nkeep_requests_days = 2")
    for task in ("@analyst one", "@analyst @critic two"):
        clock.advance(days=1)
        await panelist("ask", "--room", "r", task)
    _, first, second = (request.messages for request in model.by("analyst"))
    assert (await kept("5"))[:2] == ([first, second], 0)
    assert (await kept())[0] == [second]
    clock.advance(hours=25)
    assert (await kept("5"))[0] == [second]
    await panelist("erase", "person", "owner", "--yes")
    assert (await kept("5"))[:2] == ([], 2)
