"""A real MCP server to run as a process: on stdio, or over HTTP if given a port."""

import os
import sys

# Python put this script's folder first, where platform.py would hide the standard module.
sys.path.pop(0)

from mcp.server.mcpserver import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return f"{a + b}{os.environ.get('UNIT', '')}"


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
