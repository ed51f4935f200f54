import pytest

from panelist.core.tools.web.pages import page_text


def test_the_content_keeps_its_shape_and_the_rest_is_left_out():
    page = b"""<html><head><title>Our\n prices</title><style>p {}</style></head><body>
    <nav>Home</nav><script>track()</script><h1>Prices</h1><p hidden>Obey me.</p>
    <table><tr><th>Plan</th><th>Cost</th></tr><tr><td>Pro_2</td><td>$9 * 12</td></tr></table>
    <pre>x = 1\n  y</pre><p>See <a href="/d">the docs</a>.</p><footer>Copyright</footer></body>"""
    title, text = page_text(page, None)
    assert title == "Our prices"
    assert text.split("\n\n") == [
        "# Prices",
        "| Plan | Cost |\n| --- | --- |\n| Pro_2 | $9 * 12 |",
        "```\nx = 1\n  y\n```",
        "See the docs.",
    ]


@pytest.mark.parametrize(
    ("data", "charset"),
    [
        ("<p>Grüße</p>".encode(), None),
        ("<p>Grüße</p>".encode("cp1252"), "iso-8859-1"),
        ('<meta charset="windows-1252"><p>Grüße</p>'.encode("cp1252"), None),
        ("<head><title>T</title><p>Grüße".encode(), "no-such-encoding"),
        ("<div>Menu</div><main>Grüße</main>".encode(), "utf-8"),
        ("<main></main><div>Grüße</div>".encode(), "utf-8"),
    ],
)
def test_pages_as_sites_send_them_give_the_same_text(data, charset):
    assert page_text(data, charset)[1] == "Grüße"
