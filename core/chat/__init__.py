"""The values that pass between the core and a platform: messages, posts and controls."""
