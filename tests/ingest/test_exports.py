"""The habits of particular programs and countries, each of which can pass for other data."""

# ruff: noqa: DTZ001 (the dates of a table have no zone)
import errno
import gzip
import io
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from baseliner.errors import UserError, explain
from baseliner.ingest.json_rows import read_rows
from baseliner.ingest.records import ReadOptions


def kinds(table):
    return {finding.kind: finding.message for finding in table.profile.findings}


@pytest.mark.parametrize(
    ("top", "line", "row"),
    [
        ("a;b", "2,50 €;1.100,25 €", {"a": 2.5, "b": 1100.25}),
        ("Debts, by town\na;b", "2,5 %;x", {"a": 2.5, "b": "x"}),
        ("a, first;b, net", "Meier, Jo;2,25", {"a, first": "Meier, Jo", "b, net": 2.25}),
        ("a\tb", "$1,100,000\t$2,100,500", {"a": 1_100_000, "b": 2_100_500}),
        ("a,b", "5,x|y|z", {"a": 5, "b": "x|y|z"}),
        ("a,b", "5,x;y;z", {"a": 5, "b": "x;y;z"}),
        ("a,b", '1.234,"5,5"', {"a": 1234, "b": 5.5}),
        ("a,b\n-,-----", "5,x", {"a": 5, "b": "x"}),
        ("| a | b |\n|---|---|", "| 5 | x |", {"a": 5, "b": "x"}),
        ("# made today, by script\na,b", "5,x", {"a": 5, "b": "x"}),
    ],
)
def test_tables(read, top, line, row):
    assert read(f"{top}\n" + f"{line}\n" * 12).frame.to_dicts() == [row] * 12


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("owed\n1,5\n2,25\n3,75\n", [1.5, 2.25, 3.75]),
        ("owed\r\n1,5\r\n2\r\nNA\r\n-1.003,75 €\r\n", [1.5, 2, None, -1003.75]),
        ("owed\n$1,500.25\n$2,100,000.00\n", [1500.25, 2_100_000]),
        ("owed\n1,5\n", [1.5]),
        ("Debts\n\nowed\n1,5\n2,25\n", [1.5, 2.25]),
        ("# made today\nowed\n1.5\n2.25\n", [1.5, 2.25]),
        ("sep=;\nowed\n1,5\n2,25\n", [1.5, 2.25]),
        ("owed\nMarch 3, 2024\nMay 5, 2024\n", [datetime(2024, 3, 3), datetime(2024, 5, 5)]),
    ],
)
def test_one_column_is_not_split_at_the_commas_in_its_values(read, content, values):
    assert read(content).frame.to_dict(as_series=False) == {"owed": values}


def test_with_no_header_both_readings_of_such_commas_are_offered(read):
    content = "1,5\n2,25\n3,75\n"
    table = read(content)
    assert table.frame.width == 2
    (remedy,) = (finding.remedy for finding in table.profile.findings if finding.kind == "split_numbers")
    assert read(content, **{remedy.field: remedy.value}).frame["column_1"].to_list() == [1.5, 2.25, 3.75]


@pytest.mark.parametrize(
    "form", ["%b-%y", "%B-%y", "%b '%y", "%b%y", "%b/%y", "%b%Y", "%B, %Y", "%Y-%b", "%m-%Y", "%YM%m"]
)
def test_a_month_is_a_date(column, form):
    months = [datetime(2023 + step // 12, 1 + step % 12, 1) for step in range(0, 24, 5)]
    assert column([f"{month:{form}}" for month in months])[0] == months


def test_days_with_no_year_and_other_labels_are_not_taken_for_months(column):
    for cells in ([f"Mar-{day:02}" for day in range(1, 8)], ["Plan-24", "Plan-12"], ["MARK-24", "MARK-12"]):
        assert column(cells)[0] == cells


def test_years_of_two_digits_may_reach_back_before_1969(read):
    earlier = read({"opened": ["Mar-65", "Jun-72", "Jan-05"], "y": "a"})
    assert earlier.frame["opened"].dt.year().to_list() == [1965, 1972, 2005]
    row = read_rows([{"opened": "Apr-66"}], ReadOptions(), earlier.profile.columns)
    assert row.item() == datetime(1966, 4, 1)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (['="007"', '="010"'], ["007", "010"]),
        (["$ -", "$   5.50", "$ (7.00)"], [0, 5.5, -7]),
        (["1 234,50 Kč", "-5,00 Kč"], [1234.5, -5]),
        (["1.234 €", "12.500 €", "950 €"], [1234, 12500, 950]),
        (["\u200e-5.5", "\u202a7\u202c"], [-5.5, 7]),
        (["5²", "7"], ["5²", "7"]),
        (["1/25/2024 3:00\u202fPM"], [datetime(2024, 1, 25, 15)]),
        (["2024-01-25 10:00:00,125"], [datetime(2024, 1, 25, 10, 0, 0, 125_000)]),
        (["25.01.2024 10.30"], [datetime(2024, 1, 25, 10, 30)]),
        (["2024年1月5日", "2024. 1. 5."], [datetime(2024, 1, 5)] * 2),
    ],
)
def test_cells(column, cells, values):
    assert column(cells)[0] == values


