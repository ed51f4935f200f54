import csv
import io
import json
import re

import pytest

from panelist.core.chat.messages import Message, Person, Room
from panelist.core.store import Store
from panelist.core.store.tasks import Task
from panelist.core.store.usage import UsageEntry
from panelist.core.support.clock import DAY, now

SALES = Room("slack", "T1", "C1")
FORMULA = '=HYPERLINK("x")\x1b[2J'


@pytest.fixture
async def spent(clock):
    """One call on the last day of February, one on 1 March, and two today, 10 March."""
    clock.set("2030-03-10T12:00Z")
    store = await Store.open("panelist.db")
    for days_ago, person, agent, micros in [
        (10, "U1", "analyst", 9_000_000),
        (9, "U1", "analyst", 1_250_000),
        (0, "U2", "analyst", 420),
        (0, "U2", "critic", 0),
    ]:
        entry = UsageEntry(
            day=now() // DAY - days_ago,
            channel=SALES.key,
            person=f"slack:{person}",
            agent=agent,
            model="priced" if micros else "free",
            prompt_tokens=1000,
            reply_tokens=50,
            unpriced_tokens=0 if micros else 1050,
            micros=micros,
        )
        await store.usage.add(entry)
    await store.rooms.configure(SALES, {"channel_name": "sales"})
    await store.history.add(Message(SALES, "m", Person("U2", FORMULA), "hi"), "person", 1)
    await store.tasks.add(Task("t", SALES, SALES, "m", "U2"))
    await store.close()


async def test_the_table_gives_this_month_in_five_ways(panelist, spent):
    status, out, _ = await panelist("usage")
    summary, *tables = out.split("\n\n")
    assert status == 0
    assert summary.startswith(
        "2030-03-01 to 2030-03-10, in UTC: $1.25 for 3 calls and 3,150 tokens"
    )
    assert "1,050 of the tokens have no known price" in summary
    assert {table.split()[0] for table in tables} == {"day", "agent", "model", "channel", "person"}
    assert re.search(r"2030-03-10 +2 +2,000 +100 +1,050 +\$0\.00042\n", out)
    assert "sales (slack:C1)" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("options", "dollars"),
    [
        ("today", 0.00042),
        ("MONTH", 1.25042),
        ("--since 2030-02-28 --until 2030-03-01", 10.25),
        ("--until 2030-02-28", 9),
    ],
)
async def test_json_rows_add_up_to_the_periods_total(panelist, spent, options, dollars):
    report = json.loads((await panelist("usage", "--json", *options.split()))[1])
    assert report["total"]["dollars"] == dollars
    assert sum(row["dollars"] for row in report["rows"]) == pytest.approx(dollars)


async def test_csv_is_grouped_as_asked_and_a_name_stays_text(panelist, spent):
    _, out, _ = await panelist("usage", "--format", "csv", "--by", "Person,model")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [(row["person"], row["model"], row["dollars"]) for row in rows] == [
        ("slack:U1", "priced", "1.250000"),
        ("slack:U2", "free", "0.000000"),
        ("slack:U2", "priced", "0.000420"),
    ]
    assert rows[1]["person_name"].startswith("'=HYPERLINK")


async def test_a_real_call_is_counted(panelist):
    await panelist("ask", "@analyst hello")
    [row] = json.loads((await panelist("usage", "--json", "--by", "agent"))[1])["rows"]
    assert (row["agent"], row["calls"]) == ("analyst", 1)
    assert row["prompt_tokens"] > 0


@pytest.mark.parametrize(
    ("options", "said"),
    [("--since 2031-01-01", "give an earlier day"), ("today --since 2030-01-01", "give either")],
)
async def test_an_impossible_period_is_refused(panelist, spent, options, said):
    status, out, error = await panelist("usage", *options.split())
    assert (status, out, said in error) == (2, "", True)
