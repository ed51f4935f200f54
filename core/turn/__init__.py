"""The third stage: one agent's reply is written, with its model calls and tool calls."""
