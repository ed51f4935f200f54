"""Stands in for systemctl: systemctl.py PREFIX VERB [ARGUMENT...].

It runs the ExecStart of the units installed under PREFIX, without their sandbox or restarts.
"""

import shlex
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import psutil


def running(prefix):
    try:
        process = psutil.Process(int((prefix / "gateway.pid").read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def start(prefix, name):
    units = prefix / "etc/systemd/system"
    unit = ConfigParser(strict=False, interpolation=None)
    unit.read([units / name, *(units / f"{name}.d").glob("*.conf")])
    service = unit["Service"]
    with (prefix / "journal").open("ab") as journal:
        process = subprocess.Popen(
            shlex.split(service["ExecStart"]),
            cwd=service["WorkingDirectory"],
            stdin=subprocess.DEVNULL,
            stdout=journal,
            stderr=journal,
        )
    if service["Type"] == "oneshot":
        sys.exit(process.wait())
    (prefix / "gateway.pid").write_text(str(process.pid))


def main(prefix, verb, *arguments):
    prefix = Path(prefix)
    gateway = running(prefix) if "panelist.service" in arguments else None
    if verb == "is-active":
        sys.exit(0 if gateway else 3)
    if verb == "start" and not gateway:
        start(prefix, arguments[-1])
    if verb in ("enable", "disable"):
        for name in (word for word in arguments if not word.startswith("-")):
            assert (prefix / "etc/systemd/system" / name).exists()
            mark = prefix / f"{name}.enabled"
            mark.touch() if verb == "enable" else mark.unlink(missing_ok=True)
    if verb in ("stop", "disable") and gateway:
        gateway.terminate()
        while running(prefix):
            psutil.wait_procs([gateway], timeout=0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
