"""The Python API: thin fronts on the engine."""
