"""Each recipe in docs/providers.md gets an answer from a server in its provider's format."""

import re
import tomllib
from datetime import date
from pathlib import Path

import pytest

from panelist.core.models.choice import PROVIDER_MODELS
from panelist.core.models.table import find_row
from tests.servers.providers import Azure, Bedrock, Ollama, OpenRouter, Vllm

PAGE = (Path(__file__).parents[3] / "docs" / "providers.md").read_text("utf-8")
RECIPES = {
    title: tomllib.loads(text)["defaults"]
    for title, text in re.findall(r"^## (.+)\n(?:(?!## ).*\n)*?```toml\n([^`]*)```", PAGE, re.M)
}


@pytest.fixture
def follow(rig, serve, caplog):
    async def follow(title, provider):
        server = await serve(provider)
        await rig.start(defaults=RECIPES[title] | {"api_base": server.url})
        assert await rig.ask("@analyst hello") == ["analyst"]
        assert "is unknown" not in caplog.text
        return server.requests[0]

    return follow


@pytest.mark.slow
async def test_ollama(follow):
    wire = (await follow("Ollama", Ollama)).wire
    assert (wire["options"]["num_ctx"], wire["keep_alive"], wire["think"]) == (32_768, "1h", False)


@pytest.mark.slow
async def test_azure(follow, rig):
    request = await follow("Azure OpenAI", Azure)
    assert request.wire["max_completion_tokens"] == 16_384
    assert request.query == {"api-version": RECIPES["Azure OpenAI"]["params"]["api_version"]}
    [(micros,)] = await rig.store.db.query("SELECT micros FROM turns")
    assert micros > 0


@pytest.mark.slow
async def test_bedrock(follow):
    assert "cachePoint" in str((await follow("Amazon Bedrock", Bedrock)).wire)


async def test_openrouter(follow):
    wire = (await follow("OpenRouter", OpenRouter)).wire
    assert (wire["model"], wire["provider"]) == ("openai/gpt-5.4-mini", {"data_collection": "deny"})


async def test_vllm(follow):
    wire = (await follow("vLLM and other OpenAI-style servers", Vllm)).wire
    assert wire["chat_template_kwargs"] == {"enable_thinking": False}


def test_no_model_that_we_name_is_about_to_be_retired():
    named = [recipe.get("base_model", recipe["model"]) for recipe in RECIPES.values()]
    rows = {name: find_row(name) or {} for name in (*named, *PROVIDER_MODELS.values())}
    ends = {
        name: row["deprecation_date"] for name, row in rows.items() if "deprecation_date" in row
    }
    assert [name for name, end in ends.items() if date.fromisoformat(end) < date(2027, 7, 1)] == []
