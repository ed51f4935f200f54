"""Tables as people save them give the right values, or a note that names what is unclear."""

from datetime import date

import pytest
from openpyxl import Workbook

from panelist.core.files.documents import read_document
from panelist.core.files.errors import Unreadable
from panelist.core.files.queries import QueryError, TableFile, run_query
from tests.core.files.samples import bytes_of, workbook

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
        "Sales in Q1, by region, 2026\nregion,amount,day\nEU,1200.5,2026-01-31\nUS,-30,2026-02-01",
        "Made by;Ann;\nYear;2026;\n\nregion;amount;day\nEU;1200,5;31.1.2026\nUS;-30,-;2026-02-01",
        "region,amount,day\nEU,1200.5円,2026年1月31日\nUS,-30円,2026年2月1日\n合計,1170.5円,\n",
        'region,amount,day\nEU,CAD 1200.5,"Jan 31st, 2026"\nUS,-٣٠,1-Feb-26\nSource: ERP\n',
        "|region|amount|day|\n|---|---:|---|\n|EU|1200.5|2026-01-31|\n|US|-30|2026-02-01|",
        "region,amount,day\nEU,1200.5,2026-01-31\nUS,-30,2026-02-01\n,1170.5,\n",
        "region,amount,day\nEU,1200.5,2026-01-31\nEU Total,1200.5,\nUS,-30,2026-02-01\n"
        "US Total,-30,\nGrand Total,1170.5,\n",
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
    assert query("n\n1\n2\n", "SELECT avg(n) FROM sales").rows == [[1.5]]
    for function in ("sum", "avg"):
        with pytest.raises(QueryError, match="not a number"):
            query(text, f"SELECT {function}(item) FROM sales")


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
        ('zip,n\n="01234",1\n', ["zip", "n"], [["01234", 1]]),
        ("Account,123\nPeriod,May\n\ntext,n\na,1\n", ["text", "n"], [["a", 1]]),
        ("Title\n\namount\n1\n2\n", ["amount"], [[1], [2]]),
        ("firm,n\nBP,4\nTotal SA,4\n", ["firm", "n"], [["BP", 4], ["Total SA", 4]]),
        ("item,n\na,1\nb,2\nc,3\n", ["item", "n"], [["a", 1], ["b", 2], ["c", 3]]),
        ("item,n\na,open\nb,2\nc,5\n", ["item", "n"], [["a", None], ["b", 2], ["c", 5]]),
        ("version\n1.2.10\n1.3.11\n", ["version"], [["1.2.10"], ["1.3.11"]]),
        ("at\n1/31/26 12:05 am\n", ["at"], [["2026-01-31 00:05:00"]]),
        ('say,n\n"a;\nb",1\n', ["say", "n"], [["a;\nb", 1]]),
    ],
)
def test_unusual_shapes(text, columns, rows):
    assert query(text)[:2] == (columns, rows)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("item,n\na,1\nb,2\n\nproduct,stock\nc,100\n", "Another table seems to begin at rowid 3"),
        ("item,n\na,1,200.50\nb,30.00\nc,4\n", "more cells than the header"),
        ("item,n\na,1\nb,2\nc,4\nYekun,7\n", "may hold totals, and is counted: Yekun"),
        ("item,day\na,31.01.2026\nb,soon\nc,02.03.2026\n", "are not dates: soon"),
        ("item,day\na,13/01/2026\nb,01/14/2026\nc,01/02/2026\n", "ambiguous: 01/02/2026"),
    ],
)
def test_what_is_in_doubt_is_named(text, note):
    assert note in " ".join(query(text).notes)


def test_a_quote_that_is_never_closed_is_refused_with_its_line():
    with pytest.raises(Unreadable, match="quote in line 3"):
        query('item,n\na,1\n"5 inch,2\nc,3\nd,4\n')


def test_text_with_a_decimal_comma_does_not_change_a_workbooks_numbers():
    data = workbook(A=[["weight", "price"], [1.234, "2,5"]])
    text = read_document("sales.xlsx", "", data).text
    assert query(text, format="workbook").rows == [[1.234, 2.5]]


def test_a_merged_label_counts_for_each_of_its_rows_and_a_merged_number_once():
    book = Workbook()
    for row in [[], [None, "region", "n", "fee"], [None, "EU", 1, 5], [None, None, 2]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.active.merge_cells("D3:D4")
    text = read_document("sales.xlsx", "", bytes_of(book)).text
    assert query(text, format="workbook").rows == [["EU", 1, 5], ["EU", 2, None]]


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
