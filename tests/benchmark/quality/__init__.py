"""The study of discussion quality."""
