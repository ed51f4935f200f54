"""The benchmark: `python -m tests.benchmark --help`. docs/performance.md gives the method."""
