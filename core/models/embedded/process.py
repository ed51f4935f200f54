"""Starts, watches and stops the child process that serves an embedded model."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from panelist.core.models.embedded.catalog import calls_tools, resolve
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.secrets import protect


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-style server on loopback. It answers to any model name."""

    api_base: str
    api_key: str = field(repr=False)
    context: int
    tools: bool = False
    """Whether the model can call tools."""


class EmbeddedModel:
    """One model and its server. It belongs to no event loop, so any thread may share it."""

    def __init__(self, name: str) -> None:
        resolve(name)
        self.name = name
        self._lock = threading.Lock()
        self._child: _Child | None = None

    async def start(self) -> Endpoint:
        """Return the running server, after a download and a start if those are needed.

        Call it before each request: a server that has died is replaced, at a new address.
        A caller that is cancelled leaves the download running for the next one.
        """
        with self._lock:
            if self._child is None or self._child.ended:
                self._child = _Child(self.name)
                weakref.finalize(self, self._child.stop)
            ready = self._child.ready
        return ready.result() if ready.done() else await asyncio.wrap_future(ready)

    async def close(self) -> None:
        """Stop the server, or its download, and wait until it is gone."""
        with self._lock:
            child, self._child = self._child, None
        if child:
            child.stop()
            await asyncio.wrap_future(child.gone)


class _Child:
    """One run of the server process, which a thread of its own watches."""

    def __init__(self, name: str) -> None:
        self.ready: Future[Endpoint] = Future()
        self.gone: Future[None] = Future()
        # A running future cannot be cancelled, so one waiter's timeout does not affect the others.
        self.ready.set_running_or_notify_cancel()
        self.gone.set_running_or_notify_cancel()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        threading.Thread(target=self._watch, args=(name,), daemon=True).start()

    @property
    def ended(self) -> bool:
        return self.gone.done()

    def stop(self) -> None:
        self._stopped = True
        if self._process:
            self._process.kill()  # it holds nothing that needs saving

    def _watch(self, name: str) -> None:
        failure: Exception | None = None
        try:
            self._run(name)
        except OSError as error:
            failure = PanelistError(f"The embedded model's process cannot start: {error}.")
        except Exception as error:
            failure = error
        # In this order, a caller that retries after a failure gets a new process.
        self.gone.set_result(None)
        if failure:
            self.ready.set_exception(failure)

    def _run(self, name: str) -> None:
        key = secrets.token_urlsafe(24)
        protect(key)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "panelist.core.models.embedded.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # Without a copy, the start fails with "Bad address" if another thread sets a variable
            # just then, as loading litellm does.
            env=os.environ.copy(),
            start_new_session=True,  # Ctrl-C in the terminal is for the parent to act on
        ) as process:
            assert process.stdin and process.stdout
            self._process = process
            if self._stopped:
                process.kill()
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps({"name": name, "key": key}).encode() + b"\n")
            answer = json.loads(process.stdout.readline() or "{}")
            if "address" in answer:
                address = f"{answer['address']}/v1"
                self.ready.set_result(Endpoint(address, key, answer["context"], calls_tools(name)))
                process.wait()
                return
        if "error" in answer:
            raise (ConfigError if answer["config"] else PanelistError)(answer["error"])
        if self._stopped:
            raise PanelistError("The embedded model was closed before it was ready.")
        raise PanelistError(
            f"The embedded model's process ended with status {process.returncode}. Memory may "
            "have run out, or the processor may lack AVX2: set PANELIST_MODEL to "
            "local/smollm2-360m or to a provider's model."
        )
