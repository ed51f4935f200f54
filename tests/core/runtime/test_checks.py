from tests.servers.model import Reply

PRICED = {"price": {"input": 1, "output": 2}}


def weather(city: str) -> str:
    """Give the weather in a city."""
    return city


async def troubles(rig):
    return [(f.level, f.detail) for f in await rig.engine.check() if f.level != "ok"]


async def test_check_tries_each_model(rig):
    await rig.start(["analyst", {"name": "writer", "model": "openai/gone"}], PRICED)
    rig.model.script = lambda r: Reply(status=404) if r.body["model"] == "gone" else "ok"
    findings = {finding.subject: finding.level for finding in await rig.engine.check()}
    assert findings == {"model openai/scripted": "ok", "model openai/gone": "failure"}


async def test_check_sends_the_tools_that_a_turn_sends(rig):
    await rig.start(["analyst", {"name": "writer", "tools": [weather]}], PRICED)
    refusal = Reply(status=400, error="gemma:2b does not support tools")
    rig.model.script = lambda r: refusal if r.tools else "ok"
    [(level, detail)] = await troubles(rig)
    assert level == "failure" and "gemma:2b does not support tools" in detail


async def test_check_sends_the_managers_schema(rig):
    await rig.start(defaults={"model": "openai/gpt-5.4-mini"}, speaker="manager")
    assert await troubles(rig) == []
    assert sorted("response_format" in r.body for r in rig.model.requests) == [False, True]


async def test_an_unknown_price_is_reported_once_with_its_fix(rig, caplog):
    await rig.start()
    [(level, detail)] = await troubles(rig)
    assert level == "warning" and "dollar budgets do not apply" in detail and "price =" in detail
    assert caplog.messages.count(detail) == 1


async def test_a_key_that_would_go_to_another_providers_address_is_reported(rig, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", rig.model.url)
    own_server = {"model": "hosted_vllm/small", **PRICED}
    writer = {"name": "writer", "model": "openai/gpt-5.5"}
    await rig.start(["analyst", writer], own_server)
    [(level, detail)] = await troubles(rig)
    assert level == "warning" and 'Set api_base = "" on writer' in detail
    await rig.start(["analyst", writer | {"api_base": ""}], own_server)
    assert await troubles(rig) == []


async def test_check_sends_the_tools_for_consulting(rig):
    await rig.start([{"name": "analyst", "can_call": "writer"}, "writer"], PRICED)
    await rig.engine.check()
    assert sorted(r.tools for r in rig.model.requests) == [[], ["SendMessage", "GetResponse"]]


async def test_a_model_that_refuses_only_the_optional_tools_gets_a_warning(rig):
    await rig.start(defaults=PRICED | {"tools": ["web_fetch", "remember"]})
    refusal = Reply(status=400, error="gemma:2b does not support tools")
    rig.model.script = lambda r: refusal if r.tools else "ok"
    [(level, detail)] = await troubles(rig)
    assert level == "warning" and "without web_fetch, remember" in detail and "gemma:2b" in detail


async def test_the_start_names_a_fallback_of_unknown_price(rig, caplog):
    await rig.start(defaults=PRICED | {"fallback_models": ["openai/spare", "openai/gpt-5.5"]})
    [warning] = [message for message in caplog.messages if "dollar budgets" in message]
    assert "openai/spare" in warning
