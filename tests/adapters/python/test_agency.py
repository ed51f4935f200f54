import asyncio
import io
import re
import sys
import threading
from pathlib import Path

import aiohttp
import pytest

from panelist import (
    Agency,
    Agent,
    AgentNotFoundError,
    ConfigError,
    File,
    PanelistError,
)
from tests.adapters.python.cast import send, speakers
from tests.servers.model import Reply
from tests.support import until


def delegating(edges):
    """Each of these agents consults its callee once, then reports what came back."""

    def script(request):
        if request.tool_results:
            return Reply(["Heard: ", request.tool_results[-1]])
        if request.agent in edges:
            return Reply(calls=[send(edges[request.agent])])
        return Reply([request.agent, " did", " it."])

    return script


def test_work_goes_down_the_chart_in_private_and_the_answer_comes_back(staff, model):
    boss, coder, aide = staff
    model.script = delegating({"Boss": "Coder", "Coder": "Aide"})
    agency = Agency([boss, coder, [boss, coder], [boss, aide], [coder, aide]])
    assert agency.get_completion("Make a shop") == "Heard: Heard: Aide did it."
    assert speakers(model) == ["Boss", "Coder", "Aide", "Coder", "Boss"]
    assert "Boss: Please do it" in model.requests[1].transcript
    recipients = [
        [t["function"]["parameters"]["properties"]["recipient"]["enum"] for t in tools]
        for tools in (request.body.get("tools", []) for request in model.requests[:3])
    ]
    assert recipients == [[["Coder", "Aide"]], [["Aide"]], []]


def test_nobody_can_send_against_an_edge(staff, model):
    boss, coder, aide = staff
    model.script = delegating({"Coder": "Boss"})
    agency = Agency([boss, coder, [boss, coder, aide]])
    assert "you may only send to Aide" in agency.get_completion("Go", recipient_agent=coder)
    assert "Boss" not in speakers(model)


def test_a_chart_may_be_as_deep_as_it_likes(model):
    chain = [Agent(f"level{number}") for number in range(7)]
    model.script = delegating({f"level{number}": f"level{number + 1}" for number in range(6)})
    assert Agency([chain[0], chain]).get_completion("Go").endswith("level6 did it.")


def test_the_first_entry_agent_answers_unless_another_is_named(cast):
    boss, coder, aide = cast.named("boss", "coder", "aide")
    agency = Agency([boss, coder, [boss, aide]])
    assert agency.get_completion("Hello") == "point 1 by boss"
    agency.get_completion("Hello", recipient_agent=coder)
    agency.get_completion("Have @aide book it")
    agency.get_completion("@coder hello")
    agency.get_completion("@boss hello", recipient_agent="Coder")
    assert cast.order == ["boss", "coder", "boss", "coder", "coder"]
    assert cast.shown[1] == "User: Hello\nboss: point 1 by boss\nUser: Hello"
    with pytest.raises(ConfigError, match="only from other agents"):
        agency.get_completion("Hello", recipient_agent=aide)
    with pytest.raises(AgentNotFoundError, match="Did you mean coder"):
        agency.get_completion("Hello", recipient_agent="codr")


def test_the_options_of_a_completion_last_for_that_task(staff, model):
    boss, coder, aide = staff
    Path("brief.md").write_text("The shop sells kites.")
    model.script = delegating({"Coder": "Aide"})
    choice = {"type": "function", "function": {"name": "SendMessage"}}
    agency = Agency([boss, coder, [coder, aide]], "Spell the British way.")
    agency.get_completion(
        "Make a shop",
        additional_instructions="Use no cookies.",
        tool_choice=choice,
        attachments=["brief.md"],
        recipient_agent=coder,
    )
    agency.get_completion("Thanks", attachments=[])
    first, last = model.requests[0], model.requests[-1]
    assert [request.body.get("tool_choice") for request in model.requests] == [choice, *[None] * 3]
    assert "Use no cookies." in first.system and "Use no cookies." not in last.system
    assert "The shop sells kites." in first.transcript
    assert all("Spell the British way." in request.system for request in model.requests)


