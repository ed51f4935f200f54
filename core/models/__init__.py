"""Chooses and calls models, hosted or embedded."""
