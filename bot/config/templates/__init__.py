"""Team files to start from. `general` is also the built-in team."""

from pathlib import Path

TEMPLATES = ("general", "product", "finance", "code-review", "research", "role-play")


def template(name: str) -> str:
    return Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8")