def test_a_failure_is_raised_and_never_passed_off_as_a_reply(staff, model):
    model.script = lambda request: Reply(status=401)
    with pytest.raises(PanelistError, match="Boss could not answer"):
        Agency(staff[:1]).get_completion("Hello")


def test_the_defaults_reach_every_agent_that_lacks_its_own(model):
    plain, own = Agent(name="plain"), Agent(name="own", temperature=0.9, max_completion_tokens=50)
    agency = Agency([plain, own], temperature=0.3, top_p=0.5, max_completion_tokens=200)
    agency.get_completion("Hello")
    agency.get_completion("@own hello")
    sent = [[r.body[key] for key in ("temperature", "top_p", "max_tokens")] for r in model.requests]
    assert sent == [[0.3, 0.5, 200], [0.9, 0.5, 50]]
    assert plain.temperature is None


def test_max_prompt_tokens_and_truncation_bound_what_is_shown(staff, model):
    Agency(staff[:1], max_prompt_tokens=500).get_completion("word " * 5000)
    assert len(model.requests[0].transcript) < 2000
    last_two = {"type": "last_messages", "last_messages": 2}
    agency = Agency(staff[:1], truncation_strategy=last_two)
    for word in ("first", "second", "third"):
        agency.get_completion(word)
    assert "third" in model.requests[-1].last and "second" not in model.requests[-1].transcript


def test_threading_returns_at_once_and_the_answer_is_collected_in_a_later_task(model):
    release, finished = threading.Event(), threading.Event()

    async def coder(transcript):
        await asyncio.to_thread(release.wait, 60)
        finished.set()
        return "The shop is up."

    def script(request):
        if request.tool_results:
            return request.tool_results[-1]
        wait = {"wait": True} if request.last.endswith("Wait for it") else {}
        collect = ("GetResponse", {"recipient": "coder", **wait})
        return Reply(calls=[send("coder") if request.last.endswith("Make a shop") else collect])

    model.script, boss = script, Agent("Boss")
    agency = Agency([boss, [boss, coder]], async_mode="threading")
    assert "coder is working on it" in agency.get_completion("Make a shop")
    assert model.requests[0].tools == ["SendMessage", "GetResponse"]
    assert "In progress" in agency.get_completion("Any news?")
    assert not finished.is_set()
    release.set()
    assert agency.get_completion("Wait for it") == "The shop is up."


def test_tools_threading_runs_one_steps_tools_at_once(model):
    both = threading.Barrier(2, timeout=30)

    def stock(item: str, warehouse: int = 1) -> str:
        """Count an item."""
        both.wait()
        return f"3 {item}"

    calls = [("stock", {"item": "kites"}), ("stock", {"item": "reels"})]
    model.script = lambda request: " and ".join(request.tool_results) or Reply(calls=calls)
    agency = Agency([Agent("Boss", tools=[stock])], async_mode="tools_threading")
    assert agency.get_completion("Count") == "3 kites and 3 reels"
    declared = model.requests[0].body["tools"][0]["function"]
    assert declared["description"] == "Count an item."
    assert declared["parameters"]["required"] == ["item"]


def test_a_tool_that_needs_approval_is_denied_at_once(model):
    refunds = []

    def refund() -> None:
        refunds.append(1)

    model.script = lambda request: "".join(request.tool_results) or Reply(calls=[("refund", {})])
    agency = Agency([Agent("Boss", tools=[refund], approve=["refund"])])
    assert "denied" in agency.get_completion("Refund it")
    assert refunds == []


