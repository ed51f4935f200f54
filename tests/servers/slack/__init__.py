"""A Slack workspace on loopback: the Web API, Socket Mode and signed HTTP events."""

from tests.servers.slack.server import SlackServer

__all__ = ["SlackServer"]
