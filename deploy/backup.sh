#!/bin/sh
# backup.sh PANELIST LABEL KEEP, in the data folder: writes backups/LABEL-TIME.db, prints that
# name, and keeps the newest KEEP backups with that label.
set -eu
panelist=$1 label=$2 keep=$3

umask 077
mkdir -p backups
file=backups/$label-$(date -u +%Y%m%dT%H%M%SZ).db
"$panelist" backup "$file" >&2
printf '%s\n' "backups/$label"-*.db | sort -r | tail -n "+$((keep + 1))" | xargs -r rm --
echo "$file"
