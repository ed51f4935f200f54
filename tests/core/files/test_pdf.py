import pytest

from panelist.core.files.documents import Unreadable, read_document
from tests.core.files.samples import pdf

pytestmark = pytest.mark.slow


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
    assert read_document("a.txt", "", pdf("Revenue", "Costs", password="")) == "Revenue\n\nCosts"


def test_the_pdf_reader_gets_a_copy_of_the_environment(unusable_live_environment):
    assert read_document("a.pdf", "", pdf("Revenue")) == "Revenue"


def test_a_long_pdf_says_where_reading_stopped():
    text = read_document("a.pdf", "", pdf(*(f"page {n + 1}" for n in range(302))))
    assert text.endswith("page 300\n\n[Only the first 300 of 302 pages were read.]")


def test_a_small_pdf_with_endless_work_is_given_up(monkeypatch):
    monkeypatch.setattr("panelist.core.files.pdf._MAX_SECONDS", 1)
    with pytest.raises(Unreadable, match="too long"):
        read_document("a.pdf", "", pdf("x", repeat=1_000_000))
