"""Reads attached and shared files into text and pictures that a model takes."""