def test_shared_files_reach_every_agent(staff, model):
    agency = Agency(staff[:2], shared_files="handbook")
    with pytest.raises(ConfigError, match="no such file or folder"):
        agency.get_completion("Hello")
    Path("handbook").mkdir()
    Path("handbook/hours.txt").write_text("We open at nine.")
    agency.get_completion("When?")
    agency.get_completion("@Coder when?")
    assert ["hours.txt:\nWe open at nine." in r.system for r in model.requests] == [True, True]
    agency.delete()
    assert Path("handbook/hours.txt").exists()


def test_in_the_terminal_the_first_agent_answers_unless_another_is_mentioned(
    cast, monkeypatch, capsys
):
    agency = Agency(cast.named("boss", "coder"))
    monkeypatch.setattr(sys, "stdin", io.StringIO("Hello\n@coder a shop\nAnd you?\nexit\n"))
    agency.run_demo()
    assert cast.order == ["boss", "coder", "boss"]
    assert "point 2 by coder" in capsys.readouterr().out
    agency.get_completion("Sum up")
    assert "@coder a shop" in cast.shown[-1]


async def test_on_the_web_page_the_first_agent_answers(cast, monkeypatch):
    agency = Agency(cast.named("boss", "coder"))
    # capsys empties its buffer as it reads, and would lose what another thread prints just then.
    monkeypatch.setattr(sys, "stdout", printed := io.StringIO())
    serving = asyncio.ensure_future(agency.ademo_gradio(height=700))
    found = await until(lambda: re.search(r"(http://\S+)/(\?token=\S+)\s", printed.getvalue()))
    async with (
        aiohttp.ClientSession(headers={"Origin": found[1]}) as client,
        client.ws_connect(f"{found[1]}/socket{found[2]}") as socket,
    ):
        await socket.send_json({"type": "enter", "id": "1", "room": "demo"})
        await socket.send_json({"type": "say", "id": "2", "room": "demo", "text": "Hello"})
        while "point 1 by boss" not in await socket.receive_str(timeout=30):
            pass
    serving.cancel()
    await agency.aget_completion("Still there?")
    assert cast.order == ["boss", "boss"]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda a, b: Agency([]), "the chart is a list"),
        (lambda a, b: Agency([a, [a]]), "different agents"),
        (lambda a, b: Agency([a, [a, a]]), "different agents"),
        (lambda a, b: Agency([a, Agent("boss")]), "two agents"),
        (lambda a, b: Agency([a], async_mode="fast"), "threading or tools_threading"),
        (lambda a, b: Agency([a], temperature=9), "temperature"),
        (lambda a, b: Agency([a], temprature=1), "Did you mean temperature"),
        (lambda a, b: Agency([a], truncation_strategy={"type": "x"}), "last_messages"),
        (lambda a, b: Agency([a]).get_completion("Hi", attachments=[{"file_id": "f"}]), "a path"),
        (lambda a, b: Agency([a]).get_completion_stream("Hi", print), "AgencyEventHandler"),
        (lambda a, b: Agent("a", prompt="x", system_prompt="y"), "only one"),
    ],
)
def test_mistakes_are_named(staff, make, words):
    with pytest.raises(ConfigError, match=words):
        make(*staff[:2])


def test_a_file_that_a_tool_returns_is_saved_and_listed(model):
    def export() -> File:
        return File("report.csv", b"EU,20\n")

    model.script = lambda request: (
        "Done." if request.tool_results else Reply(calls=[("export", {})])
    )
    agency = Agency([Agent("Boss", tools=[export])])
    assert agency.get_completion("Export it") == "Done."
    assert agency.files == [Path("panelist-files/report.csv").absolute()]
    assert agency.files[0].read_bytes() == b"EU,20\n"


def test_an_attachment_that_cannot_be_read_is_logged(staff, model, caplog):
    Path("broken.pdf").write_bytes(b"%PDF-1.7 and then nothing")
    Agency(staff[:1]).get_completion("Read it", attachments=["broken.pdf"])
    assert any("broken.pdf" in r.message and r.name.endswith(".local") for r in caplog.records)
