"""Panelist: a team of AI agents for Slack, Discord, the terminal and Python."""
