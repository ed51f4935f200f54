"""The long-running process: it connects the engine to the platforms and supervises them."""
