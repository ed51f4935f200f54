#!/usr/bin/env bash
# The programs that tests/deploy checks the deployment files with.
set -euo pipefail
tools=$PWD/.ci/tools
mkdir -p "$tools/bin"

if ! command -v shellcheck >/dev/null || ! command -v systemd-analyze >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends shellcheck systemd
fi

if [[ ! -x $tools/bin/docker-compose ]]; then
    rm -rf "$tools/compose"
    micromamba create --quiet --yes --prefix "$tools/compose" --channel conda-forge docker-compose
    ln -sf ../compose/bin/docker-compose "$tools/bin/"
fi

if [[ ! -x $tools/bin/kubernetes-validate ]]; then
    python3 -m venv --clear "$tools/kubernetes"
    "$tools/kubernetes/bin/pip" install --quiet kubernetes-validate==1.37.0
    ln -sf ../kubernetes/bin/kubernetes-validate "$tools/bin/"
fi
