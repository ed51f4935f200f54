"""Reads the settings, `.env` and the team file."""
