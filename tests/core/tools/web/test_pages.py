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


@pytest.mark.parametrize("tag", ["li", "p", "font"])
def test_tags_that_are_never_closed_lose_no_word(tag):
    words = [f"word{number}" for number in range(1500)]
    _, text = page_text("".join(f"<{tag}>{word} " for word in words).encode(), None)
    assert [word for word in text.split() if word != "-"] == words


def test_a_table_without_closing_tags_keeps_its_cells():
    _, text = page_text(b"<table><tr><th>a<th>b<tr><td>1<td>2</table>", None)
    assert text == "| a | b |\n| --- | --- |\n| 1 | 2 |"
