"""Code that more than one adapter uses."""
