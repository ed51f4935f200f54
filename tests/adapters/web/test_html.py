"""No text can put its own tag, attribute or kind of link into the page."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from panelist.adapters.web.html import plain_to_html, to_html

TAGS = "p br hr a span em strong s code pre blockquote ul ol li h1 h2 h3 h4 h5 h6"
TABLE_TAGS = "table thead tbody tr th td"
PIECES = [
    *("<script>x</script>", "<img src=x onerror=x>", "<", ">", '"', "'", "&#34;", "&lt;b&gt;"),
    *("![", "[", "](", ")", "javascript:x", "data:text/html,x", "//example.com", "@analyst"),
    *("https://example.com/", ' "title', "```", "`", "\n", " ", "*", "|", "\n|:-|-:|\n", "1. "),
]


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in f"{TAGS} {TABLE_TAGS}".split()
        for name, value in attributes:
            assert name in ("href", "target", "rel", "class", "start")
            assert name != "href" or value == "" or value.startswith(("https://", "mailto:"))


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("<*@analyst>")
@pytest.mark.slow
def test_any_text_gives_only_known_tags_and_links_to_the_web_or_mail(markdown):
    Checker().feed(to_html(markdown, ["analyst"]))


def test_an_image_becomes_a_link_to_it():
    assert to_html("![chart](https://example.com/a.png)") == (
        '<p><a href="https://example.com/a.png" target="_blank" rel="noopener noreferrer">'
        "chart</a></p>\n"
    )


def test_agents_are_highlighted_outside_code():
    assert to_html("@Analyst, `@analyst`, @nobody", ["analyst"]) == (
        '<p><span class="mention">@Analyst</span>, <code>@analyst</code>, @nobody</p>\n'
    )


@given(st.lists(st.sampled_from([*PIECES, "__init__", "\\*"]), max_size=14).map("".join))
def test_a_persons_text_shows_as_typed(typed):
    html = plain_to_html(typed, ["analyst"])
    Checker().feed(html)
    assert unescape(re.sub("<[^>]*>", "", html)) == typed


@pytest.mark.parametrize("render", [to_html, plain_to_html])
@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("https://example.com/Mercury_(planet)", "https://example.com/Mercury_(planet)"),
        ("(see https://example.com/a)", "https://example.com/a"),
        ("https://example.com/aを見てください。", "https://example.com/a"),
    ],
)
def test_a_bare_link_ends_where_its_address_does(render, text, address):
    assert re.findall('href="([^"]*)"', render(text)) == [address]
