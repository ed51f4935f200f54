"""Tasks that start by the clock: reading WHEN, working out times, and starting each run once."""
