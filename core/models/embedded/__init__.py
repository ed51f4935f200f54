"""The model that needs no key: llama.cpp in a child process, speaking the OpenAI API."""

from panelist.core.models.embedded.catalog import describe, is_embedded
from panelist.core.models.embedded.process import EmbeddedModel, Endpoint

__all__ = ["EmbeddedModel", "Endpoint", "describe", "is_embedded"]
