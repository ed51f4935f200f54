"""Ports for servers that must be told their number, or must keep it across a restart.

If we asked the kernel for a port and released it, another socket could take it before our server
did. These ports lie below the range that kernels choose from, and each test process has a block.
"""

import atexit
import socket
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

_BLOCK = 100


@cache
def _own_ports():
    """A UDP socket on a block's first number claims it until this process ends."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    atexit.register(claim.close)
    for first in range(20_000, 30_000, _BLOCK):
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            return cycle(range(first, first + _BLOCK))
    raise OSError("every block of ports is claimed")


def free_port():
    for port in islice(_own_ports(), _BLOCK):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("every port of this process's block is in use")
