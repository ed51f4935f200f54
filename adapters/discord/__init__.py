"""Discord: one bot, with a webhook in each channel that speaks for every persona."""
