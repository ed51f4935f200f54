"""Shows the core's buttons, menus and forms in Block Kit. Each control carries its own command."""

import json
from collections.abc import Iterator, Sequence

from panelist.adapters.slack.api import Json
from panelist.core.chat.controls import Button, Form, Select

_SECTION_LIMIT = 2990
"""Slack allows 3,000 characters. This leaves room for a fence at each end."""


def _plain(text: str, limit: int = 75) -> Json:
    return {"type": "plain_text", "text": text[:limit] or " "}


def _sections(text: str) -> Iterator[Json]:
    while text:
        cut = len(text)
        if cut > _SECTION_LIMIT:
            breaks = (text.rfind(gap, _SECTION_LIMIT // 2, _SECTION_LIMIT) for gap in "\n ")
            cut = next((at for at in breaks if at > 0), _SECTION_LIMIT)
        piece, text = text[:cut], text[cut:]
        if text and piece.count("```") % 2:
            piece, text = f"{piece}\n```", f"```{text}"
        # Without `verbatim`, Slack makes a real ping of a bare @here.
        yield {"type": "section", "text": {"type": "mrkdwn", "text": piece, "verbatim": True}}


def _menu(select: Select) -> Json:
    # Slack takes 100 options; those that are chosen must be among them.
    names = sorted(select.options, key=lambda name: name not in select.chosen)[:100]
    options = {
        name: {"text": _plain(name), "value": name} for name in select.options if name in names
    }
    chosen = [options[name] for name in select.chosen if name in options]
    menu: Json = {
        "type": "multi_static_select" if select.multiple else "static_select",
        "action_id": select.command,
        "placeholder": _plain(select.label, 150),
        "options": list(options.values()),
    }
    if chosen and select.multiple:
        menu["initial_options"] = chosen
    elif chosen:
        menu["initial_option"] = chosen[0]
    return {"type": "section", "text": _plain(select.label, 3000), "accessory": menu}


def button_row(buttons: Sequence[Button]) -> list[Json]:
    elements = [
        {
            "type": "button",
            "action_id": f"button-{index}",
            "text": _plain(button.label),
            "value": button.command,
            **({"style": "danger"} if button.danger else {}),
        }
        for index, button in enumerate(buttons)
    ]
    return [{"type": "actions", "elements": elements[:25]}] if elements else []


def content(
    text: str, buttons: Sequence[Button] = (), menu: Sequence[Select] = (), thread: str = ""
) -> Json:
    """Return a message's `text`, and its `blocks` if it has controls."""
    controls = [*(_menu(select) for select in menu if select.options), *button_row(buttons)]
    if not controls:
        return {"text": text}
    return {"text": text, "blocks": [*_sections(text), *_in_thread(controls, thread)]}


def _in_thread(controls: list[Json], thread: str) -> list[Json]:
    """Slack does not say in which thread a private message was shown, so the blocks' ids do."""
    return [{**block, "block_id": f"{n}/{thread}"} for n, block in enumerate(controls)]


def markdown_content(markdown: str, buttons: Sequence[Button], thread: str) -> Json:
    """Slack takes no blocks beside `markdown_text`, so with buttons the text is a block too."""
    if not buttons:
        return {"markdown_text": markdown}
    controls = _in_thread(button_row(buttons), thread)
    return {"blocks": [{"type": "markdown", "text": markdown}, *controls]}


def long_content(texts: list[str], buttons: Sequence[Button], thread: str) -> Json:
    """Return one message for several texts in mrkdwn. Only its blocks can hold them all."""
    *first, last = texts
    message = content(last, buttons, thread=thread)
    if not first:
        return message
    sections = [section for text in first for section in _sections(text)]
    return {"text": first[0], "blocks": [*sections, *(message.get("blocks") or _sections(last))]}


def has_buttons(message: Json) -> bool:
    return any(block.get("type") == "actions" for block in message.get("blocks") or ())


def read_action(action: Json) -> tuple[str, str]:
    """Return the command line that a button or a menu stands for, and the thread that shows it."""
    thread = action.get("block_id", "").partition("/")[2]
    if "value" in action:
        return action["value"], thread
    chosen = action.get("selected_options") or [action.get("selected_option")]
    words = (option["value"] for option in chosen if option)
    return " ".join((action.get("action_id", ""), *words)), thread


def modal(form: Form, context: Json) -> Json:
    """`context` comes back with the submission, as JSON in `private_metadata`."""
    inputs = [
        {
            "type": "input",
            "block_id": field.name,
            "label": _plain(field.label, 2000),
            "optional": not field.required,
            "element": {
                "type": "plain_text_input",
                "action_id": field.name,
                "multiline": field.long,
                **({"initial_value": field.value} if field.value else {}),
            },
        }
        for field in form.fields
    ]
    return {
        "type": "modal",
        "callback_id": "form",
        "title": _plain(form.title, 24),
        "submit": _plain("Save"),
        "private_metadata": json.dumps({**context, "command": form.command}),
        "blocks": inputs,
    }


def read_form(view: Json) -> dict[str, str]:
    blocks = view["state"]["values"].items()
    return {name: field.get("value") or "" for name, fields in blocks for field in fields.values()}
