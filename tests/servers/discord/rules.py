"""The checks that Discord makes on request bodies."""

import re

from tests.servers.discord.world import Refusal, invalid

MESSAGE_COMMAND = 3
MAX_FILE = 10 * 1024 * 1024


def check_length(name, text, least, most):
    if not least <= len(text) <= most:
        raise invalid(name, f"Must be between {least} and {most} in length.")


def check_name(key, name, quirks, also_refused=()):
    check_length(key, name.strip(), 1, 80)
    words = ["clyde", "discord", "```", *also_refused]
    if quirks.refuses_here:
        words += ["here", "everyone"]
    for word in words:
        if word.lower() in name.lower():
            raise invalid(key, f'Username cannot contain "{word}"')


def check_message(body, files):
    content = body.get("content") or ""
    check_length("content", content, 0, 2000)
    if not (content.strip() or files or body.get("embeds") or body.get("components")):
        raise Refusal(400, 50006, "Cannot send an empty message")
    if any(len(data) > MAX_FILE for _, data in files):
        raise Refusal(413, 40005, "Request entity too large")
    check_length("nonce", str(body.get("nonce", "")), 0, 25)
    allowed = body.get("allowed_mentions") or {}
    for kind in ("users", "roles"):
        check_length("allowed_mentions", allowed.get(kind, ()), 0, 100)
        if allowed.get(kind) and kind in allowed.get("parse", ()):
            raise invalid("allowed_mentions", f"parse:[{kind}] and {kind} are mutually exclusive")
    check_components(body.get("components") or [])


def check_components(rows):
    check_length("components", rows, 0, 5)
    ids = []
    for row in rows:
        items = row["components"]
        check_length("components", items, 1, 5 if all(i["type"] == 2 for i in items) else 1)
        for item in items:
            ids.append(item["custom_id"])
            check_length("custom_id", item["custom_id"], 1, 100)
            if item["type"] == 2:
                check_length("label", item["label"], 1, 80)
            elif item["type"] == 3:
                _check_select(item)
            else:
                check_length("label", item["label"], 1, 45)
                check_length("value", item.get("value", "-"), 1, 4000)
    if len(set(ids)) < len(ids):
        raise invalid("components", "Component custom id cannot be duplicated")


def _check_select(select):
    options, most = select["options"], select.get("max_values", 1)
    check_length("options", options, max(1, most), 25)
    check_length("placeholder", select.get("placeholder", ""), 0, 150)
    check_length("options", [o for o in options if o.get("default")], 0, most)
    for option in options:
        check_length("label", option["label"], 1, 100)
        check_length("value", option["value"], 1, 100)


def check_modal(modal):
    check_length("title", modal["title"], 1, 45)
    check_length("custom_id", modal["custom_id"], 1, 100)
    check_components(modal["components"])


def check_choices(choices):
    check_length("choices", choices, 0, 25)
    for choice in choices:
        check_length("name", choice["name"], 1, 100)
        check_length("value", choice["value"], 1, 100)


def check_emoji(emoji, existing):
    if not re.fullmatch(r"\w{2,32}", emoji["name"], re.ASCII):
        raise invalid("name", "String value did not match validation regex.")
    if any(other["name"] == emoji["name"] for other in existing):
        raise invalid("name", "An emoji with that name already exists.")
    if not emoji["image"].startswith("data:image/") or len(emoji["image"]) > 256 * 1024 * 4 // 3:
        raise invalid("image", "Invalid image data")


def check_command(command):
    if command.get("type") == MESSAGE_COMMAND:
        check_length("name", command["name"], 1, 32)
        check_length("description", command.get("description", ""), 0, 0)
    else:
        check_length("command", _all_text(command), 0, 8000)
        _check_option(command)


def _all_text(option):
    inner = "".join(map(_all_text, option.get("options", ())))
    return option["name"] + option["description"] + inner


def _check_option(command):
    if not re.fullmatch(r"[-_a-z0-9]{1,32}", command["name"]):
        raise invalid("name", "Command name is invalid")
    check_length("description", command["description"], 1, 100)
    options = command.get("options", [])
    check_length("options", options, 0, 25)
    if len({option["name"] for option in options}) < len(options):
        raise invalid("options", "Option names must be unique")
    for option in options:
        _check_option(option)


def mentions(world, content, allowed, default):
    """Return the message fields that say whom `content` mentions under `allowed_mentions`."""
    allowed = {"parse": default} if allowed is None else allowed
    parse = allowed.get("parse", ())

    def found(pattern, kind):
        ids = dict.fromkeys(re.findall(pattern, content))
        return [id for id in ids if kind in parse or id in map(str, allowed.get(kind, ()))]

    users = [world.user_with(id) for id in found(r"<@!?(\d+)>", "users")]
    return {
        "mentions": [user for user in users if user],
        "mention_roles": [id for id in found(r"<@&(\d+)>", "roles") if id in world.roles],
        "mention_everyone": "everyone" in parse and bool(re.search("@(everyone|here)", content)),
    }
