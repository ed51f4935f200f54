"""The reactions that stop a discussion, and the one that redoes a reply."""

# Discord sends a reaction as the emoji itself, and Slack sends its name.
_STOP_SIGNS = frozenset(("🛑", "⏹", "⛔"))
_STOP_SIGN_NAMES = frozenset(("octagonal_sign", "stop_sign", "black_square_for_stop", "no_entry"))
_VARIATION_SELECTOR = "\ufe0f"


def is_stop_emoji(emoji: str) -> bool:
    return emoji.rstrip(_VARIATION_SELECTOR) in _STOP_SIGNS


def is_stop_emoji_name(name: str) -> bool:
    return name in _STOP_SIGN_NAMES


def is_retry_emoji(emoji: str) -> bool:
    return emoji.rstrip(_VARIATION_SELECTOR) == "🔁"


def is_retry_emoji_name(name: str) -> bool:
    return name == "repeat"
