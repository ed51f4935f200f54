"""The rules on addresses, as pure functions. Nothing here makes a connection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from panelist.core.team.web import addresses_in
from panelist.core.tools.web.addresses import (
    addresses_at,
    is_local_name,
    is_public,
    may_connect,
    parse,
    written_address,
)

PAGE = "https://example.com/a"


def opened(wanted, typed):
    url = written_address(wanted, addresses_in(typed))
    return url and str(url)


@pytest.mark.parametrize(
    "typed",
    [
        PAGE,
        f"see {PAGE}.",
        f"({PAGE}), then",
        f"<{PAGE}>",
        f"[the page]({PAGE})!",
        f"[{PAGE}]({PAGE})",
        f"**{PAGE}**?",
        f"`{PAGE}`",
        f"“{PAGE}”",
        f"'{PAGE}'",
        f"{PAGE}#part",
        f"请看{PAGE}。",
        f"{PAGE}を見て",
        "example.com/a, please",
        "HTTPS://EXAMPLE.COM/a",
    ],
)
def test_an_address_is_found_however_a_person_sets_it_off(typed):
    assert opened(PAGE, typed) == PAGE


@pytest.mark.parametrize(
    ("wanted", "typed"),
    [
        ("https://example.org/wiki/Tea_(meal)", "https://example.org/wiki/Tea_(meal)"),
        ("https://example.org/wiki/K%C3%B6ln", "https://example.org/wiki/Köln"),
        ("https://example.com/a/", PAGE),
        ("http://example.com/a#secret", PAGE),
        ("example.com/a", PAGE),
        ("https://example.com/?q=a%20b", "https://example.com/?q=a+b"),
    ],
)
def test_another_spelling_opens_the_address_as_it_was_written(wanted, typed):
    assert opened(wanted, typed) == str(URL(typed))


@pytest.mark.parametrize(
    "wanted",
    [
        f"{PAGE}?secret=1",
        f"{PAGE}/secret",
        "https://example.com/",
        "https://secret.example.com/a",
        "https://example.co/a",
        "https://example.com.example.org/a",
        "https://secret@example.com/a",
        "https://example.com@example.org/a",
        "https://example.com:8443/a",
        "ftp://example.com/a",
        "file:///a",
        "https://",
        "https://[",
    ],
)
def test_no_other_address_is_opened(wanted):
    assert opened(wanted, f"read {PAGE}.") is None


def test_a_mail_address_is_no_web_address():
    assert addresses_in("write to first.last@example.com about v1.2") == []


@pytest.mark.slow
@given(st.text(), st.integers(0, len(PAGE)))
def test_nothing_that_the_model_adds_is_ever_sent(added, place):
    assert opened(PAGE[:place] + added + PAGE[place:], PAGE) in (PAGE, None)


@pytest.mark.slow
@given(st.text())
def test_any_text_can_be_read_without_an_error(text):
    for found in [text, *addresses_in(text)]:
        url = parse(found)
        assert url is None or url.scheme in ("http", "https")


def test_a_triggers_hosts_pick_their_own_addresses_from_an_event():
    event = "https://ci.example.com/run/1 https://example.org/x https://ci.example.com.example.org"
    assert addresses_at(["ci.example.com"], event) == ["https://ci.example.com/run/1"]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
        *("169.254.1.1", "192.0.0.192", "168.63.129.16", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1", "64:ff9b:1::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1"),
    ],
)
def test_a_private_address_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:4700::1", "64:ff9b::93.184.215.14"])
def test_an_ordinary_address_is_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("url", "entry", "allowed"),
    [
        ("http://wiki.internal/", "wiki.internal", True),
        ("http://WIKI.internal./", "https://Wiki.Internal/", True),
        ("http://wiki.internal:8080/", "wiki.internal:8080", True),
        ("http://wiki.internal:9090/", "wiki.internal:8080", False),
        ("http://a.wiki.internal/", "wiki.internal", False),
        ("http://a.wiki.internal/", "*.wiki.internal", True),
        ("http://notwiki.internal/", "*.wiki.internal", False),
        ("http://wiki.internal/", "10.0.0.0/8", True),
        ("http://wiki.internal/", "10.1.2.3", True),
        ("http://wiki.internal/", "192.168.0.0/16", False),
        ("http://wiki.internal/", "", False),
    ],
)
def test_a_private_host_needs_an_entry(url, entry, allowed):
    assert may_connect(URL(url), "10.1.2.3", [entry]) == allowed


def test_some_names_are_local_by_themselves():
    names = ["wiki", "wiki.internal.", "printer.LOCAL", "example.com"]
    assert [is_local_name(name) for name in names] == [True, True, True, False]
