"""The browser: a page on loopback with rooms, personas and streaming."""
