from os import getcwd

import pytest

from tests.servers.model import Reply


@pytest.mark.parametrize(
    ("failure", "cause", "calls"),
    [
        (Reply(status=401, error="bad key sk-test-0123456789abcdef"), "API key", 1),
        (Reply(status=404), "no model openai/scripted", 1),
        (Reply(status=429, headers={"Retry-After": "0.01"}), "rate limited", 2),
        (Reply(status=429, headers={"Retry-After": "999"}), "rate limited", 1),
        pytest.param(Reply(status=503), "server error (503)", 2, marks=pytest.mark.slow),
        pytest.param(Reply(["Half", 0.05], cut=True), "broke off", 2, marks=pytest.mark.slow),
        (Reply(["<think>only this</think>"]), "empty", 3),
    ],
)
async def test_a_failing_agent_gets_a_notice_and_the_others_speak(rig, failure, cause, calls):
    await rig.start(defaults={"retries": 1})
    rig.model.script = lambda r: failure if r.agent == "analyst" else "Fine."
    assert await rig.ask("@analyst @writer go") == ["writer"]
    [notice] = rig.notices
    assert notice.startswith("analyst could not answer: ") and cause in notice
    assert "sk-test" not in notice
    assert len(rig.model.by("analyst")) == calls
    assert "could not answer" not in rig.model.by("writer")[0].transcript


@pytest.mark.slow
async def test_a_stream_that_never_ends_is_cut_off(rig):
    await rig.start([{"name": "analyst", "timeout": 0.5}, "writer"])
    drip = Reply([piece for n in range(9000) for piece in (f"{n} ", 0.02)])
    rig.model.script = lambda r: drip if r.agent == "analyst" else "Fine."
    assert await rig.ask("@analyst @writer go") == ["writer"]
    assert "timed out after 0.5 s" in rig.notices[0]


async def test_a_fallback_model_takes_over(rig):
    await rig.start(defaults={"fallback_models": "openai/spare", "retries": 0})
    rig.model.script = lambda r: "Here." if r.body["model"] == "spare" else Reply(status=500)
    await rig.ask("@analyst go")
    assert (rig.replies, rig.notices) == (["Here."], [])


async def test_an_agent_overrides_the_teams_sampling_and_key(rig, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-0123456789")
    own = {"name": "analyst", "temperature": 0, "max_tokens": 50, "api_key_env": "OTHER_KEY"}
    await rig.start([own, "writer"], defaults={"temperature": 0.9, "top_p": 0.5})
    await rig.ask("@analyst @writer go")
    analyst, writer = (request.body for request in rig.model.requests)
    assert (analyst["temperature"], analyst["top_p"], analyst["max_tokens"]) == (0, 0.5, 50)
    assert writer["temperature"] == 0.9
    assert rig.model.requests[0].headers["Authorization"] == "Bearer other-0123456789"


async def test_a_secret_reaches_no_chat_model_or_database(rig):
    rig.board.preview_interval = 0
    await rig.start()
    rig.model.script = lambda r: Reply(["It is sk-test-01234", 0.1, "56789abcdef."])
    await rig.ask("@analyst is sk-test-0123456789abcdef the key?")
    assert rig.replies == ["It is [secret]."]
    rows = [await rig.store.db.query(f"SELECT * FROM {table}") for table in ("messages", "turns")]
    assert "sk-test" not in f"{rows}{rig.board.previews}{rig.model.requests[0].transcript}"


async def test_a_plain_500_shrinks_no_prompt_while_the_server_fails_on_everything(rig):
    await rig.start(defaults={"retries": 0})
    long = "@analyst read this: " + "word " * 2000
    rig.model.script = lambda r: Reply(status=500)
    await rig.ask(long)
    assert "server error (500)" in rig.notices[0]
    rig.model.script = lambda r: "Fine."
    await rig.ask("@analyst again")
    assert long.strip() in rig.model.requests[-1].transcript


async def test_a_model_that_turns_out_to_reason_gets_room_once_and_then_a_fallback(rig):
    await rig.start(defaults={"fallback_models": "openai/spare"})
    lost_in_thought = Reply(thinking="Let me see.", finish="length")
    rig.model.script = lambda r: "Here." if r.body["model"] == "spare" else lost_in_thought
    await rig.ask("@analyst go")
    assert rig.replies == ["Here."]
    assert [request.body["max_tokens"] for request in rig.model.requests] == [2048, 8192, 2048]


async def test_the_log_has_the_providers_reason(rig, caplog):
    await rig.start()
    rig.model.script = lambda r: Reply(status=400, error="top_k must be positive")
    await rig.ask("@analyst go")
    assert "top_k must be positive" in caplog.text and "top_k" not in rig.notices[0]


async def test_reasoning_that_is_refused_is_left_out(rig):
    def script(request):
        if "reasoning_content" in str(request.messages):
            return Reply(status=400, error="Invalid `signature` in `thinking` block")
        return "Done." if request.tool_results else Reply(thinking="Hm.", calls=[("getcwd", {})])

    await rig.start(defaults={"tools": [getcwd]})
    rig.model.script = script
    await rig.ask("@analyst go")
    assert (rig.replies, len(rig.model.requests)) == (["Done."], 3)


async def test_a_model_that_turned_out_to_reason_gets_room_from_then_on(rig):
    await rig.start()
    lost_in_thought = Reply(thinking="Let me see.", finish="length")
    rig.model.script = lambda r: "Here." if r.body["max_tokens"] > 2048 else lost_in_thought
    await rig.ask("@analyst go")
    await rig.ask("@analyst again")
    assert [request.body["max_tokens"] for request in rig.model.requests] == [2048, 8192, 8192]