def test_dates_that_may_be_misread_are_pointed_out(column):
    assert "year_first" in column([f"24-03-{day}" for day in range(10, 30)])[2]
    assert not column([f"{day}-03-24" for day in range(10, 30)])[2]
    days = [45372 + 9 * step for step in range(12)]
    remedy = column(days)[2]["day_counts"].remedy
    assert column(days, **{remedy.field: remedy.value})[0][0] == datetime(2024, 3, 21)


def test_day_counts_are_dates_where_the_name_says_so(column):
    assert column([45372, 45373], name="SignupDate")[0] == [datetime(2024, 3, 21), datetime(2024, 3, 22)]
    for name in ("sales per day", "paid_to_date"):
        assert column([45372, 45373], name=name)[0] == [45372, 45373]


def test_nobody_is_born_in_the_future(column):
    cells = ["21/03/68", "21/03/05", "21/03/2068"]
    assert [day.year for day in column(cells, name="DateOfBirth")[0]] == [1968, 2005, 2068]
    assert [day.year for day in column(cells, name="expiry")[0]] == [2068, 2005, 2068]


@pytest.mark.parametrize(
    ("last", "value"), [("7,5", 7.5), ("1,234", 1.234), ("1.234", 1234), ("1.234,5", 1234.5), ("NA", None)]
)
def test_decimal_commas_hold_through_every_block(read, small_blocks, last, value):
    table = read("day;owed;rate\n" + "25.01.2024;2,5;0.5\n" * 300 + f"25.01.2024;{last};0.5\n")
    assert table.frame["owed"].to_list() == [2.5] * 300 + [value]
    assert table.frame["rate"].unique().to_list() == [0.5]
    assert [column.decimal for column in table.profile.columns] == [None, ",", "."]


@pytest.mark.parametrize("cells", [["$5", "€7"], ["12%", "0.13"]])
def test_mixed_units_are_reported(column, cells):
    assert list(column(cells)[2]) == ["mixed_units"]


@pytest.mark.parametrize(
    ("before", "now", "values", "is_told"),
    [
        (["12%", "30%"], ["0.07"] * 10, [7] * 10, True),
        (["12%", "30%"], ["0.07"], [7], True),
        (["0%", "30%"], ["0.07"], [0.07], True),
        (["1.5%", "4%"], ["0.9"] * 10, [0.9] * 10, False),
        (["0.002", "0.006"], ["0.4%"] * 10, [0.004] * 10, True),
        (["0.2", "0.6"], ["0.4%"] * 10, [0.4] * 10, False),
        (["12%", "30%"], ["7"], [7], False),
        (["0.12", "0.3"], ["25%"], [0.25], True),
        (["12", "30"], ["25%"], [25], False),
        (["$12", "$30"], ["25 €"], [25], True),
        (["$12", "$30"], ["USD 25"], [25], False),
    ],
)
def test_a_later_file_keeps_the_unit(read, before, now, values, is_told):
    later = read({"x": now, "y": "a"}, like=read({"x": before, "y": "a"}))
    assert (later.frame["x"].to_list(), "changed_unit" in kinds(later)) == (values, is_told)


@pytest.mark.parametrize(
    ("before", "sent", "values"),
    [
        (["10%", "30%"], [12], [12]),
        (["10%", "30%"], [0.12], [12]),
        (["10%", "30%"], ["12%"], [12]),
        (["10%", "30%"], ["12%", 0.13, None, "0.2 %"], [12, 13, None, 0.2]),
        (["0%", "90%"], [0.12] * 10, [12] * 10),
        (["0%", "90%"], [0.12, 40], [0.12, 40]),
        (["0%", "90%"], [0, 1], [0, 1]),
        (["0%", "90%"], [0] * 9 + [1], [0] * 9 + [1]),
        (["0.1", "0.3"], ["12%", 0.13, "0.5%"], [0.12, 0.13, 0.005]),
        (["10", "30"], ["12%"], [12]),
    ],
)
def test_json_rows_keep_the_unit(read, before, sent, values):
    columns = read({"x": before, "y": "a"}).profile.columns
    assert read_rows([{"x": value} for value in sent], ReadOptions(), columns)["x"].to_list() == values


