import pytest

from panelist.core.files.documents import read_document
from panelist.core.files.errors import Unreadable
from tests.core.files.samples import pdf


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"<html>Please sign in</html>", "not a PDF"),
        ("a.pdf", pdf("secret", password="open sesame"), "password"),
        ("a.pdf", pdf(""), "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_pdf_names_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(name, "", data)


def test_a_pdf_is_known_by_its_content_and_may_forbid_editing():
    assert (
        read_document("a.txt", "", pdf("Revenue", "Costs", password="")).text == "Revenue\n\nCosts"
    )


@pytest.mark.slow
def test_a_long_pdf_says_where_reading_stopped():
    document = read_document("a.pdf", "", pdf(*(f"page {n + 1}" for n in range(302))))
    assert document.text.endswith("page 300")
    assert document.left_out == "Only the first 300 of 302 pages were read."
