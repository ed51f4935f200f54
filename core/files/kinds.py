"""Tells from a file's name and media type which reader takes it."""

import re
from pathlib import PurePosixPath
from typing import Literal

_IMAGE_SUFFIX = re.compile(r"png|jpe?g|gif|webp|bmp|tiff?")
_DOCUMENT_TYPE = re.compile(
    r"text/.+|.+\+(json|xml|yaml)|application/(x-)?"
    r"(pdf|csv|(nd)?json|jsonl|xml|yaml|toml|sql|(java|type)script|sh|shellscript|python|tex)"
)
_DOCUMENT_SUFFIX = re.compile(
    r"pdf|te?xt|md|markdown|rst|adoc|org|tex|log|[ct]sv|json[cl]?|ndjson|ipynb|xml|svg|html?"
    r"|ya?ml|toml|ini|cfg|conf|properties|diff|patch|sql|graphql|proto|tf|srt|vtt|eml|ics"
    r"|pyi?|[cm]?[jt]s|[jt]sx|vue|svelte|s?css|go|rs|[ch](pp)?|cc|cs|java|kts?|scala|swift|mm?"
    r"|rb|php|pl|lua|r|jl|dart|exs?|erl|hs|clj|zig|nix|(ba|z)?sh|ps1|bat|gradle|cmake"
    r"|dockerfile|makefile|readme|license|changelog|gitignore"
)


def kind_of(name: str, media_type: str) -> Literal["image", "document"] | None:
    """Return the kind of the file, or None if no reader takes it."""
    media_type = media_type.partition(";")[0].strip().lower()
    family, _, subtype = media_type.partition("/")
    if family == "image" and _IMAGE_SUFFIX.fullmatch(subtype):
        return "image"
    if _DOCUMENT_TYPE.fullmatch(media_type):
        return "document"
    # Uploaders often send the wrong type (.ts as video), so a known suffix is accepted too.
    suffix = PurePosixPath(name).name.rpartition(".")[2].lower()
    if _IMAGE_SUFFIX.fullmatch(suffix):
        return "image"
    return "document" if _DOCUMENT_SUFFIX.fullmatch(suffix) else None
