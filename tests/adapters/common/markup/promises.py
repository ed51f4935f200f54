"""What must hold for any reply. The property tests and the fuzzer both call these."""

import itertools
import re

from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack

PEOPLE = {"Ann": "1001", "Ann Lee": "1002", "田中": "1003"}
WIDEST_NAME = "&" * 80

_PINGS = {
    slack: re.compile(r"<!|<@(?!100[123]>)|@(?:everyone|here|channel)"),
    discord: re.compile(r"<@(?!100[123]>)[!&]?\d+>|@(?:everyone|here)"),
}


def numbered(text):
    """Each W becomes a word of its own, so that a test can tell which was lost or repeated."""
    numbers = itertools.count()
    return re.sub("W", lambda _: f"Ж{next(numbers)}Я", text)


def words(text):
    """The numbered words, joined again where a cut fell inside one."""
    joined = re.sub(r"```[a-z]*|[\s*_~`>\\\u200b]", "", text)
    return set(re.findall(r"(?:Ж|%D0%96)(\d+)(?:Я|%D0%AF)", joined))


def check_words(markdown, parts):
    if parts[0].file:
        assert [part.file for part in parts] == [markdown]
    else:
        assert words("".join(part.text for part in parts)) >= words(markdown)


def check_parts(platform, markdown):
    """Each part fits with a name, has text and closes its fences. Even joined, none pings."""
    parts = platform.render(markdown, PEOPLE)
    assert parts
    for part in parts:
        signed = platform.signed(WIDEST_NAME, part.text)
        assert len(signed.encode()) <= 4000 if platform is slack else len(signed) <= 2000
        assert part.text.strip()
        fences = [line for line in part.text.split("\n") if "```" in line]
        assert len(fences) % 2 == 0
        assert all(re.fullmatch(r"```[\w+#.-]*", line) for line in fences[::2])
        assert all(line == "```" for line in fences[1::2])
    assert not _PINGS[platform].search("".join(part.text for part in parts))
    return parts


def check_preview(markdown):
    shown = discord.preview(markdown, PEOPLE, WIDEST_NAME)
    assert len(shown) <= 2000
    assert shown.count("```") % 2 == 0
    assert not _PINGS[discord].search(shown)


def shown(platform, markdown, people=PEOPLE, name=""):
    [part] = platform.render(markdown, people, name)
    return part.text


def as_read_on_discord(text):
    """Return text without styles as Discord shows it: a backslash hides before a symbol."""
    return re.sub(r"\\([^0-9A-Za-z\s])", r"\1", text).replace("\u200b", "")
