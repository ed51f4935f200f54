"""Prices from the rows that litellm fills in, which list tiers that the model does not have."""

import pytest

from panelist.core.models.table import price_from
from panelist.core.models.types import Usage

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "tier"),
    [("openai/gpt-5.4", "_above_272k_tokens"), ("gemini/gemini-2.5-pro", "_above_200k_tokens")],
)
async def test_a_long_prompt_is_priced_at_the_highest_tier_that_has_a_rate(client, name, tier):
    route = await client.route(model=name, backend="litellm")
    row = route.backend.row
    for usage, suffix in ((Usage(3000, 500), ""), (Usage(600_000, 500), tier)):
        dollars = usage.prompt_tokens * row[f"input_cost_per_token{suffix}"]
        dollars += usage.reply_tokens * row[f"output_cost_per_token{suffix}"]
        assert price_from(row, usage) == pytest.approx(dollars)
        assert route.price(usage) == pytest.approx(dollars)
