"""Tools: the owner's functions, MCP servers, and the built-in ones."""
