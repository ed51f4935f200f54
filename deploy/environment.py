"""Keeps .venv in step with the lock files, for start.py and test.py. Standard library only."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")

_LOCKS = ("base", "postgres", "test")  # Each includes the one before it.
_STAMP = VENV / "panelist-installed.txt"


def start(arguments: list[str]) -> NoReturn:
    _prepare("postgres" if _names_postgres(arguments) else "base")
    _exec_in_venv("panelist", *arguments)


def test(arguments: list[str]) -> NoReturn:
    _prepare("test")
    os.chdir(ROOT)
    os.environ["PATH"] = os.pathsep.join(
        [str(BIN), str(ROOT / ".ci/tools/bin"), *os.get_exec_path()]
    )
    _exec_in_venv("pytest", "-n", "2", *arguments)


def _names_postgres(arguments: list[str]) -> bool:
    settings = [*arguments, os.environ.get("PANELIST_DATABASE", "")]
    with suppress(OSError):
        settings += Path(".env").read_text("utf-8", "replace").splitlines()
    return any(re.match(r"[^#]*\bpostgres(ql)?://", setting) for setting in settings)


def _prepare(lock: str) -> None:
    """Install the named lock file and the project, unless that has been done."""
    try:
        with _install_lock():
            # An editable install goes through symlinks. A clone without them gets a copy.
            editable = (ROOT / "deploy/package/panelist/core").is_dir()
            fingerprint = _fingerprint(editable)
            installed = _STAMP.read_text() if _STAMP.exists() and PYTHON.exists() else ""
            sufficient = _LOCKS[_LOCKS.index(lock) :]
            if installed not in [f"{name} {fingerprint}" for name in sufficient]:
                _STAMP.unlink(missing_ok=True)
                _install(lock, editable)
                _STAMP.write_text(f"{lock} {fingerprint}")
    except KeyboardInterrupt:
        sys.exit("Set-up was interrupted. Run the same command to go on with it.")
    except OSError as error:
        sys.exit(f"Cannot set up {VENV}: {error}.")


def _exec_in_venv(program: str, *arguments: str) -> NoReturn:
    """Replace this process with a program of .venv, so that signals reach it."""
    command = [str(BIN / program), *arguments]
    if os.name == "nt":  # On Windows, exec would return to the shell at once.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _install(lock: str, editable: bool) -> None:
    print(f"Setting up {VENV}. The first time takes about a minute.", file=sys.stderr)
    if not _works(PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"):
        _run(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    install = [*_pip(), "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    # Compiling every module would take most of the time; Python compiles those that it imports.
    lock_file = ROOT / f"deploy/requirements/{lock}.txt"
    _run(*install, "--no-compile", "--require-hashes", "-r", lock_file)
    if sys.dont_write_bytecode:  # Python would otherwise compile them at every start.
        _works(PYTHON, "-m", "compileall", "-qq", "-j0", VENV)
    # The lock holds the build tools, so nothing without a hash is fetched for the build.
    project = ["--editable", ROOT] if editable else [ROOT]
    _run(*install, "--no-build-isolation", "--force-reinstall", *project)


def _pip() -> list[str | Path]:
    if _works(PYTHON, "-m", "pip", "--version") or _works(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip"]
    # Debian and Ubuntu ship Python without ensurepip, but a pip outside can fill the venv.
    outside: list[str | Path] = [sys.executable, "-m", "pip", "--python", PYTHON]
    if _works(*outside, "--version"):
        return outside
    sys.exit("This Python comes without pip. On Debian or Ubuntu: sudo apt install python3-venv")


def _fingerprint(editable: bool) -> str:
    files = [ROOT / "pyproject.toml", *ROOT.glob("deploy/requirements/*.txt")]
    if not editable:
        for folder in ("core", "adapters", "bot", "deploy/package"):
            files += (ROOT / folder).rglob("*")
    digest = hashlib.sha256()
    for file in sorted(files):
        if file.is_file() and "__pycache__" not in file.parts:
            # The whole path counts, since a venv stops working when its folder is moved.
            digest.update(os.fsencode(file) + b"\0" + file.read_bytes())
    return digest.hexdigest()


@contextmanager
def _install_lock() -> Iterator[None]:
    """Make two commands that start together take turns to install."""
    with open(__file__, "rb") as file:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _works(*command: str | Path) -> bool:
    try:
        return not subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
    except OSError:
        return False


def _run(*command: str | Path) -> None:
    # Standard input and output belong to the program that is about to start.
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("Set-up failed for the reason above. Mend that, then run the same command.")
