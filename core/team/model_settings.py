"""The keys that describe an agent's model further. [defaults] and each agent have them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, field_validator

from panelist.core.team.fields import AnyCase, Table

NOT_INHERITED = frozenset(
    {"model", "api_base", "params", "base_model", "context_window", "price", "backend"}
)
"""Whether [defaults] applies for these depends on the model, so `models.choice` decides."""

_SET_BY_PANELIST = {
    "model": "use the key model",
    "api_base": "use the key api_base",
    "api_key": "put the key in .env and name it in api_key_env",
    "max_tokens": "use the key max_tokens, so that budgets can count on it",
    "max_completion_tokens": "use the key max_tokens, so that budgets can count on it",
    "tools": "use the key tools",
    "messages": "Panelist writes them",
    "stream": "replies are always streamed",
    "n": "only one reply is read",
}


def _off_for_false(value: Any) -> Any:
    # YAML reads a bare `off` as false.
    return "off" if value is False or value == "none" else value


class Price(Table):
    """Dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)


class ModelSettings(Table):
    reasoning: Annotated[
        Literal["off", "low", "medium", "high"] | None, BeforeValidator(_off_for_false), AnyCase
    ] = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """Further parameters, which reach the provider as they are."""
    base_model: str | None = None
    """The model that a renamed deployment really is."""
    context_window: int | None = Field(default=None, ge=1024)
    price: Price | None = None
    backend: Annotated[Literal["auto", "litellm"] | None, AnyCase] = None

    @field_validator("params")
    @classmethod
    def _check_params(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, advice in _SET_BY_PANELIST.items():
            if name in params:
                raise ValueError(f"{name} cannot be set here; {advice}")
        for name in ("extra_headers", "extra_body"):
            if not isinstance(params.get(name, {}), dict):
                raise ValueError(f"{name} must be a table")
        if not isinstance(params.get("num_ctx", 0), int):
            raise ValueError("num_ctx must be a whole number")
        return params
