"""The direct back end's HTTP connections, with the system's proxy and certificates."""

from functools import cache, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING
from urllib.request import getproxies, proxy_bypass

from yarl import URL

if TYPE_CHECKING:
    import ssl

    import aiohttp

_CONNECT_SECONDS = 20


class Connections:
    """Keeps connections open between calls. Use it from one event loop."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._addresses: dict[str, tuple[URL, str | None]] = {}
        self._unproxied: set[str] = set()

    def never_proxy(self, api_base: str) -> None:
        self._unproxied.add(api_base)

    async def post(
        self, api_base: str, headers: dict[str, str], data: bytes
    ) -> "aiohttp.ClientResponse":
        """Send a request to the server's chat completions."""
        import aiohttp  # a chat of plain functions never needs it

        if self._session is None:
            trace = aiohttp.TraceConfig()
            trace.on_connection_reuseconn.append(_note_reuse)
            self._session = aiohttp.ClientSession(
                # `limits.model_calls` bounds the connections, and the agent's `timeout` the call.
                connector=aiohttp.TCPConnector(limit=0),
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"Content-Type": "application/json", "User-Agent": "panelist"},
                trace_configs=[trace],
            )
        if api_base not in self._addresses:
            self._addresses[api_base] = self._locate(api_base)
        url, proxy = self._addresses[api_base]
        context = _tls_context() if url.scheme == "https" else True
        if url.user:  # a password in the address takes the key's place, as in OpenAI's client
            headers = {name: value for name, value in headers.items() if name != "Authorization"}
        send = partial(
            self._session.post, url, data=data, headers=headers, proxy=proxy, ssl=context
        )
        connection = {"reused": False}
        try:
            return await send(trace_request_ctx=connection)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
            # A server may close a kept connection just as it is used again. llama.cpp does so
            # after every stream. On a new connection, the server may have begun paid work.
            if not connection["reused"]:
                raise
        return await send(trace_request_ctx={})

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _locate(self, api_base: str) -> tuple[URL, str | None]:
        # aiohttp's `trust_env` would look the proxy up again, in a thread, for every request.
        base = URL(api_base)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        url = base.with_path(f"{path}/chat/completions").with_query(base.query)
        if api_base in self._unproxied or proxy_bypass(url.host_port_subcomponent or ""):
            return url, None
        proxies = getproxies()
        proxy = proxies.get(url.scheme) or proxies.get("all")
        return url, f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _note_reuse(session: object, context: SimpleNamespace, details: object) -> None:
    context.trace_request_ctx["reused"] = True


def _tls_context() -> "ssl.SSLContext":
    from panelist.core.support.network import trusted_certificates

    named = trusted_certificates()
    return _usual_context() if isinstance(named, bool) else named


@cache
def _usual_context() -> "ssl.SSLContext":
    """Trust the system's authorities, and Mozilla's as litellm does."""
    import ssl

    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context
