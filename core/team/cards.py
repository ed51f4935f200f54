"""Reads a character card, as a PNG or as JSON, and makes an agent's settings of it.

A card is a stranger's text. It gives a name, a prompt and a picture, and never a tool, a model or
an address.
"""

import base64
import io
import json
import logging
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import storable

log = logging.getLogger(__name__)

LARGEST_CARD = 10_000_000
"""In bytes."""
_MOST_PIXELS = 9_000_000
_LONGEST_PROMPT = 30_000
_PICTURE_SIDE = 128
_PNG_SIGNATURE = b"\x89PNG"
_CHARACTER = regex.compile(r"\{\{\s*char\s*\}\}|<(?:bot|char)>", regex.IGNORECASE)
_USER = regex.compile(r"\{\{\s*user\s*\}\}|<user>", regex.IGNORECASE)
_NOT_FOR_THE_MODEL = regex.compile(
    r"\{\{(?:original|//[^{}]*|(?:comment|hidden_key):[^{}]*)\}\}", regex.IGNORECASE
)
_OTHER_MACRO = regex.compile(r"\{\{\s*(\w+)[^{}]*\}\}")
_SECTIONS = {
    "system_prompt": "",
    "description": "",
    "personality": "Personality: ",
    "scenario": "Scenario: ",
    "mes_example": "Examples of how you speak:\n",
    "first_mes": "This is how you open a scene:\n",
    "post_history_instructions": "",
}
_LEFT_OUT = {
    "character_book": "the lorebook",
    "alternate_greetings": "the other greetings",
    "group_only_greetings": "the greetings for groups",
    "creator_notes": "the creator's notes",
    "extensions": "the settings for other apps",
    "tools": "the tools",
    "model": "the model",
    "api_base": "the model's address",
}


@dataclass(frozen=True, slots=True)
class Character:
    name: str
    """The card's name, reduced to what can be mentioned. It is empty if nothing can."""
    settings: dict[str, Any]
    """The other fields of its `Agent`."""
    greeting: str
    left_out: tuple[str, ...]


def fill_in(text: str, *, char: str, user: str) -> str:
    """Replace `{{char}}` and `{{user}}`, and their older spellings."""
    return _USER.sub(lambda _: user, _CHARACTER.sub(lambda _: char, text))


def read_card(data: bytes) -> Character:
    """Raise `ConfigError`, with the cause and the fix, if the bytes are no usable card."""
    if len(data) > LARGEST_CARD:
        raise ConfigError(f"a card may have at most {LARGEST_CARD // 1_000_000} MB")
    picture = ""
    if data.startswith(_PNG_SIGNATURE):
        data, picture = _open_png(data)
    card = _fields_of(data)
    shown_name = " ".join(_text(card, "name").split())[:80]
    if not shown_name:
        raise ConfigError("the card has no name, so it may not be a character card")
    called = _text(card, "nickname") or shown_name

    def text(key: str) -> str:
        # `{{user}}` stays until a turn is written, since it stands for whoever asks.
        wanted = _NOT_FOR_THE_MODEL.sub("", _text(card, key))
        return fill_in(wanted, char=called, user="{{user}}").strip()

    sections = [heading + text(key) for key, heading in _SECTIONS.items() if text(key)]
    prompt = "\n\n".join([f"You are {shown_name}. Stay in character.", *sections])
    prompt = regex.sub(r"(?im)^<START>[ \t]*$", "---", prompt)
    if len(prompt) > _LONGEST_PROMPT:
        raise ConfigError(
            f"the card has {len(prompt):,} characters of text, and the limit is "
            f"{_LONGEST_PROMPT:,}; shorten its description or its examples"
        )
    about = fill_in(text("description") or text("personality"), char=called, user="the user")
    settings = {
        "display_name": shown_name,
        "description": _first_sentence(about),
        "prompt": prompt,
        "character": True,
        "picture": picture,
    }
    return Character(
        name=_mentionable(shown_name),
        settings=settings,
        greeting=text("first_mes"),
        left_out=_left_out(card, prompt),
    )


