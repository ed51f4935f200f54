"""Agents, speaker functions, the turn loop and the store. Nothing here knows a platform."""
