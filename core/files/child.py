"""The process that `pool.py` starts. It reads one job from standard input and writes the result."""

import os
import pickle
import signal
import sys
from contextlib import redirect_stdout, suppress

from panelist.core.support.errors import PanelistError, describe_error


def main() -> None:
    # Ctrl-C and a service manager signal every process of the gateway. If this one died of that,
    # its file would be recorded as damaged. The parent ends it instead.
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    _limit_resources(seconds=float(sys.argv[1]), memory=int(sys.argv[2]))
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        with redirect_stdout(sys.stderr):
            result = function(*arguments)
    except MemoryError:
        sys.exit(1)
    except PanelistError as error:
        result = error
    except Exception as error:
        result = PanelistError(describe_error(error))
    pickle.dump(result, sys.stdout.buffer)


def _limit_resources(seconds: float, memory: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has or allows these.
        import resource

        os.nice(10)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The parent keeps the time. This limit ends a child whose parent was killed.
        cpu_seconds = int(seconds) + 5
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


if __name__ == "__main__":
    main()
