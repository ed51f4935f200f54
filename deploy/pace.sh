#!/bin/sh
# pace.sh panelist [ARGUMENT...] runs that command. A `run` that keeps restarting waits first.
#
# Discord resets a bot's token after 1,000 logins in a day, and neither Docker nor an older
# systemd backs off far enough to prevent that. From the tenth start in an hour each waits two
# minutes, which holds a crash loop to about 720 starts a day.
set -eu

if [ "${2:-}" = run ] && [ "${PANELIST_ROLE:-}" != worker ]; then
    now=$(date +%s)
    recent=$(awk -v now="$now" '$1 > now - 3600 && $1 <= now' .starts 2>/dev/null || true)
    count=$(echo "$recent" | wc -w)
    # A start that cannot be counted, as on a full disk, gets the longest wait.
    printf '%s\n%s\n' "$recent" "$now" >.starts || count=10
    if [ "$count" -ge 5 ]; then
        seconds=$((count < 10 ? 1 << (count - 3) : 120))
        sleep "$seconds" &
        trap 'kill $! 2>/dev/null || true; exit 0' TERM INT
        echo "Panelist has started many times within an hour, so this start waits $seconds s." >&2
        wait $!
    fi
fi
exec "$@"
