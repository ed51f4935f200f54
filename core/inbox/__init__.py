"""The first stage: a message is checked and stored, and becomes a task or runs as a command."""
