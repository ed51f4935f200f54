"""Turns bytes into text, for attachments and config files alike.

This is the only module that uses a private name of chardet.
"""

# With these as candidates, short text in a common encoding is often misread.
_RARE_ENCODINGS = frozenset(
    (
        *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 16)),
        *("euc_kr", "johab", "shift_jis_2004", "tis-620"),
    )
)
# As browsers do, these are read as their supersets, which add curly quotes and the euro sign.
_SUPERSETS = {"iso8859-1": "cp1252", "iso8859-9": "cp1254"}


def decode_text(data: bytes) -> str:
    """Decode `data` in the encoding that chardet detects, without its byte-order mark.

    This never raises. Bytes that do not decode become U+FFFD, and binary data comes out with
    control characters, so a caller that refuses such input looks for those.
    """
    return data.decode(encoding_of(data), "replace")


def encoding_of(data: bytes) -> str:
    """Return the name of the codec that chardet detects."""
    from chardet import EncodingEra

    # `chardet.detect` runs this, and then always guesses the language too. That loads 26 MB of
    # models, which stay in memory, even for ASCII or UTF-8.
    from chardet.pipeline.orchestrator import _run_pipeline_core

    best, *_ = _run_pipeline_core(
        data,
        # The DOS and Mac code pages are left out too.
        EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        # The first accented letter may be on the last line.
        max_bytes=max(len(data), 1),
        exclude_encodings=_RARE_ENCODINGS,
    )
    # chardet names no encoding for text with many control characters, such as a coloured log.
    encoding = best.encoding or "utf-8"
    return _SUPERSETS.get(encoding, encoding)
