"""The tools that Panelist itself provides."""
