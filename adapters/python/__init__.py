"""The Python API. Each class builds a team, and runs it on an engine of its own."""
