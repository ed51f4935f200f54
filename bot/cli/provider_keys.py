"""Finds out which variables a model's provider needs, for `panelist init`."""

import asyncio

from panelist.core.models import library
from panelist.core.models.choice import PROVIDER_MODELS
from panelist.core.models.embedded import is_embedded

_KEY_OF = {model.partition("/")[0]: key for key, model in PROVIDER_MODELS.items()}
_WITHOUT_ONE_KEY = ("bedrock", "sagemaker", "vertex_ai", "ollama", "ollama_chat")
_OPTIONAL = ("OLLAMA_API_BASE",)
_PREFIXES = {
    "gsk_": "GROQ_API_KEY",
    "sk-ant-": "ANTHROPIC_API_KEY",
    "sk-or-": "OPENROUTER_API_KEY",
    "sk-proj-": "OPENAI_API_KEY",
}


def provider_variables(model: str) -> list[str]:
    """Return the variables to ask for. An unusual provider costs litellm's slow import."""
    if not model or is_embedded(model):
        return []
    provider = model.partition("/")[0]
    if provider in _KEY_OF:
        return [_KEY_OF[provider]]
    litellm = asyncio.run(library.load())
    missing = litellm.validate_environment(model)["missing_keys"]
    if missing or provider not in litellm.provider_list or provider in _WITHOUT_ONE_KEY:
        return [name for name in missing if name not in _OPTIONAL]
    # litellm has no list for some providers. It looks for their keys under the usual name.
    return [f"{provider.upper()}_API_KEY"]


def check_key(variable: str, key: str) -> None:
    """Raise `ValueError` if the key is plainly another provider's."""
    for prefix, right_variable in _PREFIXES.items():
        if key.startswith(prefix) and variable != right_variable:
            raise ValueError(
                f"holds a key that starts with {prefix}, which belongs in {right_variable}"
            )
