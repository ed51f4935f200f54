"""The child process: fetches the model if it is missing, then serves it until the parent exits.

It reads one JSON line (the model's name and the key) and answers with one (the address, or an
error). The parent keeps standard input open for life, so the end of input means it is gone.
"""

import json
import math
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from panelist.core.models.embedded.catalog import resolve
from panelist.core.support.errors import ConfigError, PanelistError

_CONTEXT = 4096
# Each agent's prompt begins differently. Keeping the last few saves reading them again.
_PROMPT_CACHE_MIB = 768


def main() -> None:
    # Libraries print to standard output too, and that must not be taken for the answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    request = json.loads(sys.stdin.readline())
    parent = threading.Thread(target=_exit_with_parent, daemon=True)
    parent.start()
    answer: dict[str, object]
    try:
        server = _serve(request["name"], request["key"])
        address = server.listening_address
        answer = {"address": address, "context": _context(address, request["key"])}
    except PanelistError as error:
        answer = {"error": str(error), "config": isinstance(error, ConfigError)}
    with suppress(BrokenPipeError):
        print(json.dumps(answer), file=answers, flush=True)
    parent.join()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def _model_file(name: str) -> Path:
    model = resolve(name)
    if isinstance(model, Path):
        return model
    if not os.path.exists(model.path):
        from panelist.core.models.embedded.fetch import fetch

        fetch(model)
    return model.path


def _load_library() -> Any:
    # Threads that spin while they wait are quicker on an idle machine, but tens of times slower
    # as soon as anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        import xllamacpp
    except ImportError as error:
        raise PanelistError(
            f"llama.cpp does not load on this machine ({error}). Install what is missing (on "
            "Debian or Ubuntu: apt install libgomp1), or set PANELIST_MODEL to a provider's model."
        ) from error
    return xllamacpp


def _serve(name: str, key: str) -> Any:
    xllamacpp = _load_library()  # first, so that nothing is downloaded if it fails
    path = _model_file(name)
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = _CONTEXT
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.warmup = False
    params.prefill_assistant = False
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.cors_origins = "http://127.0.0.1"
    params.cors_credentials = False
    params.ui = False
    params.endpoint_slots = False
    params.offline = True
    # Its log can quote prompts, and would break into the terminal chat.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise PanelistError(
            f"llama.cpp cannot load {path}: it is damaged, not a GGUF chat model, or too large "
            "for this machine's memory. Delete or replace the file, or choose a smaller model."
        ) from error


def _context(address: str, key: str) -> int:
    """Ask the server for its window, which is smaller if the model was trained on less."""
    request = Request(f"{address}/props", headers={"Authorization": f"Bearer {key}"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return int(json.load(response)["default_generation_settings"]["n_ctx"])


def _threads() -> int:
    """Return the number of cores that this process may really use. More threads are slower."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    cores = min(cores, max(4, cores // 2), 16)  # beyond a few, half are usually hyperthreads
    with suppress(OSError, ValueError):  # no container, or one whose quota is "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


if __name__ == "__main__":
    main()