@pytest.mark.parametrize(
    ("before", "sent", "cause"),
    [
        (["0%", "90%"], 0.12, r"0\.12% or 12%"),
        (["5%", "30%"], 0.5, r"0\.5% or 50%"),
        (["$5", "$9"], "7 €", "is in €"),
    ],
)
def test_a_json_row_in_an_uncertain_unit_is_refused(read, before, sent, cause):
    with pytest.raises(UserError, match=cause):
        read_rows([{"x": sent}], ReadOptions(), read({"x": before, "y": "a"}).profile.columns)


def test_codes_get_back_the_zeros_that_a_spreadsheet_dropped(read):
    earlier = read({"zip": ["02134", "10001", "07", "7", "05", "005"], "y": "a"})
    later = read({"zip": ["2134", "7", "5"], "y": "a"}, like=earlier)
    assert later.frame["zip"].to_list() == ["02134", "7", "5"]
    assert read_rows([{"zip": 2134}], ReadOptions(), earlier.profile.columns).item() == "02134"


@pytest.mark.parametrize(("written", "cells"), [("2.5", ["1.234", "-7", ""]), ("2,5", ["1,234", "-7", ""])])
def test_json_numbers_may_be_text(read, written, cells):
    columns = read(f"x;y\n{written};a\n").profile.columns
    rows = [{"x": cell} for cell in (*cells, 0.5)]
    assert read_rows(rows, ReadOptions(), columns)["x"].to_list() == [1.234, -7, None, 0.5]


@pytest.mark.parametrize(
    "cells",
    [["$1,234.50", "$-7", "$1,000,000"], ["1.234,5 €", "-7,25 €", "12.000 €"], ["7.2%", "-30 %", "1,200%"]],
)
def test_json_rows_and_files_read_signs_alike(read, cells):
    table = read({"x": cells, "y": "a"})
    alone = [read_rows([{"x": cell}], ReadOptions(), table.profile.columns).item() for cell in cells]
    assert alone == table.frame["x"].to_list()


def test_parts_with_their_columns_in_another_order_are_refused(read):
    with pytest.raises(UserError, match="another order"):
        read("a,b\n" + "1,50\n" * 20 + "b,a\n" + "50,1\n" * 20)


def test_totals_on_top_are_skipped_and_subtotals_reported(read):
    assert read("town,owed\nTotal,7\nRome,3\nOslo,4\n").frame["owed"].to_list() == [3, 4]
    table = read("town,owed\n" + "Rome,3\nRome,4\nRome Total,7\n" * 3)
    assert table.frame.height == 9
    assert "'Rome Total'" in kinds(table)["subtotal_rows"]


def test_a_sheet_reports_its_errors_and_merged_cells(read):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("Notes").write_formula("A9", "=1/0", None, "#DIV/0!")
        sheet = book.add_worksheet("Debts & more")
        sheet.merge_range("A1:C1", "Debts")
        sheet.write_row("A2", ["town", "owed", "calls"])
        sheet.merge_range("A3:A4", "Rome")
        sheet.write_column("B3", [1.5, 2.5, 3.5])
        sheet.write_column("C3", [1, 2])
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    table = read(buffer.getvalue())
    assert table.frame.rows() == [("Rome", 1.5, 1), (None, 2.5, 2), (None, 3.5, None)]
    assert kinds(table)["error_cells"].endswith(": 'C5'.")
    assert kinds(table)["merged_cells"].endswith(": 'A3:A4'.")


def test_an_infinity_in_parquet_is_a_stray_value(read):
    buffer = io.BytesIO()
    pl.DataFrame({"x": [*map(float, range(20)), float("nan"), float("inf")]}).write_parquet(buffer)
    table = read(buffer.getvalue())
    assert table.frame["x"].to_list() == [*range(20), None, None]
    assert "'inf'" in kinds(table)["stray_values"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("module", "content"),
    [("formats", gzip.compress(b"a,b\n1,2\n")), ("encoding", "a,b\n1,2\n".encode("utf-16"))],
    ids=["unpacking", "decoding"],
)
def test_a_full_disk_is_not_blamed_on_the_file(read, monkeypatch, module, content):
    monkeypatch.setattr(f"baseliner.ingest.{module}.TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}") as caught:
        read(content)
    assert explain(caught.value).startswith("The disk is full")
