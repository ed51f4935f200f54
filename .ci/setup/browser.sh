#!/usr/bin/env bash
# Installs Debian's Chromium, which the web page's tests drive through playwright.
set -euo pipefail

if ! command -v chromium >/dev/null; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends chromium
fi
