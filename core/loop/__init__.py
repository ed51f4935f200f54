"""The one loop: `drain` runs a room's discussions in order, while its sender posts them."""
