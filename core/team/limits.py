"""How much the team may spend and do: the [limits] table."""

from math import inf
from typing import Annotated

from pydantic import Field

from panelist.core.team.fields import Table

Cap = Annotated[float, Field(ge=0)]
"""An upper limit, which `inf` removes."""


class Limits(Table):
    """Budgets are per UTC day: in dollars for priced models, in tokens for the others."""

    person_dollars: Cap = 5
    room_dollars: Cap = 10
    total_dollars: Cap = 25
    person_tokens: Cap = 5_000_000
    room_tokens: Cap = 10_000_000
    total_tokens: Cap = 25_000_000
    monthly_dollars: Cap = inf
    """The installation's budget for each UTC month."""
    listening_dollars: Cap = 0.5
    """What one channel may spend in a day on deciding whether to speak unasked."""
    listening_tokens: Cap = 500_000
    listening_seconds: float = Field(default=120, ge=0, allow_inf_nan=False)
    """How long a room that listens for relevant messages stays quiet after an agent joined in."""
    tasks_per_minute: Cap = 30
    """The most tasks that one person may start in a minute."""
    room_queue: Cap = 50
    total_queue: Cap = 2000
    model_calls: int = Field(default=32, ge=1)
    """The most calls that one process makes at once. One room gets at most half of them."""
    catch_up_minutes: float = Field(default=60, ge=0, le=1440)
    retention_days: float = Field(default=inf, ge=1)
    keep_requests_days: float = Field(default=0, ge=0, allow_inf_nan=False)
    """How long the exact requests to models are kept. With 0, they are not kept."""
    room_schedules: int = Field(default=10, ge=0)
    """How many schedules people may make in one channel."""
    schedule_gap_minutes: float = Field(default=15, ge=1)
    """The shortest time between two runs of a schedule that was made in chat."""
    schedule_grace_minutes: float = Field(default=360, ge=1)
    """A run that is later than this is skipped."""
    tool_seconds: float = Field(default=60, gt=0)
    tool_output: int = Field(default=16_000, ge=100)
    """How many characters of one tool result are kept."""
    tool_steps: int = Field(default=8, ge=1)
    """The most rounds of tool calls in one turn."""
    approval_minutes: float = Field(default=30, gt=0)
    consult_depth: int = Field(default=3, ge=0)


NO_BUDGETS = Limits.model_validate(
    {name: inf for name in Limits.model_fields if name.endswith(("_dollars", "_tokens"))}
)
