"""The terminal: `panelist chat` and `panelist ask`."""
