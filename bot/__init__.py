"""Settings, the command line, HTTP endpoints and wiring."""
