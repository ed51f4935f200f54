"""Fuzz the table reader: `python -m tests.fuzz.tables -max_total_time=120`. Needs atheris."""

import sys

import atheris

with atheris.instrument_imports(include=["panelist"]):
    from panelist.core.files.errors import Unreadable
    from panelist.core.files.queries import QueryError, TableFile, run_query
    from panelist.core.files.tables import header_line
    from panelist.core.files.text import normalise

PIECES = [
    *(
        ",",
        ";",
        "\t",
        "\n",
        "\n\n",
        '"',
        "sep=",
        "```",
        "---",
        "Total",
        "合計",
        "n/a",
        "€",
        "(",
        ")",
    ),
    *("1", "2", "3", "1.234", "2,5", "1e99", "007", "٣", "²", "2026", "31.01.2026", "1/2/26"),
    *(" 9:30 pm", "Jan ", "name", "Source: x", "day", "9" * 20),
]


def one_input(data):
    pieces = (chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    text = normalise("".join(pieces))
    header_line(text)
    try:
        result = run_query([TableFile("t", text, "csv")], "SELECT * FROM t")
    except (QueryError, Unreadable):
        return
    assert len(result.rows) <= text.count("\n") + 1
    assert len({name.lower() for name in result.columns}) == len(result.columns)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
