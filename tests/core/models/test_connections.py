"""Both back ends trust a company's own certificate authority."""

import ssl
import subprocess
import sys
from asyncio import to_thread

import pytest

from tests.servers.model import ModelServer

PROGRAM = """
import sys
from panelist import Agency, Agent
agent = Agent("a", model="openai/ours", api_base=sys.argv[1], backend=sys.argv[2], retries=0)
print(Agency([agent]).get_completion("Hello"))
"""


@pytest.mark.slow
async def test_a_server_behind_a_private_authority_is_reached(backend, monkeypatch, tmp_path):
    certificate = tmp_path / "company.pem"
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=company "
        "-addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    )
    certificate.write_bytes(await to_thread(subprocess.check_output, ["openssl", *options.split()]))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    async with ModelServer(lambda request: "Over TLS.", tls=context) as server:
        command = [sys.executable, "-c", PROGRAM, server.url, backend]
        done = await to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.stdout == "Over TLS.\n", done.stderr
