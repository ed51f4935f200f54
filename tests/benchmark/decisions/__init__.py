"""Measures how often `decide` is right, beside a vote, a debate and one informed agent."""
