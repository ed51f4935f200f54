"""Sessions honour the proxy and certificate variables, for requests and for WebSockets."""

import ssl
import subprocess

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from panelist.core.support.errors import ConfigError
from panelist.core.support.network import new_session
from tests.servers.proxy import ProxyServer


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A certificate for 127.0.0.1 that no public authority signed, with its key."""
    path = tmp_path_factory.mktemp("tls") / "company.pem"
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=company "
        "-addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    )
    path.write_bytes(subprocess.run(["openssl", *options.split()], capture_output=True).stdout)
    return path


@pytest.fixture
async def site(certificate):
    async def greet(request):
        socket = web.WebSocketResponse()
        if not socket.can_prepare(request):
            return web.Response(text="hello")
        await socket.prepare(request)
        await socket.send_str("hello")
        return socket

    app = web.Application()
    app.router.add_get("/", greet)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    server = Site(app, host="127.0.0.1")
    await server.start_server(ssl=context)
    yield server.make_url("/")
    await server.close()


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_company_proxy_and_its_authority(site, certificate, monkeypatch, variable):
    async with new_session() as session:
        with pytest.raises(aiohttp.ClientConnectorCertificateError):
            await session.get(site)
    async with ProxyServer() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:secret@"))
        monkeypatch.setenv(variable, str(certificate))
        async with new_session() as session, session.get(site) as response:
            assert await response.text() == "hello"
        async with new_session() as session, session.ws_connect(site.with_scheme("wss")) as socket:
            assert await socket.receive_str() == "hello"
        assert [head.split()[0] for head in proxy.requests] == ["CONNECT", "CONNECT"]
        assert proxy.saw("Proxy-Authorization: Basic")

        monkeypatch.setenv("NO_PROXY", "a.example, 127.0.0.1")
        async with new_session() as session, session.get(site) as response:
            assert (await response.text(), len(proxy.requests)) == ("hello", 2)


async def test_a_missing_certificate_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "none.pem"))
    with pytest.raises(ConfigError, match=r"REQUESTS_CA_BUNDLE.*none\.pem"):
        new_session()
