"""What the stages share while the engine runs: rosters, budgets, leases and background work."""
