"""Buttons, menus and forms. Each carries its command in its id, so it outlives a restart."""

from collections.abc import Iterator, Sequence

from panelist.adapters.discord.rest import Json
from panelist.core.chat.controls import Button, Field, Form, Select

_PREFIX = "panel"
_ROW, _BUTTON, _SELECT, _INPUT = 1, 2, 3, 4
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
    """A message's components. What Discord cannot hold is left out: it can still be typed."""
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
        "style": 4 if button.danger else 2,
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
    """None if Discord would cut a value short, which sending the form would then save."""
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
        "style": 2 if field.long else 1,
        "required": field.required,
        **({"value": field.value} if field.value else {}),
    }


def filled_in(components: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """The name and value of each field of a form that was sent, whether in rows or labels."""
    for item in components:
        if "custom_id" in item:
            yield item["custom_id"], item.get("value") or ""
        yield from filled_in([item["component"]] if "component" in item else [])
        yield from filled_in(item.get("components", ()))
