#!/usr/bin/env bash
# Installs this checkout as a systemd service, upgrades it, or removes it. See docs/hosting.md.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh [install|upgrade|uninstall] [--prefix DIR] [--wait SECONDS]

  install         install this checkout, and start it once it has a .env (the default)
  upgrade         back up, migrate and switch to this checkout; roll back if it is not healthy
  uninstall       remove the program and the units; settings, data and backups stay
  --prefix DIR    install under DIR as yourself: no root, no new user, and no systemctl
  --wait SECONDS  how long the gateway may take to become ready (default 600)

PYTHON names the interpreter (default python3). SYSTEMCTL names the service manager's command.
END
}

say() { echo "install.sh: $*" >&2; }
fail() { say "$1" && exit "${2:-1}"; }

read_arguments() {
    action=install prefix='' patience=600
    while (($#)); do
        case $1 in
            install | upgrade | uninstall) action=$1 ;;
            --prefix=* | --wait=*) set -- "$1" "${1%%=*}" "${1#*=}" "${@:2}" ;;
            --prefix)
                [[ ${2:-} ]] || fail "--prefix needs a folder." 2
                prefix=$(realpath -m -- "$2") && shift
                ;;
            --wait)
                [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "--wait needs a number of seconds." 2
                patience=$2 && shift
                ;;
            -h | --help) usage && exit ;;
            *) usage >&2 && fail "unknown argument: $1" 2 ;;
        esac
        shift
    done
    # The prefix is written into unit files, where spaces, % and $ have meanings.
    [[ $prefix =~ ^(/[[:alnum:]._@+-]+)*$ ]] ||
        fail "choose a prefix other than /, made of letters, digits and . _ @ + -" 2

    source=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/..")
    python=${PYTHON:-python3}
    program=$prefix/opt/panelist
    data=$prefix/var/lib/panelist
    units=$prefix/etc/systemd/system
    command=$prefix/usr/local/bin/panelist
    if [[ $prefix ]]; then
        user=$(id -un) systemctl=${SYSTEMCTL:-}
    else
        user=panelist systemctl=${SYSTEMCTL:-systemctl}
        ((EUID == 0)) || fail "run it with sudo, or try it out with --prefix DIR." 2
        [[ ${SYSTEMCTL:-} || -d /run/systemd/system ]] ||
            fail "this host does not run systemd. Use Docker, or python3 deploy/start.py." 2
    fi
}

service() { [[ -z $systemctl ]] || "$systemctl" "$@" 9>&-; }
is_running() { [[ $systemctl ]] && service is-active --quiet panelist.service; }

# The service can write to the data folder, so root never opens anything inside it.
as_service() (
    cd "$data"
    [[ $prefix ]] && exec "$@" 9>&-
    exec setpriv --reuid "$user" --regid "$user" --init-groups --reset-env "$@" 9>&-
)

fingerprint() { sha256sum | cut -c 1-12; }

# The locked libraries live in a venv of their own, which every release with that lock shares.
build_libraries() {
    local lock=$source/deploy/requirements/extras.txt home
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Panelist needs Python 3.11 or newer. Name one: sudo PYTHON=python3.12 $0" 2
    home=$("$python" -c 'import sys; print(sys.base_prefix)')
    [[ $prefix || ! $home =~ ^/(home|root)/ ]] ||
        fail "the service cannot see the Python in $home. Try: sudo PYTHON=/usr/bin/python3 $0" 2
    libraries=$program/libraries/$({
        cat "$lock" && echo "$home" && "$python" -c 'import sys; print(sys.version_info[:2])'
    } | fingerprint)
    [[ -e $libraries/complete ]] && return
    say "installing the libraries, which takes a minute or two."
    "$python" -m venv --clear "$libraries" ||
        fail "cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv"
    "$libraries/bin/python" -m pip install --quiet --no-deps --require-hashes -r "$lock"
    touch "$libraries/complete"
}

build_release() {
    local packages='import sysconfig; print(sysconfig.get_path("purelib"))'
    release=$program/releases/$({
        echo "$libraries" && cd "$source" &&
            find pyproject.toml core adapters bot deploy -type f ! -path '*/__pycache__/*' -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum
    } | fingerprint)
    [[ -e $release/complete ]] && return
    "$python" -m venv --clear --without-pip "$release"
    ln -s "$libraries" "$release/libraries"
    "$libraries/bin/python" -c "$packages" >"$("$release/bin/python" -c "$packages")/libraries.pth"
    "$release/bin/python" -m pip install --quiet --no-deps --no-build-isolation "$source"
    install -D -m 755 -t "$release/deploy" "$source"/deploy/{backup.sh,pace.sh,ready.py}
    install -D -m 644 -t "$release/deploy/systemd" "$source"/deploy/systemd/*
    touch "$release/complete"
}

make_home() {
    if ! id "$user" &>/dev/null; then
        useradd --system --user-group --home-dir "$data" --shell /usr/sbin/nologin "$user"
    fi
    [[ -d $data ]] || install -d -m 700 -o "$user" -g "$(id -g "$user")" "$data"
}

place_unit() {
    mkdir -p "$(dirname "$2")"
    sed -E "s#/(opt|var/lib)/panelist#$prefix&#g; s#^User=.*#User=$user#" "$1" >"$2"
}

# Point the units and the `panelist` command at the release $1.
switch_to() {
    local file become=''
    ln -sfn "$1" "$program/next" && mv -T "$program/next" "$program/current"
    for file in "$1"/deploy/systemd/panelist*; do
        place_unit "$file" "$units/${file##*/}"
    done
    for file in panelist panelist-backup; do
        place_unit "$1/deploy/systemd/sandbox.conf" "$units/$file.service.d/50-sandbox.conf"
    done
    [[ $prefix ]] || become="setpriv --reuid $user --regid $user --init-groups --reset-env "
    mkdir -p "${command%/*}" && rm -f "$command"
    cat >"$command" <<END
