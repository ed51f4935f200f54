"""Finds an image for an agent's avatar."""

_TWEMOJI = "https://cdn.jsdelivr.net/gh/jdecked/twemoji@16.0.1/assets/72x72"


def avatar_url(avatar: str) -> str | None:
    """Return the image for an emoji, a `:shortcode:` or a URL. An unknown shortcode has none."""
    if avatar.startswith(("https://", "http://")):
        return avatar

    # Its tables are large, and Slack seldom needs them.
    import emoji

    face = emoji.emojize(avatar, language="alias")
    if not emoji.is_emoji(face):
        return None
    # Twemoji's file names keep the variation selector only inside joined sequences.
    if "\u200d" not in face:
        face = face.replace("\ufe0f", "")
    return f"{_TWEMOJI}/{'-'.join(f'{ord(point):x}' for point in face)}.png"
