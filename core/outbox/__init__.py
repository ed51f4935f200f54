"""The last stage: stored turns are posted in order, each exactly once."""
