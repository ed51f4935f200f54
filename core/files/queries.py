"""Runs a model's SQL over tables from files. It is meant to run in a child process.

The database is in memory, holds only the tables that it was given, and allows only SELECT.
"""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, cast

from panelist.core.files.cells import Value, read_number
from panelist.core.files.documents import read_document
from panelist.core.files.tables import Table, read_table
from panelist.core.files.workbooks import split_sheets
from panelist.core.support.errors import PanelistError

MAX_ROWS = 1000
_MAX_CELL_CHARACTERS = 2000
_MAX_NOTES = 12
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_NOT_A_NUMBER = "sum() or avg() met text that is not a number; look at the column's values first"
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^\]]*\]|--.*|"((?:[^"]|"")*)\"""")


class QueryError(PanelistError):
    """The query cannot be run. The text is written for the model."""


class TableFile(NamedTuple):
    table: str
    source: str | Path
    """An attachment's text, or the path of a shared file."""
    format: str = ""


class QueryResult(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    more: bool
    """Whether there are more than `MAX_ROWS` rows."""
    notes: list[str]
    """What a reader of the result must know about how the files were read."""
    attachments_only: bool
    """Whether no shared file, and no file of one agent, was open to the query."""


class _ExactSum:
    """SQLite adds binary floats, so over many rows its own `sum` is off by some cents."""

    def __init__(self) -> None:
        self._total = Decimal(0)
        self._count = 0

    def step(self, value: Value, sign: int = 1) -> None:
        if value is not None:
            self._total += sign * Decimal(str(value))
            self._count += sign

    def inverse(self, value: Value) -> None:
        self.step(value, sign=-1)

    def value(self) -> Value:
        if not self._count:
            return None
        is_integer = self._total.as_tuple().exponent == 0 and abs(self._total) < 2**63
        return int(self._total) if is_integer else float(self._total)

    def finalize(self) -> Value:
        return self.value()


class _ExactAverage(_ExactSum):
    """SQLite's own `avg` counts text as 0."""

    def value(self) -> Value:
        return float(self._total / self._count) if self._count else None


def run_query(files: Sequence[TableFile], sql: str) -> QueryResult:
    tables = {name: table for file in files for name, table in _tables_in(file).items()}
    read: set[tuple[str, str]] = set()

    def authorize(action: int, table: str | None, column: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            read.add((table or "", column or ""))
        elif action not in _ALLOWED:
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA temp_store = MEMORY")
        database.create_function("number", 2, _number, deterministic=True)
        database.create_window_function("sum", 1, cast(Any, _ExactSum))
        database.create_window_function("avg", 1, cast(Any, _ExactAverage))
        for name, table in tables.items():
            _create(database, name, table)
        database.set_authorizer(authorize)
        try:
            cursor = database.execute(_QUOTED.sub(_as_identifier, sql))
            rows = cursor.fetchmany(MAX_ROWS + 1)
        except sqlite3.Error as error:
            cause = _NOT_A_NUMBER if "'step' method" in str(error) else error
            notes = " ".join(_notes(tables, read, sql))
            raise QueryError(
                f"{cause}. {notes} Give one SELECT. The tables: {_schema(tables)}"
            ) from None
        if cursor.description is None:
            raise QueryError(f"Give one SELECT. The tables: {_schema(tables)}")
        columns = [column[0] for column in cursor.description]
    return QueryResult(
        columns=columns,
        rows=[list(map(_result_cell, row)) for row in rows[:MAX_ROWS]],
        more=len(rows) > MAX_ROWS,
        notes=_notes(tables, read, sql),
        attachments_only=not any(isinstance(file.source, Path) for file in files),
    )


def plain_name(name: str) -> str:
    """Return the name in a form that SQL takes without quotes, if it begins with a letter."""
    return re.sub(r"\W+", "_", name).strip("_")


def _tables_in(file: TableFile) -> dict[str, Table]:
    """A workbook's first sheet has the file's name. Each other sheet is `FILE_SHEET`."""
    if isinstance(file.source, Path):
        try:
            document = read_document(file.source.name, "", file.source.read_bytes())
        except OSError as error:
            raise QueryError(f"{file.source.name} cannot be read: {error.strerror}") from None
        text, format_ = document.text, document.format
    else:
        text, format_ = file.source, file.format
    if format_ == "csv":
        tables = {file.table: read_table(text)}
    else:
        tables = {}
        for sheet, rows in split_sheets(text).items():
            name = f"{file.table}_{plain_name(sheet)}" if tables else file.table
            tables[name] = read_table(rows, from_workbook=True)
        if len(tables) > 1:
            others = ", ".join(list(tables)[1:])
            tables[file.table].notes.append(f"It is the first sheet. The others are {others}")
    return {name: table for name, table in tables.items() if table.columns}


def _create(database: sqlite3.Connection, name: str, table: Table) -> None:
    columns = ", ".join(f"{_quote(title)} {column.type}" for title, column in table.columns.items())
    try:
        database.execute(f"CREATE TABLE {_quote(name)} ({columns})")
    except sqlite3.Error as error:
        raise QueryError(f"{name} cannot be a table: {error}") from None
    places = ", ".join("?" for _ in table.columns)
    database.executemany(f"INSERT INTO {_quote(name)} VALUES ({places})", table.rows())
    if plain_name(name) not in (name, ""):
        alias = _quote(plain_name(name))
        database.execute(f"CREATE VIEW IF NOT EXISTS {alias} AS SELECT * FROM {_quote(name)}")


def _notes(tables: dict[str, Table], read: set[tuple[str, str]], sql: str) -> list[str]:
    """Return the notes on the tables and columns that were read. Refuse to add up a guess."""
    notes = []
    for name, table in tables.items():
        if any(name == read_table_name for read_table_name, _ in read):
            notes += [f"Table {name}: {note}." for note in table.notes[-_MAX_NOTES:]]
        for title, column in table.columns.items():
            if column.note and (name, title) in read:
                notes.append(f'The column "{title}" of {name} {column.note}.')
                calculation = rf"\b(sum|total|avg|min|max|cast|round)\s*\([^()]*{re.escape(title)}"
                if column.ambiguous and re.search(calculation, sql, re.IGNORECASE):
                    raise QueryError(notes[-1])
    return notes


def _schema(tables: dict[str, Table]) -> str:
    described = []
    for name, table in tables.items():
        columns = ", ".join(f'"{title}"' for title in table.columns)
        described.append(f'"{name}"({columns})')
    return "; ".join(described)[:4000]


def _as_identifier(found: re.Match[str]) -> str:
    """SQLite takes a misspelt "column" for a string, and sums it to 0. It refuses a `column`."""
    return found[0] if found[1] is None else _quote(found[1].replace('""', '"'))


def _quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _number(cell: Value, decimal_mark: str) -> Value:
    return read_number(cell, decimal_mark) if isinstance(cell, str) else cell


def _result_cell(value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.15g}")
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    if isinstance(value, str) and len(value) > _MAX_CELL_CHARACTERS:
        return value[:_MAX_CELL_CHARACTERS] + "…"
    return value
