"""Scripted models behind each provider's own format, with that provider's rules and errors.

Each takes the scripts of `tests.servers.model`. `Request.body` is the request translated to chat
completions, and `Request.wire` is what really arrived.
"""

from tests.servers.providers.anthropic import Anthropic
from tests.servers.providers.bedrock import Bedrock
from tests.servers.providers.gemini import Gemini
from tests.servers.providers.ollama import Ollama
from tests.servers.providers.openai_style import Azure, DeepSeek, Groq, OpenAI, OpenRouter, Vllm
from tests.servers.providers.responses import AzureWithResponses, Responses

__all__ = [
    "Anthropic",
    "Azure",
    "AzureWithResponses",
    "Bedrock",
    "DeepSeek",
    "Gemini",
    "Groq",
    "Ollama",
    "OpenAI",
    "OpenRouter",
    "Responses",
    "Vllm",
]
