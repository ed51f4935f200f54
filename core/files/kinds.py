"""Tells from a file's name and media type which reader takes it."""

import re
from pathlib import PurePosixPath
from typing import Literal

_IMAGE_SUFFIX = re.compile(r"png|jpe?g|gif|webp|bmp|tiff?|hei[cf]|hif|avif|jfif")
_AUDIO_SUFFIX = re.compile(r"mp3|m4a|og[ag]|opus|wav|flac|aac")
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
# Each format that has a reader of its own, with its suffixes and its media types.
_FORMATS = {
    "pdf": ("pdf", r"application/(x-)?pdf"),
    "csv": ("csv|tsv", r"(text|application)/(x-)?(csv|tab-separated-values)"),
    "word": ("doc[xm]?|dotx", r".*\.wordprocessingml\..*|application/msword"),
    "slides": ("ppt[xm]?", r".*\.presentationml\..*|application/vnd\.ms-powerpoint"),
    "workbook": ("xls[xmb]?|ods", r".*\.spreadsheet(ml\..*)?|application/vnd\.ms-excel"),
}


def kind_of(name: str, media_type: str) -> Literal["image", "document", "audio"] | None:
    """Return the kind of the file, or None if no reader takes it."""
    family, _, subtype = _bare(media_type).partition("/")
    if family == "image" and _IMAGE_SUFFIX.fullmatch(subtype):
        return "image"
    if _DOCUMENT_TYPE.fullmatch(_bare(media_type)) or format_of(name, media_type):
        return "document"
    # Uploaders often send the wrong type (.ts as video), so a known suffix is accepted too.
    suffix = _suffix(name)
    if _IMAGE_SUFFIX.fullmatch(suffix):
        return "image"
    if _DOCUMENT_SUFFIX.fullmatch(suffix):
        return "document"
    return "audio" if family == "audio" or _AUDIO_SUFFIX.fullmatch(suffix) else None


def format_of(name: str, media_type: str) -> str:
    """Return the format that the name or else the media type claims. It is "" for plain text."""
    for format_, (suffixes, _) in _FORMATS.items():
        if re.fullmatch(suffixes, _suffix(name)):
            return format_
    for format_, (_, media_types) in _FORMATS.items():
        if re.fullmatch(media_types, _bare(media_type)):
            return format_
    return ""


def _suffix(name: str) -> str:
    return PurePosixPath(name).name.rpartition(".")[2].lower()


def _bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()
