async def test_why_tells_who_spoke_and_what_it_cost(rig):
    await rig.start([{"name": "analyst", "model": "openai/gpt-4o-mini"}, "writer"])
    await rig.ask("@analyst @writer go")
    first, second = (line for line in (await rig.command("why")).text.splitlines() if "**" in line)
    assert first.startswith("1. **analyst**: next in the order mentioned; ")
    assert "tokens, $0.0000" in first
    assert "tokens, cost unknown" in second
