from pathlib import Path

import pytest

from panelist.bot.config.text_file import read_text

TEXTS = [
    "",
    "PANELIST_PORT=1\n",
    "KEY=a+AGE-b+ZeVnLIqe-\nOTHER=~{<:Ky~}\n",  # This looks like UTF-7 and HZ.
    'prompt = "£5"\n',
    'prompt = "é"\n',
    'prompt = "Ты аналитик 😀 分析"\n',
]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_every_unicode_form_is_read_exactly(encoding):
    file = Path("settings")
    for text in TEXTS:
        file.write_bytes(text.encode(encoding))
        assert read_text(file) == text


def test_a_replacement_character_that_the_owner_pasted_is_kept():
    Path("settings").write_text("# caf\ufffd\n", encoding="utf-8")
    assert read_text(Path("settings")) == "# caf\ufffd\n"