def with_card(values: Any) -> Any:
    """Fill in an [[agents]] table from the `card` that it names. The table's own keys win."""
    if not isinstance(values, dict) or not isinstance(values.get("card"), str | Path):
        return values
    path = Path(values["card"])
    if values.get("prompt"):
        raise ValueError("a card stands in place of a prompt; give only one of the two")
    try:
        with path.open("rb") as file:
            character = read_card(file.read(LARGEST_CARD + 1))
    except OSError as error:
        raise ValueError(f"card: cannot read {path}: {error.strerror}") from None
    except ConfigError as error:
        raise ValueError(f"card {path.name}: {error}") from None
    if character.left_out:
        log.info("Left out of the card %s: %s", path.name, ", ".join(character.left_out))
    settings = {"name": character.name, **character.settings}
    if values.get("avatar"):
        del settings["picture"]
    # The path is dropped, so that a copy of the agent does not read the file again.
    return {**settings, **values, "prompt": settings["prompt"], "card": None}


def _open_png(data: bytes) -> tuple[bytes, str]:
    """Return the JSON that the PNG carries, and its picture as a small square PNG in Base64."""
    from PIL import Image, ImageOps, PngImagePlugin

    try:
        with PngImagePlugin.PngImageFile(io.BytesIO(data)) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise ConfigError(
                    f"its picture has over {_MOST_PIXELS // 1_000_000} megapixels; "
                    "export a smaller one, or the card as JSON"
                )
            chunks = {key.lower(): value for key, value in image.text.items()}
            # Cards are portraits, so the face is near the top.
            face = ImageOps.fit(
                image.convert("RGBA"), (_PICTURE_SIDE, _PICTURE_SIDE), centering=(0.5, 0.15)
            )
        encoded = chunks.get("ccv3") or chunks.get("chara")
        if not encoded:
            raise ConfigError(
                "this PNG holds no character. Apps often strip that from a picture, so use the "
                "original file, or the card as JSON"
            )
        card = base64.b64decode(encoded + "==")
    except ConfigError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise ConfigError("the PNG is damaged; export the card again") from None
    small = io.BytesIO()
    face.save(small, "PNG")
    return card, base64.b64encode(small.getvalue()).decode()


def _fields_of(data: bytes) -> dict[str, Any]:
    try:
        card = json.loads(data, strict=False)
    except (ValueError, RecursionError):
        card = None
    if not isinstance(card, dict):
        raise ConfigError("it is no character card; export the card as PNG or JSON")
    # Versions 2 and 3 keep the fields under `data`, and version 1 at the top.
    inner = card.get("data")
    return inner if isinstance(inner, dict) else card


def _text(card: dict[str, Any], key: str) -> str:
    value = card.get(key)
    return storable(value).replace("\r\n", "\n").strip() if isinstance(value, str) else ""


def _mentionable(name: str) -> str:
    without_apostrophes = regex.sub("['’]", "", unicodedata.normalize("NFC", name))
    words = regex.findall(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*", without_apostrophes)
    return "-".join(words).lower()[:64].strip("-")


def _first_sentence(text: str) -> str:
    sentence = regex.split(r"(?<=[.!?])\s|(?<=[。！？])|\n", text.strip(), maxsplit=1)[0]
    return sentence if len(sentence) <= 200 else sentence[:199] + "…"


def _left_out(card: dict[str, Any], prompt: str) -> tuple[str, ...]:
    found = [label for key, label in _LEFT_OUT.items() if card.get(key)]
    assets = card.get("assets")
    links = [asset for asset in assets if _is_link(asset)] if isinstance(assets, list) else []
    if links or card.get("avatar") not in (None, "", "none"):
        found.append("the linked pictures and sounds")
    macros = sorted({name.lower() for name in _OTHER_MACRO.findall(prompt)} - {"user"})
    if macros:
        found.append(f"the effect of its macros ({', '.join(macros[:5])})")
    return tuple(found)


def _is_link(asset: Any) -> bool:
    """`ccdefault:` stands for the card's own picture."""
    return not isinstance(asset, dict) or asset.get("uri") != "ccdefault:"
