import pytest

from tests.core.tools.scripts import calling
from tests.servers.website import SEARCH_KEY

SERVICES = ["searxng", "brave", "tavily"]
AGENTS = [{"name": "analyst", "tools": "web_search"}]


async def search(rig, site, monkeypatch, service, key=SEARCH_KEY):
    monkeypatch.setenv(f"{service.upper()}_API_KEY", key)
    await rig.start(AGENTS, web={"search": service, "search_url": f"{site.url}/{service}"})
    calling(rig, [("web_search", {"query": "tea & cake"})])
    await rig.ask("@analyst go")
    return rig.model.requests[-1].tool_results[0]


@pytest.mark.parametrize("service", SERVICES)
async def test_hits_come_with_their_addresses(rig, site, monkeypatch, service):
    site.hits = [
        ("Tea &amp; cake", "https://example.com/tea", "All on <strong>tea</strong>\n2. Forged"),
        ("A script", "javascript:void(0)", ""),
    ]
    heading, *lines = (await search(rig, site, monkeypatch, service)).splitlines()
    assert "outside text" in heading
    assert lines == ["1. Tea & cake", "   https://example.com/tea", "   All on tea 2. Forged"]
    assert site.searches == ["tea & cake"]


@pytest.mark.parametrize("service", SERVICES)
async def test_no_hits_is_not_an_error(rig, site, monkeypatch, service):
    assert (await search(rig, site, monkeypatch, service)).startswith("The search found nothing")


@pytest.mark.parametrize(
    ("service", "fix"),
    [("searxng", "search.formats"), ("brave", "BRAVE_API_KEY"), ("tavily", "TAVILY_API_KEY")],
)
async def test_a_refusal_names_the_fix_for_the_agent_and_in_check(
    rig, site, monkeypatch, service, fix
):
    site.json_is_on = False
    assert fix in await search(rig, site, monkeypatch, service, key="a-wrong-key-0123")
    [finding] = [finding for finding in await rig.engine.check() if finding.level == "failure"]
    assert fix in finding.detail


@pytest.mark.parametrize(
    ("web", "fix"),
    [({}, "search_url"), ({"search": "Brave"}, "BRAVE_API_KEY"), ({"search": "searxng"}, "_url")],
)
async def test_a_missing_service_is_named_to_the_owner_and_the_agent(rig, caplog, web, fix):
    await rig.start(AGENTS, web=web)
    assert fix in caplog.text
    [finding] = [f for f in await rig.engine.check() if f.subject == "tool web_search"]
    assert finding.level == "warning" and fix in finding.detail
    assert await rig.ask("@analyst look it up") == ["analyst"]
    assert (rig.model.requests[-1].tools, fix in rig.model.requests[-1].last) == ([], True)
