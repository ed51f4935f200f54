"""`panelist usage`: what the models were used for and what they cost, as a table, JSON or CSV."""

import argparse
import csv
import json
import sys
from collections.abc import Sequence
from datetime import date
from typing import Any

from panelist.bot.cli.data import existing_store
from panelist.bot.cli.exit_status import SUCCESS
from panelist.bot.config.settings import Settings
from panelist.bot.gateway.logs import one_line
from panelist.core.chat.messages import Room
from panelist.core.runtime.budgets import date_of, dollars, first_day_of_month, today
from panelist.core.store import Store
from panelist.core.store.usage import Dimension, UsageRow
from panelist.core.support.errors import ConfigError

Record = dict[str, Any]

_EPOCH = date(1970, 1, 1)
_DIMENSIONS: tuple[Dimension, ...] = ("day", "agent", "model", "channel", "person")
_COUNTS = ("calls", "prompt_tokens", "reply_tokens", "unpriced_tokens")
_NAMED = ("channel", "person")
_FORMULA_STARTS = ("=", "+", "-", "@")


async def usage(args: argparse.Namespace, settings: Settings) -> int:
    first, last = _days(args)
    by: list[Dimension] = list(dict.fromkeys(args.by or ()))
    async with existing_store(settings) as store:
        report = _Report(store, first, last)
        [total] = await report.grouped_by([])
        if args.format == "table":
            print(f"{_date(first)} to {_date(last)}, in UTC: {_summary(total)}")
            groupings = [by] if by else [[dimension] for dimension in _DIMENSIONS]
            for grouping in groupings if total["calls"] else ():
                _print_table(grouping, await report.grouped_by(grouping))
            return SUCCESS
        grouping = by or list(_DIMENSIONS)
        rows = await report.grouped_by(grouping)
    if args.format == "json":
        period = {"since": _date(first), "until": _date(last)}
        print(json.dumps({**period, "total": total, "rows": rows}))
    else:
        _print_csv(grouping, rows)
    return SUCCESS


class _Report:
    def __init__(self, store: Store, first_day: int, last_day: int) -> None:
        self._store = store
        self._days = first_day, last_day
        self._names: dict[tuple[str, str], str] = {}

    async def grouped_by(self, by: Sequence[Dimension]) -> list[Record]:
        return [
            await self._record(by, row) for row in await self._store.usage.totals(by, *self._days)
        ]

    async def _record(self, by: Sequence[Dimension], row: UsageRow) -> Record:
        record: Record = {}
        for dimension, value in zip(by, row.key, strict=True):
            record[dimension] = _date(int(value)) if dimension == "day" else value
            if dimension in _NAMED:
                key = dimension, str(value)
                if key not in self._names:
                    self._names[key] = await self._name_of(*key)
                record[f"{dimension}_name"] = self._names[key]
        counts = {name: getattr(row, name) for name in _COUNTS}
        return record | counts | {"dollars": row.micros / 1e6}

    async def _name_of(self, dimension: str, key: str) -> str:
        if not key:
            return ""
        if dimension == "person":
            return await self._store.people.name_of(key.partition(":")[2])
        state = await self._store.rooms.get(Room.parse(key))
        return str(state.settings.get("channel_name", ""))


def _days(args: argparse.Namespace) -> tuple[int, int]:
    """Return the first and the last day of the report, as days since 1970."""
    if args.period and (args.since or args.until):
        raise ConfigError(f"give either {args.period}, or --since and --until")
    last = (args.until - _EPOCH).days if args.until else today()
    if args.since:
        first = (args.since - _EPOCH).days
    elif args.until:
        first = (args.until.replace(day=1) - _EPOCH).days
    else:
        first = today() if args.period == "today" else first_day_of_month()
    if first > last:
        raise ConfigError(f"--since is after {_date(last)}; give an earlier day")
    return first, last


def _date(day: int) -> str:
    return date_of(day).isoformat()


def _summary(total: Record) -> str:
    if not total["calls"]:
        return "no model calls."
    tokens = total["prompt_tokens"] + total["reply_tokens"]
    calls = "1 call" if total["calls"] == 1 else f"{total['calls']:,} calls"
    summary = f"{dollars(total['dollars'])} for {calls} and {tokens:,} tokens."
    if total["unpriced_tokens"]:
        summary += f" {total['unpriced_tokens']:,} of the tokens have no known price."
    return summary


def _print_table(by: Sequence[Dimension], records: list[Record]) -> None:
    if "day" not in by:
        records.sort(key=lambda record: (-record["dollars"], -record["prompt_tokens"]))
    lines = [[*by, "calls", "prompt tokens", "reply tokens", "unpriced tokens", "cost"]]
    for record in records:
        labels = [one_line(_label(record, dimension)) for dimension in by]
        counts = [f"{record[name]:,}" for name in _COUNTS]
        lines.append([*labels, *counts, dollars(record["dollars"])])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        cells = [
            cell.ljust(width) if column < len(by) else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ]
        print("  ".join(cells))


def _label(record: Record, dimension: Dimension) -> str:
    value = str(record[dimension])
    if dimension not in _NAMED:
        return value
    if not value:
        return "(erased)"
    if dimension == "channel":
        room = Room.parse(value)
        value = f"{room.platform}:{room.channel}"
    name = record[f"{dimension}_name"]
    return f"{name} ({value})" if name else value


def _print_csv(by: Sequence[Dimension], records: list[Record]) -> None:
    columns: list[str] = []
    for dimension in by:
        columns += [dimension, f"{dimension}_name"] if dimension in _NAMED else [dimension]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*columns, *_COUNTS, "dollars"])
    for record in records:
        labels = [_as_spreadsheet_text(record[column]) for column in columns]
        writer.writerow([*labels, *(record[name] for name in _COUNTS), f"{record['dollars']:.6f}"])


def _as_spreadsheet_text(text: str) -> str:
    """People choose their own names, and a spreadsheet would run one that looks like a formula."""
    escaped = one_line(text)
    return f"'{escaped}" if escaped.lstrip().startswith(_FORMULA_STARTS) else escaped
