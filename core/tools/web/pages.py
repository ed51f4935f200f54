"""Turns an HTML page into Markdown. It runs in a child process, as a page may be heavy.

It leaves out only what the page itself marks as not being its content, and guesses nothing.
"""

import re

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_NOT_CONTENT = "title, script, style, template, svg, nav, [role=navigation], [hidden]"
_PAGE_FOOTER = "body > footer, [role=contentinfo]"


def page_text(data: bytes, charset: str | None) -> tuple[str, str]:
    """Return the page's title and its text. `charset` is the one that the server named."""
    # Python's own parser does not close a <li> or a <td> that the page leaves open.
    page = BeautifulSoup(data, "lxml", from_encoding=charset)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for element in page.select(f"{_NOT_CONTENT}, {_PAGE_FOOTER}"):
        element.extract()
    main = page.select_one("main, [role=main]")
    converter = MarkdownConverter(
        heading_style="atx",
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    content = main if main and main.get_text(strip=True) else page
    try:
        text = converter.convert_soup(content)
    except RecursionError:  # hundreds of tags were never closed
        text = content.get_text("\n")
    return title, re.sub(r"\n\s*\n", "\n\n", text).strip()
