"""Turns bytes into text, for attachments and config files alike."""


def decode_text(data: bytes) -> str:
    """Decode `data` in the encoding that chardet detects, without its byte-order mark.

    This never raises. Bytes that do not decode become U+FFFD, and binary data comes out with
    control characters, so a caller that refuses such input looks for those.
    """
    return data.decode(encoding_of(data), "replace")


def encoding_of(data: bytes) -> str:
    """Return the name of the codec that chardet detects."""
    import chardet

    detected = chardet.detect(
        data,
        # With the DOS and Mac code pages as candidates, short Western text is often misread.
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        # The first accented letter may be on the last line.
        max_bytes=max(len(data), 1),
        prefer_superset=True,
        compat_names=False,
    )
    # chardet names no encoding for text with many control characters, such as a coloured log.
    return detected["encoding"] or "utf-8"
