"""A forward proxy on loopback, which reaches only loopback."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from panelist.core.support.concurrency import BackgroundTasks


class ProxyServer:
    """An async context manager. Put `url` in HTTPS_PROXY."""

    def __init__(self):
        self.requests = []
        """The head of the first request on each connection, as text."""
        self._connections = BackgroundTasks("Proxy")

    async def __aenter__(self):
        def accept(reader, writer):
            self._connections.start(self._serve(reader, writer))

        self._server = await asyncio.start_server(accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self._connections.close()

    def saw(self, text):
        return any(text in head for head in self.requests)

    async def _serve(self, reader, writer):
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            self.requests.append(head.decode())
            method, target, _ = head.decode().split(" ", 2)
            address = urlsplit(f"//{target}" if method == "CONNECT" else target)
            assert address.hostname in ("127.0.0.1", "localhost")
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", address.port)
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far_writer.write(head)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        finally:
            writer.close()


async def _copy(reader, writer):
    try:
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
