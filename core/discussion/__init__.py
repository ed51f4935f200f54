"""The second stage: a room's runner opens each task and plans its turns."""
