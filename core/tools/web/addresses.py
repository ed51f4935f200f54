"""The two rules on what `web_fetch` may open. Both are pure functions.

The first rule keeps a page from making an agent carry the room's text to a stranger: an address
must be one that a person wrote or that a search returned. The second keeps requests out of the
network in which Panelist runs.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from yarl import URL

from panelist.core.team.web import addresses_in

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_CLOSING_PUNCTUATION = ".,;:!?)]}'’»*_~…"
_MOST_PUNCTUATION = 6
# An address in one of these holds an IPv4 address in its last 32 bits: NAT64, and two older forms.
_HOLDS_IPV4 = tuple(map(ip_network, ("64:ff9b::/96", "::/96", "::ffff:0:0:0/96")))
_PUBLIC_IPV6 = ip_network("2000::/3")
# Azure's virtual machines reach their host at this address, which counts as public elsewhere.
_AZURE_HOST = ip_address("168.63.129.16")
_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".corp", ".home", ".home.arpa")


def parse(text: str) -> URL | None:
    """Return the text as a web address without its fragment, or None if it is not one."""
    text = text.strip().removeprefix("<").removesuffix(">")
    try:
        url = URL(text if _SCHEME.match(text) else f"https://{text}")
        is_web = url.scheme in ("http", "https") and url.raw_host and url.port
    except ValueError:
        return None
    return url.with_fragment(None) if is_web else None


def written_address(wanted: str, written: Iterable[str]) -> URL | None:
    """Return the written address that `wanted` stands for, or None if there is none.

    The result comes from the written text, so nothing of the model's own spelling is sent.
    """
    url = parse(wanted)
    if url is None:
        return None
    hosts = (url.host or "", url.raw_host or "")
    at_that_host = [text for text in written if any(host in text.lower() for host in hosts)]
    for text in sorted(at_that_host, key=lambda text: text != wanted):
        for reading in _readings(text):
            candidate = parse(reading)
            if candidate is None or _identity(candidate) != _identity(url):
                continue
            # An address that was typed without its scheme may have either.
            return candidate if _SCHEME.match(reading) else candidate.with_scheme(url.scheme)
    return None


def addresses_at(hosts: Iterable[str], text: str) -> list[str]:
    """Return the addresses in the text whose host is one of `hosts`."""
    hosts = list(hosts)
    return [
        reading
        for found in addresses_in(text)
        for reading in _readings(found)
        if (url := parse(reading)) and is_listed_host(url, hosts)
    ]


def _readings(text: str) -> Iterator[str]:
    """Yield the ways to read a typed address, which the end of its sentence may follow."""
    yield text
    for _ in range(_MOST_PUNCTUATION):
        if not text or text[-1] not in _CLOSING_PUNCTUATION:
            break
        text = text[:-1]
        yield text
    # Chinese, Japanese and Thai put no space between an address and the next word.
    if words := re.search(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]", text):
        yield text[: words.start()]


def _identity(url: URL) -> tuple[object, ...]:
    port = None if url.is_default_port() else url.port
    return url.user, url.password, url.raw_host, port, url.path.rstrip("/"), list(url.query.items())


def is_public(address: str) -> bool:
    """Whether an IP address is an ordinary one on the internet."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        if inner := ip.ipv4_mapped or ip.sixtofour:
            return is_public(str(inner))
        if any(ip in network for network in _HOLDS_IPV4):
            return is_public(str(IPv4Address(ip.packed[-4:])))
        return ip in _PUBLIC_IPV6 and ip.is_global and ip.teredo is None
    special = ip.is_multicast or ip in ip_network("192.0.0.0/24") or ip == _AZURE_HOST
    return ip.is_global and not special


def is_local_name(host: str) -> bool:
    """Whether the name alone shows a host to be inside a private network."""
    host = host.lower().rstrip(".")
    return "." not in host or host.endswith(_LOCAL_ENDINGS)


def is_listed_host(url: URL, hosts: Iterable[str]) -> bool:
    """Whether an entry such as `wiki`, `wiki:8080` or `*.corp.example` names the URL's host."""
    host = (url.raw_host or "").rstrip(".")
    for entry in hosts:
        listed = parse(entry.strip().removeprefix("*."))
        if listed is None or listed.explicit_port not in (None, url.port):
            continue
        name = (listed.raw_host or "").rstrip(".")
        if host.endswith(f".{name}") if entry.strip().startswith("*.") else host == name:
            return True
    return False


def may_connect(url: URL, address: str, allow_hosts: Iterable[str]) -> bool:
    """Whether a request for the URL may go to this IP address."""
    allow_hosts = list(allow_hosts)
    ip = ip_address(address.partition("%")[0])
    in_listed_network = any(network and ip in network for network in map(_network, allow_hosts))
    return is_public(address) or in_listed_network or is_listed_host(url, allow_hosts)


def _network(entry: str) -> IPv4Network | IPv6Network | None:
    """Return the network that an entry such as `10.0.0.0/8` or `::1` gives."""
    with suppress(ValueError):
        return ip_network(entry.strip(), strict=False)
    return None
