"""Every request here goes to the test's own loopback servers."""

import asyncio
import gzip

import pytest
from yarl import URL

from panelist.core.tools.tool import ToolError
from panelist.core.tools.web import download as downloads
from panelist.core.tools.web.download import download
from tests.servers.proxy import ProxyServer
from tests.servers.website import Website, body, redirect

ALLOWED = ["127.0.0.1"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_private_host_gets_no_request_unless_it_is_allowed(site, host):
    site.pages["/"] = "hello"
    url = URL(f"http://{host}:{site.port}/")
    with pytest.raises(ToolError, match=r"private address.*web\.allow_hosts"):
        await download(url, [])
    assert site.requests == []
    assert (await download(url, [host])).data == b"hello"


async def test_each_redirect_is_judged_again(site):
    async with Website() as inner:
        site.pages |= {"/a": redirect("b"), "/b": redirect(inner.url)}
        with pytest.raises(ToolError, match="private address"):
            await download(URL(f"{site.url}/a"), [f"127.0.0.1:{site.port}"])
    assert (site.paths, inner.requests) == (["/a", "/b"], [])


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (None, "HTTP 404"),
        (redirect("/"), "more than 5 times"),
        (redirect("mailto:a@example.com"), "not a web address"),
        (body(b"x" * 2000), "larger than"),
        (body(gzip.compress(b"x" * 100_000), **{"Content-Encoding": "gzip"}), "larger than"),
    ],
)
async def test_a_failure_names_its_cause(site, monkeypatch, page, cause):
    monkeypatch.setattr(downloads, "LARGEST_PAGE", 1000)
    site.pages["/"] = page
    with pytest.raises(ToolError, match=cause):
        await download(URL(site.url), ALLOWED)


async def test_a_site_that_never_answers_is_given_up(site, monkeypatch):
    monkeypatch.setattr(downloads, "SECONDS", 0.05)
    site.pages["/"] = lambda request: asyncio.Future()
    with pytest.raises(ToolError, match="did not send the page within"):
        await download(URL(site.url), ALLOWED)


async def test_behind_a_proxy_the_host_is_judged_before_the_request(site, monkeypatch):
    site.pages["/a"] = "hello"
    async with ProxyServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        with pytest.raises(ToolError, match="private address"):
            await download(URL(f"{site.url}/a"), [])
        assert proxy.requests == []
        assert (await download(URL(f"{site.url}/a"), ALLOWED)).data == b"hello"
        assert len(proxy.requests) == 1


async def test_a_long_header_is_no_failure(site):
    policy = {"Content-Security-Policy": "img-src " + "a.example " * 2000}
    site.pages["/"] = body(b"hello", **policy)
    assert (await download(URL(site.url), ALLOWED)).data == b"hello"
