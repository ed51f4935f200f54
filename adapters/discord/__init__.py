"""The Discord adapter. One bot posts for every agent, through one webhook in each channel."""
