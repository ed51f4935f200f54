"""The platforms that the gateway can serve. To add one, write its descriptor and list it here."""

from panelist.adapters.common.descriptor import Platform
from panelist.adapters.discord.descriptor import Discord
from panelist.adapters.slack.descriptor import Slack

PLATFORMS: tuple[Platform, ...] = (Slack(), Discord())

TOKENS = {token.variable: token for platform in PLATFORMS for token in platform.tokens}
"""Every platform's tokens, by the names of their variables."""
