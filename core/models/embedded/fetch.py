"""Downloads a published model and converts it, once.

The finished file appears by one rename, so it is whole or absent. All else happens in a folder
beside it, under a lock that the system releases when its holder dies.
"""

import errno
import hashlib
import logging
import os
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from huggingface_hub import hf_hub_download
from tqdm import tqdm

from panelist.core.models.embedded.catalog import HubFile, PublishedModel
from panelist.core.models.embedded.convert import SMALL_FILES, convert
from panelist.core.support.errors import PanelistError


class _Bar(tqdm):  # type: ignore[misc]
    """A progress bar that also shows in a log, where it is redrawn less often."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["desc"] = "Downloading" if options.get("unit") == "B" else "Converting"
        options |= {"disable": False, "mininterval": 0.2 if sys.stderr.isatty() else 10}
        super().__init__(*args, **options)


class _NoBar(tqdm):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


# The default lock is a named semaphore, which a killed process would leave behind.
tqdm.set_lock(threading.RLock())


def fetch(model: PublishedModel | HubFile) -> None:
    """Put the model at `model.path`, or raise PanelistError."""
    folder = model.path.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(model.path.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _announce(f"Waiting for another process that is fetching {model.title}.")
            lock.acquire()
        try:
            if not model.path.exists():
                partial = model.path.with_suffix(".partial")
                if isinstance(model, HubFile):
                    _copy_from_hub(model, partial)
                else:
                    _build(model, partial)
        finally:
            lock.release()
    except OSError as error:
        cause = f"{error.strerror or error}."
        if isinstance(model, PublishedModel):
            cause += f" It needs {_format_size(model.download_bytes + model.kept_bytes)} at first."
        raise PanelistError(
            f"{model.title} cannot be saved in {folder}: {cause} Make room, or set "
            "PANELIST_CACHE to a folder that you can write to."
        ) from error


def _copy_from_hub(model: HubFile, partial: Path) -> None:
    _announce(f"Downloading {model.title} from {model.repository}, once, to {model.path.parent}.")
    try:
        _download(model, model.filename, partial)
        (partial / model.filename).replace(model.path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _build(model: PublishedModel, partial: Path) -> None:
    converted = partial / "model.gguf"
    # Only a finished download can be reused from an interrupted attempt.
    shutil.rmtree(partial / ".cache", ignore_errors=True)
    converted.unlink(missing_ok=True)
    downloaded = _is_intact(partial, model)
    if not downloaded:
        shutil.rmtree(partial, ignore_errors=True)
    needed = model.kept_bytes + (0 if downloaded else model.download_bytes)
    if shutil.disk_usage(partial.parent).free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if not downloaded:
        _announce(
            f"Downloading {model.title} ({_format_size(model.download_bytes)}), once. "
            f"{_format_size(model.kept_bytes)} will be kept in {partial.parent}."
        )
        try:
            # The weights come last, so having them means having everything.
            for name in (*SMALL_FILES, *model.weights):
                _download(model, name, partial)
            if not _is_intact(partial, model):
                raise PanelistError(
                    f"The download of {model.title} does not match its checksum and was removed. "
                    "Start again; if it repeats, check your proxy and HF_ENDPOINT."
                )
        except (OSError, PanelistError):
            shutil.rmtree(partial, ignore_errors=True)
            raise
    try:
        convert(partial, converted, model, lambda names: _Bar(names, unit=" parts"))
        with converted.open("rb+") as file:
            os.fsync(file.fileno())
        converted.replace(model.path)
    finally:
        converted.unlink(missing_ok=True)  # otherwise a full disk would stay full
    shutil.rmtree(partial)


def _download(model: PublishedModel | HubFile, name: str, partial: Path) -> None:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        hf_hub_download(
            model.repository,
            name,
            revision=model.revision if isinstance(model, PublishedModel) else None,
            local_dir=partial,
            force_download=True,
            # Our own models are public, and an expired token would be refused.
            token=False if isinstance(model, PublishedModel) else None,
            tqdm_class=_NoBar if name in SMALL_FILES else _Bar,
        )
    except Exception as error:  # the hub's client has several transports, each with its errors
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
            raise
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        raise PanelistError(
            f"{model.title} cannot be downloaded from Hugging Face ({reason}). Check the network "
            "and start again, or set PANELIST_MODEL to local/PATH.gguf or a provider's model."
        ) from error


def _is_intact(folder: Path, model: PublishedModel) -> bool:
    for name, sha256 in model.weights.items():
        if not (folder / name).exists():
            return False
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                return False
    return True


def _format_size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _announce(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
