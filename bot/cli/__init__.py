"""The `panelist` command. Installed scripts call `panelist.bot.cli:main`."""

from panelist.bot.cli.entry import main

__all__ = ["main"]
