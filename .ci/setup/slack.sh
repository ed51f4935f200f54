#!/usr/bin/env bash
# Installs emulate, an outside Slack simulator, and the Node.js 24 that it needs.
set -euo pipefail

tools="$PWD/.ci/tools"
if [ ! -x "$tools/node24/bin/node" ]; then
    micromamba create -y -q -p "$tools/node24" -c conda-forge 'nodejs=24'
fi
# Exactly this version: emulate 1.0.2 is an unrelated, older package.
if [ ! -e "$tools/emulate/node_modules/.bin/emulate" ]; then
    PATH="$tools/node24/bin:$PATH" npm install --prefix "$tools/emulate" \
        --ignore-scripts --no-audit --no-fund emulate@0.12.2
fi
