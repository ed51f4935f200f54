"""Slack. `manifest` and `markup` load no Slack library; `adapter` has `SlackAdapter`."""