#!/bin/sh
# Runs Panelist as its service does: as its user, in its data folder.
cd $data 2>/dev/null || { echo "panelist: cannot enter $data; use sudo" >&2; exit 2; }
exec $become$program/current/bin/panelist "\$@"
END
    chmod 755 "$command"
    service daemon-reload
}

readiness() { as_service "$1/bin/python" "$1/deploy/ready.py"; }

# Start the release $1, which is current, and wait until it is ready.
start_gateway() {
    local report status=0 deadline=$((SECONDS + patience))
    [[ $systemctl ]] || return 0
    report=$(readiness "$1") || status=$?
    if ((status == 2)); then
        say "$report" && return 1
    elif ((status == 3)); then
        say "adding PANELIST_PORT=8321 to $data/.env, for health checks."
        as_service sh -c 'printf "\nPANELIST_PORT=8321\n" >>.env' ||
            { say "give the file to the service: chown $user: $data/.env" && return 1; }
    fi
    service start panelist.service || return
    say "waiting up to $patience s for the gateway. A first start may download a model."
    while is_running && ((SECONDS < deadline)); do
        report=$(readiness "$1") && return 0
        sleep 2
    done
    is_running || report='it stopped'
    say "the gateway is not ready: $report. See: journalctl -u panelist"
    return 1
}

upgrade() {
    backup='' was_running=''
    is_running && was_running=yes
    # Whatever ends the script from here on, Ctrl-C too, puts the previous release back.
    trap roll_back EXIT
    trap 'exit 1' INT TERM HUP
    service stop panelist.service
    # A database that was never opened cannot be backed up, so the old release opens it first.
    as_service "$previous/bin/panelist" migrate >&2
    backup=$(as_service "$release/deploy/backup.sh" "$previous/bin/panelist" upgrade 5)
    as_service "$release/bin/panelist" migrate >&2
    switch_to "$release"
    start_gateway "$release"
    trap - EXIT INT TERM HUP
    say "upgraded. The database as it was before is in $data/$backup."
}

roll_back() {
    trap '' INT TERM HUP
    set +e
    say "the upgrade failed; going back to the previous release."
    service stop panelist.service
    switch_to "$previous"
    # Restoring the backup would forget what the new release heard and posted, so the database
    # stays if the previous release can read it. Otherwise `restore` moves it aside.
    if [[ $backup ]] && ! as_service "$previous/bin/panelist" migrate >&2; then
        as_service "$previous/bin/panelist" restore "$backup" --force >&2 ||
            fail "the gateway is stopped. Restore $data/$backup by hand, then start it."
    fi
    trap - INT TERM HUP
    [[ -z $was_running ]] || start_gateway "$previous" ||
        fail "the previous release is back in place, but it is not ready either."
    fail "rolled back: the previous release is in place."
}

# Keep the current release, the previous one, and the libraries that they use.
prune() {
    local folder
    for folder in "$program"/releases/* "$program"/libraries/*; do
        case $folder in
            "$release" | "$libraries" | "$previous" | "$(readlink "$previous/libraries")") ;;
            *) rm -rf -- "$folder" ;;
        esac
    done
}

install_checkout() {
    previous=$(readlink "$program/current" || true)
    [[ $previous || $action == install ]] || fail "nothing is installed yet. Run: $0 install" 2
    build_libraries
    build_release
    make_home
    if [[ $previous && $previous != "$release" ]] && as_service test -e .env; then
        upgrade
    else
        switch_to "$release"
    fi
    [[ ${previous:-$release} == "$release" ]] || prune
    "$release/bin/python" -c 'import xllamacpp' 2>/dev/null ||
        say "the embedded model will not load here. On Debian or Ubuntu: apt install libgomp1"

    if ! as_service test -e .env; then
        say "installed. Next run 'sudo $command init', and then this script again."
    elif [[ -z $systemctl ]]; then
        say "installed, with no service manager. Start it with: $command run"
    else
        service enable --quiet panelist.service
        service enable --quiet --now panelist-backup.timer
        is_running || start_gateway "$release"
        say "Panelist is running."
    fi
}

uninstall() {
    if [[ -e $units/panelist.service ]]; then
        service disable --quiet --now panelist.service panelist-backup.timer
        service stop panelist-backup.service
    fi
    rm -f "$units"/panelist{.service,-backup.service,-backup.timer} "$command"
    rm -f "$units"/panelist{,-backup}.service.d/50-sandbox.conf
    rmdir "$units"/panelist{,-backup}.service.d 2>/dev/null || true # drop-ins of your own stay
    rm -rf "$program"
    service daemon-reload
    say "removed. Settings, data and backups stay in $data, and so does the user $user."
}

read_arguments "$@"
mkdir -p "$program"
exec 9<"$program"
flock --nonblock 9 || fail "another install.sh is running. Wait for it to finish."
if [[ $action == uninstall ]]; then uninstall; else install_checkout; fi
