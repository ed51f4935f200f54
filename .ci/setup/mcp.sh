#!/usr/bin/env bash
# Installs two of the MCP project's reference servers, and the Node.js that runs them.
set -euo pipefail

tools="$PWD/.ci/tools"
if [ ! -x "$tools/node24/bin/node" ]; then
    micromamba create -y -q -p "$tools/node24" -c conda-forge 'nodejs=24'
fi
if [ ! -e "$tools/mcp/node_modules/.bin/mcp-server-filesystem" ]; then
    PATH="$tools/node24/bin:$PATH" npm install --prefix "$tools/mcp" \
        --ignore-scripts --no-audit --no-fund \
        @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31
fi
