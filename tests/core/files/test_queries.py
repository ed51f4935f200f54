"""Tables as people save them give the right values, or a note that names what is unclear."""

from datetime import date

import pytest

from panelist.core.files.documents import read_document
from panelist.core.files.queries import QueryError, TableFile, run_query
from tests.core.files.samples import workbook

ROWS = [["EU", 1200.5, "2026-01-31"], ["US", -30, "2026-02-01"]]


def query(text, sql="SELECT * FROM sales", format="csv", table="sales"):
    return run_query([TableFile(table, text, format)], sql)


@pytest.mark.parametrize(
    "text",
    [
        "region,amount,day\nEU,1200.5,2026-01-31\nUS,-30,2026-02-01\n",
        "region;amount;day\nEU;1200,5;31.01.2026\nUS;-30;01.02.2026\n",
        "region;amount;day\nEU;1.200,50 €;31/01/2026\nUS;−30,00 €;01/02/2026",
        'region,amount,day\nEU,"$1,200.50",1/31/2026\nUS,($30.00),2/1/2026\n',
        "region\tamount\tday\nEU\t1\u00a0200,5\t31 Jan 2026\nUS\t30-\t1 Feb 2026\n",
        "```csv\nregion,amount,day\nEU,１２００．５,2026-01-31\nUS,-30,2026-02-01\n```\n",
        "region,amount,day\n,EUR,\nEU,1200.5,2026-01-31\nUS,-30,2026-02-01\n",
        "sep=|\nregion|amount|day\nEU|1'200.5|2026/01/31\nUS|-30|2026/02/01\n",
        " region , amount , day ,\n\nEU , 1200.5 , 2026-01-31,\n,,,\nUS, -30, 2026-02-01,\n\n",
        "Sales, by region\n\nregion;amount;day\nEU;1200,5;2026-01-31\nUS;-30;2026-02-01\n",
        "Sales;;\nMade on;2026-03-01;\n;;\n"
        "region;amount;day\nEU;1200,5;2026-01-31\nUS;-30;2026-02-01",
        "region,amount,day\nEU,1200.5,2026-01-31\nregion,amount,day\nUS,-30,2026-02-01\n",
        "region,amount,day\nEU,1200.5,2026-01-31\nUS,-30,2026-02-01\nTotal,1170.5,\n\nBy ERP\n",
    ],
)
def test_a_table_gives_the_same_rows_however_it_was_saved(text):
    result = query(text)
    assert (result.columns, result.rows) == (["region", "amount", "day"], ROWS)


def test_each_sheet_of_a_workbook_is_a_table():
    first = [["Report"], [], ["region", "amount", "day"], ["EU", 1.234, date(2026, 1, 31)]]
    data = workbook(**{"Q1": first, "Q 2": [["region", "amount"], ["US", 5]]})
    text = read_document("sales.xlsx", "", data).text
    result = query(text, format="workbook")
    assert result.rows == [["EU", 1.234, "2026-01-31"]]
    assert "sales_Q_2" in result.notes[-1]
    assert query(text, "SELECT amount FROM sales_Q_2", "workbook").rows == [[5]]


@pytest.mark.parametrize("text", ["item;price\na;1.234\nb;2.500\n", 'item,price\na,"1,234"\nb,5\n'])
def test_an_ambiguous_number_is_named_and_not_added_up(text):
    with pytest.raises(
        QueryError, match=r'"price" of sales is ambiguous: 1.234 may be 1.234 or 1234'
    ):
        query(text, "SELECT sum(price) FROM sales")
    assert query(text, "SELECT item FROM sales").notes == []
    mark = "," if ";" in text else "."
    assert query(text, f"SELECT number(price, '{mark}') FROM sales").rows[0] == [1234]


def test_another_column_can_settle_the_decimal_mark():
    assert query("units;price\n1.234;2,5\n").rows == [[1234, 2.5]]


def test_an_ambiguous_date_is_named():
    result = query("item,day\na,01/02/2026\n")
    assert result.rows == [["a", "01/02/2026"]]
    assert "the day or the month first" in result.notes[0]


def test_a_spreadsheets_day_numbers_are_pointed_out():
    result = query("item,day\na,46053\n", "SELECT date(day + 2415018.5) FROM sales")
    assert result.rows == [["2026-01-31"]] and "day numbers" in result.notes[0]


def test_a_sum_is_exact_and_takes_no_text():
    text = "item,n\na,1000000000.01\n" + "b,0.07\n" * 5000
    assert query(text, "SELECT sum(n) FROM sales").rows == [[1000000350.01]]
    running = "SELECT sum(n) OVER (ROWS 1 PRECEDING) FROM sales"
    assert query("n\n1\n2\n4\n", running).rows == [[1], [3], [6]]
    with pytest.raises(QueryError, match="not a number"):
        query(text, "SELECT sum(item) FROM sales")


def test_what_is_left_out_of_a_sum_is_said():
    text = "item,n\na,1\nb,n/a\nc,2\nd,ask Bob\ne,4\nTotal,7\n"
    result = query(text, "SELECT sum(n), count(*) FROM sales")
    assert result.rows == [[7, 5]]
    assert "Total | 7" in result.notes[0] and "ask Bob" in result.notes[1]


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("zip,n\n01234,1\n90210,2\n", ["zip", "n"], [["01234", 1], ["90210", 2]]),
        ("EU,1\nUS,2\n", ["column_1", "column_2"], [["EU", 1], ["US", 2]]),
        (",2025,2026\nEU,1,2\n", ["column_1", "2025", "2026"], [["EU", 1, 2]]),
        ("amount\n1,5\n2,25\n", ["amount"], [[1.5], [2.25]]),
        ("a,A\nx,\n\ny,z\n", ["a", "A_2"], [["x", None], ["y", "z"]]),
        ('say,n\n"a;\nb",1\n', ["say", "n"], [["a;\nb", 1]]),
    ],
)
def test_unusual_shapes(text, columns, rows):
    assert query(text)[:2] == (columns, rows)


def test_a_files_name_works_with_and_without_quotes():
    for name in ('"q3 sales-eu"', "q3_sales_eu"):
        assert query("n\n4\n", f"SELECT n FROM {name}", table="q3 sales-eu").rows == [[4]]


def test_a_misspelt_column_is_an_error_that_lists_the_right_ones():
    with pytest.raises(QueryError, match=r'no such column: amout.*"sales"\("amount"\)'):
        query("amount\n4\n", 'SELECT sum("amout") FROM sales')


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM sales",
        "CREATE TABLE t (a)",
        "PRAGMA database_list",
        "ATTACH '{path}' AS other",
        "VACUUM INTO '{path}'",
        "SELECT 1; DROP TABLE sales",
        "SELECT load_extension('{path}')",
        "",
    ],
)
def test_only_a_select_runs(sql, tmp_path):
    with pytest.raises(QueryError):
        query("n\n4\n", sql.format(path=tmp_path / "other.db"))
    assert not list(tmp_path.iterdir())


def test_endless_rows_are_cut():
    result = run_query(
        [], "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT * FROM n"
    )
    assert (len(result.rows), result.more) == (1000, True)
