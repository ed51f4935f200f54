#!/bin/sh
# Rewrite the hashed lock files from pyproject.toml. Needs uv; pass --upgrade to move versions.
set -eu
cd "$(dirname "$0")/../.."

lock() {
    name=$1
    shift
    uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes \
        --no-header --no-annotate --group build --output-file "deploy/requirements/$name.txt" "$@"
}

lock test --all-extras --group test "$@"
lock extras --all-extras --constraints deploy/requirements/test.txt
lock postgres --extra postgres --constraints deploy/requirements/test.txt
lock base --constraints deploy/requirements/test.txt
