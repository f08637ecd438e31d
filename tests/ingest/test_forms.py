"""However a table was saved, it is the same table."""

# ruff: noqa: DTZ001 (the dates of a table have no zone)
import gzip
import io
import json
import zipfile
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from baseliner.errors import TooLarge, UserError
from baseliner.ingest.records import FileLimits

TOWNS = ["Nîmes", "São Paulo", "Malmö"]
CLEAN = pl.DataFrame(
    {
        "town": TOWNS * 4,
        "owed": [1500.25 * index - 2000.5 for index in range(12)],
        "since": [datetime(2023, 1 + index, 10 + index) for index in range(12)],
        "calls": [float(index % 5) for index in range(12)],
    }
)


def written(separator=",", number=str, day="%Y-%m-%d", end="\n"):
    rows = [
        (town, number(owed), f"{since:{day}}", f"{calls:.0f}") for town, owed, since, calls in CLEAN.rows()
    ]
    return "".join(separator.join(row) + end for row in [CLEAN.columns, *rows])


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def continental(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def kinds(table):
    return {finding.kind: finding.message for finding in table.profile.findings}


HEADER, BODY = written().split("\n", 1)
SHEET = [CLEAN.columns, *CLEAN.rows()]
FORMS = {
    "clean": written(),
    "tabs": written("\t"),
    "pipes": written("|"),
    "continental": written(";", continental, "%d.%m.%Y", "\r\n").encode("cp1252"),
    "euros": written(";", lambda x: continental(x).replace(".", "\u00a0") + " €"),
    "accounting": written(number=lambda x: f'"${x:,}"' if x > 0 else f'"(${-x:,})"', day="%m/%d/%y"),
    "spaces and quotes": written(", ", lambda x: f'"{x:,}"'),
    "byte order mark": written().encode("utf-8-sig"),
    "utf-16": written("\t", end="\r\n").encode("utf-16"),
    "carriage returns": written(end="\r"),
    "no last line end": written()[:-1],
    "stated separator": "sep=;\n" + written(";"),
    "titles": "Debts, by town\nAs of,2024-01-05\n\n" + written(),
    "padded titles": "Debts,,,\n,,,\n" + written(),
    "groups over the header": "Who,,When,\n" + written(),
    "units": f"{HEADER}\n,EUR,,per day\n{BODY}",
    "empty rows": written().replace("\nMalmö", "\n\n,,,\n  \nMalmö"),
    "trailing separator": written(end=",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "header again": written().replace("\nMalmö", f"\n{HEADER}\nMalmö"),
    "totals and notes": written() + f"Total,{CLEAN['owed'].sum()},,\nSource: the ledger,,,\n(12 rows)\n",
    "gzip": gzip.compress(written().encode()),
    "zip": zipped(**{"a.csv": written(), "__MACOSX/._a.csv": "\0"}),
    "json lines": CLEAN.write_ndjson(),
    "gzipped json lines": gzip.compress(CLEAN.write_ndjson().encode()),
    "parquet": parquet(CLEAN.cast({"town": pl.Categorical, "since": pl.Date, "calls": pl.Int8})),
    "xlsx": workbook(Notes=[["Read me"]], Data=[[None, "Debts"], [], *([None, *row] for row in SHEET)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(read, form):
    assert_frame_equal(read(FORMS[form]).frame, CLEAN)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table_in_small_blocks(read, form, small_blocks):
    table = read(FORMS[form], keep_cells=True)
    assert_frame_equal(table.frame, CLEAN)
    assert table.cells.shape == CLEAN.shape


@pytest.mark.parametrize(
    ("form", "reported"),
    [
        ("clean", set()),
        ("titles", {"title_rows"}),
        ("units", {"units_row"}),
        ("empty rows", {"empty_rows"}),
        ("header again", {"repeated_header"}),
        ("totals and notes", {"total_row", "footer", "note_rows"}),
    ],
)
def test_rows_that_are_skipped_are_reported(read, form, reported):
    assert set(kinds(read(FORMS[form]))) == reported


def test_a_company_called_total_is_kept(read):
    table = read(written() + "Total,5.5,2023-01-01,1\n")
    assert table.frame.height == 13
    assert "kept" in kinds(table)["total_row"]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3", "column_4"], 12),
        ("a,p\nb,q\na,q\nb,p\n", ["column_1", "column_2"], 4),
        (",b\nx,1\ny,2\n", ["column_1", "b"], 2),
        ("left,right\nb,q\na,q\n", ["left", "right"], 2),
        ("a,b\n1,5,x\n2,6,y\n", ["column_1", "a", "b"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ("town,2023,2024\nRome,5,7\nOslo,6,1\n", ["town", "2023", "2024"], 2),
        ("0,1,2\n5,7,1.5\n6,1,2.5\n", ["0", "1", "2"], 2),
        ("a,b,c\n1,about 2,3\n4,5,6\n7,8,9\n1,2,3\n", ["a", "b", "c"], 4),
        ("a,b,c\n,x,\n4,y,6\n7,y,9\n", ["a", "b", "c"], 3),
        ("*,^a.*$\n1,2\n", ["(*)", "(^a.*$)"], 1),
        ("a,b\nx^y,1\n", ["a", "b"], 1),
    ],
)
def test_headers(read, content, names, rows):
    frame = read(content).frame
    assert (frame.columns, frame.height) == (names, rows)


def test_the_user_has_the_last_word_on_header_encoding_separator_and_sheet(read):
    assert read("a,b\n1,2\n3,4\n", header_row=2).frame.columns == ["1", "2"]
    assert read("a,b\n1,2\n", header_row=0).frame.height == 2
    assert read("町,b\n東京,2\n".encode("shift_jis"), encoding="shift_jis").frame.row(0) == ("東京", 2)
    assert read("a  b\n1  2\n", separator=" ").frame.to_dicts() == [{"a": 1, "b": 2}]
    book = workbook(Big=SHEET, Small=[["a"], [1.25e-12]])
    assert read(book, sheet="small").frame["a"].to_list() == [1.25e-12]
    assert read(book).profile.reading.sheets == ("Big", "Small")


def test_a_sheet_can_mix_real_numbers_with_continental_text(read):
    table = read(
        workbook(Data=[["real", "text", "cents"], [1.234, "1.234", "1,5"], [2.125, "2.125", "2,25"]])
    )
    assert table.frame.row(0) == (1.234, 1234, 1.5)


def test_an_accent_far_down_settles_the_encoding(read):
    assert read(("a,b\n" + "plain,1\n" * 20_000 + "Köln,2\n").encode("cp1252")).frame["a"][-1] == "Köln"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "Betrag\u00a0€", "°C ±½", "“Größe”"])
def test_signs_among_digits_do_not_sway_the_encoding(read, name, encoding):
    table = read((f"{name};b\n" + "12,5;7\n" * 50).encode(encoding))
    assert table.frame.columns == [name.replace("\u00a0", " "), "b"]
    assert ("encoding" in kinds(table)) == (encoding == "cp1252")


def test_another_code_page_gets_a_finding_that_names_it(read):
    content = "щи,b\nЩи,2\n".encode("cp1251")
    assert "cp1251" in kinds(read(content))["encoding"]
    assert read(content, encoding="cp1251").frame.row(0) == ("Щи", 2)


def test_an_inch_mark_joins_no_rows(read):
    assert read('a,b\n5" pipe,1\n7" pipe,2\n').frame["a"].to_list() == ['5" pipe', '7" pipe']


def test_short_rows_are_kept_and_reported(read):
    table = read(written() + "Rome,5\n")
    assert table.frame.row(-1) == ("Rome", 5, None, None)
    assert "line 14" in kinds(table)["short_rows"]


def test_json_keys_may_come_late_and_hold_anything(read):
    rows = [{"a": 2**60 + 1}, {"a": 2**60 + 3, "b": True, "c": {"d": None}}]
    frame = read("\n".join(map(json.dumps, rows))).frame
    assert frame.row(1) == (str(2**60 + 3), "true", '{"d": null}')


def test_parquet_keeps_long_integers_and_brings_zones_to_utc(read):
    moment = pl.Series([datetime(2024, 1, 1, 12)]).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame({"a": [2**60 + 1], "b": moment, "c": [float("nan")], "d": [[1, 2]]})
    assert read(parquet(frame)).frame.row(0) == (str(2**60 + 1), datetime(2024, 1, 1, 3), None, "[1, 2]")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", {}, "empty"),
        (b" \n\n", {}, "empty"),
        (HEADER, {}, "no rows"),
        (bytes(range(256)) * 9, {}, "binary"),
        (b"\0" * 500, {}, "binary"),
        (b"\xd0\xcf\x11\xe0" + b"\0" * 500, {}, "xls"),
        (written() + "Rome,1,2023-01-01,0,extra\n", {}, "Line 14 has 5 fields"),
        (written(end=",\n") + "Rome,1,5,2023-01-01,0,\n", {}, "Line 14 has 5 fields"),
        ('a,b\n"two\nlines",1\nx,2\ny,3,4\nz,5\n', {}, "Line 5 has 3 fields"),
        (written(number=lambda x: str(x).replace(".", ",")), {}, "Line 2 has 5 fields"),
        ('a,b\n"open,1\nx,2\n', {}, "Line 2 opens a quote"),
        ('a,b\n"open,1\nx,2\n"y",3\n', {}, "Line 2 opens a quote"),
        ('{"a": 1}\n{"a": \n', {}, "Line 2 is not a JSON object"),
        (FORMS["gzip"][:-20], {}, "cut short"),
        (FORMS["zip"][:-20], {}, "cut short"),
        (FORMS["parquet"][:-20], {}, "cut short"),
        (zipped(a="x", b="y"), {}, "one table"),
        (FORMS["xlsx"], {"sheet": "Other"}, "'Notes', 'Data'"),
        (FORMS["continental"], {"encoding": "utf-8"}, "Line 2 is not utf-8"),
        (written(), {"encoding": "rot13"}, "no encoding"),
        (written(), {"header_row": 99}, "Row 99"),
        (written(), {"separator": "::"}, "separator"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_refusal_names_the_cause(read, content, options, cause):
    with pytest.raises(UserError, match=cause):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (written(), FileLimits(file_bytes=100), "100 bytes"),
        (gzip.compress(b"a,b\n" * 9000), FileLimits(file_bytes=5000), "unpacked"),
        (zipped(a="a,b\n" * 9000), FileLimits(file_bytes=5000), "unpacked"),
        *(
            (FORMS[form], FileLimits(columns=3), "columns")
            for form in ("clean", "json lines", "parquet", "xlsx")
        ),
        *((FORMS[form], FileLimits(memory_bytes=300), "memory") for form in ("clean", "parquet", "xlsx")),
        (written() + "x" * 99 + ",1,,\n", FileLimits(cell_length=50), "Line 14 has a cell longer"),
        ("a,b\n" + "x,1\n" * 300 + "x" * 99 + ",1\n", FileLimits(cell_length=50), "'a' has a cell longer"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_limits(read, content, limits, cause):
    with pytest.raises(TooLarge, match=cause):
        read(content, limits=limits)
