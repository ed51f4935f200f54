"""The model that needs no key: llama.cpp in a child process, speaking the OpenAI API."""

from panelist.core.embedded.catalog import describe, is_embedded
from panelist.core.embedded.process import EmbeddedModel, Endpoint

__all__ = ["EmbeddedModel", "Endpoint", "describe", "is_embedded"]
