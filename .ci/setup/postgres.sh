#!/usr/bin/env bash
# Installs Debian's Postgres. The tests start throwaway servers of their own, and need no service.
set -euo pipefail

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
fi
