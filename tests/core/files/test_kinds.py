import pytest

from panelist.core.files.kinds import kind_of


@pytest.mark.parametrize(
    ("name", "media_type", "kind"),
    [
        ("photo", "image/jpeg", "image"),
        ("Shot.PNG", "", "image"),
        ("notes", "text/plain; charset=utf-8", "document"),
        ("report.pdf", "application/octet-stream", "document"),
        ("sales.csv", "application/vnd.ms-excel", "document"),
        ("index.ts", "video/mp2t", "document"),
        ("logo.svg", "image/svg+xml", "document"),
        ("Dockerfile", "", "document"),
        ("photo.heic", "image/heic", "image"),
        ("archive.zip", "application/zip", None),
        ("sales.xlsx", "application/octet-stream", "document"),
        ("Minutes.DOCX", "", "document"),
        ("voice-message.ogg", "audio/ogg", "audio"),
        ("clip.mp4", "video/mp4", None),
        ("", "", None),
    ],
)
def test_kind(name, media_type, kind):
    assert kind_of(name, media_type) == kind
