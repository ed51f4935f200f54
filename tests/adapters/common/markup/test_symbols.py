"""Symbols show as the model wrote them, and emphasis works in every script."""

import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from panelist.adapters.common.markup.parser import new_parser
from panelist.adapters.common.markup.standard import to_standard
from panelist.adapters.common.markup.urls import BARE_URL
from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import as_read_on_discord, shown

AS_WRITTEN = [
    "2*3*4",
    "5*3 = 15 and 2*4",
    "width*height*depth",
    "(a+b)*(c+d)*(e)",
    "x**2 + y**2",
    "x**n + y**n",
    "α*β*γ",
    "体积=长*宽*高",
    "가로*세로*높이",
    "单价*数量*（1-折扣）*2",
    "__init__.py",
    "Define __repr__ and __post_init__",
    "obj.__weird__ and pkg/__custom__/a",
    "self._cache and other_",
    r"C:\temp\*.txt",
    r"C:\Program Files\_old\.config",
    r"\\server\share\*",
    r"%APPDATA%\.cache and ..\_build",
    r"HKLM\Software\$x",
    r"\d+\.\d+ or example\.com",
    r"\(x_1\) and \[y\]",
    r"¯\_(ツ)_/¯",
    "src/*.py and lib/*.js",
    "**/node_modules/** and src/**/*.ts",
    "*.py, *.txt, a*",
    "/* comment */",
    "*/5 * * * *",
    "COUNT(*) and COUNT(*)",
    ".*foo.*",
    "f(*args, **kwargs)",
    "docs/_drafts_/a",
    "a || b || c",
    "~5 to ~10, ~/a",
    "&nbsp; and &lt;b&gt;",
    "List<String> costs $5 or $6",
]
LINE_STARTS = [">= 5 is fine", ">5% of users", ">>> print(1)", "ls \\\nmore"]
EMPHASIS = {
    "**「重要」**です": "<strong>「重要」</strong>です",
    "これは**重要。**次に": "これは<strong>重要。</strong>次に",
    "请看**“标题”**部分": "请看<strong>“标题”</strong>部分",
    "**결론(요약)**은": "<strong>결론(요약)</strong>은",
    "**A**と**B**": "<strong>A</strong>と<strong>B</strong>",
    "*叹气*你好，*そうですね*": "<em>叹气</em>你好，<em>そうですね</em>",
    "**Note:**text": "<strong>Note:</strong>text",
    "**10**km, un**believ**able": "<strong>10</strong>km, un<strong>believ</strong>able",
    "**and**/**or**": "<strong>and</strong>/<strong>or</strong>",
    "**/panel help** or **.env**": "<strong>/panel help</strong> or <strong>.env</strong>",
    r"**C:\temp\** and **2*3**": r"<strong>C:\temp\</strong> and <strong>2*3</strong>",
    "*Done.* _so_ __this__": "<em>Done.</em> <em>so</em> <strong>this</strong>",
    "Well...*sighs* *...fine*": "Well...<em>sighs</em> <em>...fine</em>",
    r"\*not\* snake\_case \$5": "*not* snake_case $5",
}


def ours(markdown):
    parser = new_parser()
    parser.add_render_rule("text_special", lambda self, tokens, i, *_: tokens[i].content)
    return body(parser.render(markdown))


def commonmark(markdown):
    return body(MarkdownIt("commonmark", {"html": False}).render(to_standard(markdown)))


def body(html):
    return unescape(html).replace("\u200b", "").removeprefix("<p>").removesuffix("</p>\n")


def check_as_written(text):
    assert ours(text) == commonmark(text) == text
    in_mrkdwn = shown(slack, text)
    assert re.sub("[`\u200b]", "", unescape(in_mrkdwn)) == text
    outside_code = re.sub("`.*?`", "x", in_mrkdwn)
    assert not re.search(
        r"(?<![^\W_])([*_~])\S(.*\S)?\1(?![^\W_])|^&gt;", outside_code, re.MULTILINE
    )
    on_discord = shown(discord, text)
    assert as_read_on_discord(on_discord) == text
    unescaped = re.sub(r"\\[^0-9A-Za-z\s]", "x", on_discord)
    assert not re.search(r"\*\S|\S\*|_\b|__|~~|\|\||^>+ ", unescaped, re.ASCII)


@pytest.mark.parametrize("text", AS_WRITTEN + LINE_STARTS)
def test_symbols_stay(text):
    check_as_written(text)


@settings(max_examples=60)
@given(st.permutations(AS_WRITTEN), st.integers(2, 5), st.sampled_from([" and ", "\n"]))
def test_symbols_stay_in_any_company(texts, count, between):
    # A star that opens a word and one that closes another are emphasis, whatever else they are.
    openers = ("f(*args, **kwargs)",)
    check_as_written(between.join(text for text in texts[:count] if text not in openers))


@pytest.mark.parametrize(("text", "html"), EMPHASIS.items())
def test_emphasis(text, html):
    assert ours(text) == commonmark(text) == html


@pytest.mark.parametrize("text", [*AS_WRITTEN, *LINE_STARTS, *EMPHASIS])
def test_the_standard_form_of_a_stream_only_grows(text):
    reply = f"{text} then\n{text} `{text}`\n```\n{text}\n```"
    assert f"\n```\n{text}\n```" in to_standard(reply)
    for space in re.finditer(r"\s", reply):
        assert to_standard(reply).startswith(to_standard(reply[: space.end()]))


def test_mrkdwn_makes_code_only_of_words_whose_symbols_it_would_swallow():
    text = "max_turns is 2*3*4 or ~5, in __init__.py and *.md, so **stop**"
    assert shown(slack, text) == "max_turns is 2*3*4 or ~5, in `__init__.py` and `*.md,` so *stop*"


def test_list_markers_that_carry_meaning_stay():
    assert shown(discord, "+ added\n+ more") == "+ added\n+ more"
    assert shown(slack, "3. a\n2. b\n1. c") == "3. a\n2. b\n1. c"
    assert shown(discord, "2024. a\n1999. b") == "2024. a\n1999\\. b"
    assert shown(discord, "1) a\n2) b") == "1) a\n2) b"


def test_code_and_spoilers_are_not_escaped_on_discord():
    text = "`a*b_` ||secret|| https://example.com/_a_/b\n\n```\nC:\\*.txt\n```"
    assert shown(discord, text) == text


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("https://example.com/Mercury_(planet).", "https://example.com/Mercury_(planet)"),
        ("(see https://example.com/x)", "https://example.com/x"),
        ("https://example.com/xを見て", "https://example.com/x"),
        ("见https://example.com/x。然后", "https://example.com/x"),
        ("https://example.com/wiki/東京を見て", "https://example.com/wiki/東京"),
        ("**https://example.com/ü?a=1#b**", "https://example.com/ü?a=1#b"),
    ],
)
def test_where_an_address_ends(text, url):
    assert BARE_URL.search(text)[0] == url


@pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])
def test_an_address_that_text_touches_becomes_a_link(platform):
    assert shown(platform, "見てhttps://example.com/a。次") == "見て<https://example.com/a>。次"


def test_bold_and_italic_text_that_touch_are_kept_apart_on_discord():
    assert shown(discord, "_a_**b**") == "*a*\u200b**b**"
