"""The exit statuses of the `panelist` command."""

SUCCESS = 0
FAILURE = 1
BAD_INPUT = 2
"""An argument, a setting or the team file is wrong. Starting again will not help."""
INTERRUPTED = 130
