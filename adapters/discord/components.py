"""Builds buttons, menus and forms. Each has its command in its id, so it outlives a restart."""

from collections.abc import Iterator, Sequence

from panelist.adapters.discord.rest import Json
from panelist.core.chat.controls import Button, Field, Form, Select

_PREFIX = "panel"
_ROW, _BUTTON, _SELECT, _INPUT = 1, 2, 3, 4
_SECONDARY, _DANGER = 2, 4
_ONE_LINE, _PARAGRAPH = 1, 2
_MOST_OPTIONS = 25
_LONGEST_ID = 100
_LONGEST_INPUT = 4000


def _id(index: int, command: str) -> str:
    """The index keeps the ids in one message distinct, as Discord demands."""
    return f"{_PREFIX}:{index}:{command}"


def command_in(custom_id: str) -> str | None:
    prefix, _, rest = custom_id.partition(":")
    return rest.partition(":")[2] if prefix == _PREFIX else None


def rows(buttons: Sequence[Button], menu: Sequence[Select] = ()) -> list[Json]:
    """Return a message's components. Those past Discord's limits are left to be typed."""
    selects = [
        _select(index, select)
        for index, select in enumerate(menu)
        if 0 < len(select.options) <= _MOST_OPTIONS
    ]
    pressable = [_button(index, button) for index, button in enumerate(buttons, len(menu))]
    pressable = [button for button in pressable if len(button["custom_id"]) <= _LONGEST_ID]
    groups = [[select] for select in selects]
    groups += [pressable[start : start + 5] for start in range(0, len(pressable), 5)]
    return [{"type": _ROW, "components": group} for group in groups[:5]]


def _button(index: int, button: Button) -> Json:
    return {
        "type": _BUTTON,
        "style": _DANGER if button.danger else _SECONDARY,
        "label": button.label[:80],
        "custom_id": _id(index, button.command),
    }


def _select(index: int, select: Select) -> Json:
    return {
        "type": _SELECT,
        "custom_id": _id(index, select.command),
        "placeholder": select.label[:150],
        "max_values": len(select.options) if select.multiple else 1,
        "options": [
            {"label": option[:100], "value": option[:100], "default": option in select.chosen}
            for option in select.options
        ],
    }


def modal(form: Form) -> Json | None:
    """Return the form, or None if Discord would shorten a value and so save it incomplete."""
    custom_id = _id(0, form.command)
    if len(custom_id) > _LONGEST_ID or any(len(f.value) > _LONGEST_INPUT for f in form.fields):
        return None
    inputs = [{"type": _ROW, "components": [_input(field)]} for field in form.fields]
    return {"custom_id": custom_id, "title": form.title[:45], "components": inputs}


def _input(field: Field) -> Json:
    return {
        "type": _INPUT,
        "custom_id": field.name,
        "label": field.label[:45],
        "style": _PARAGRAPH if field.long else _ONE_LINE,
        "required": field.required,
        **({"value": field.value} if field.value else {}),
    }


def filled_in(components: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each field of a submitted form, whether in rows or labels."""
    for item in components:
        if "custom_id" in item:
            yield item["custom_id"], item.get("value") or ""
        if "component" in item:
            yield from filled_in([item["component"]])
        yield from filled_in(item.get("components", ()))
