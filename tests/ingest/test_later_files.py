"""Next month's file, and JSON rows, are read as the training file was."""

# ruff: noqa: DTZ001 (the dates of a table have no zone)
from datetime import datetime

import polars as pl
import pytest

from baseliner.errors import UserError
from baseliner.ingest.append import append_table
from baseliner.ingest.json_rows import read_rows
from baseliner.ingest.names import find_column
from baseliner.ingest.reader import require_columns
from baseliner.ingest.records import ReadOptions
from baseliner.ingest.spreadsheet import safe_csv
from baseliner.ingest.versions import changes

NAMES = ["Id", "Plan", "Paper", "Senior", "Owed", "Since", "Zip"]
ROW = ("9007199254740993", "Basic", "Yes", 1, 1234, datetime(2024, 2, 1), "75001")


@pytest.fixture(scope="module")
def first(read):
    return read(
        ";".join(NAMES) + "\n1;Basic;Yes;0;2,5;25/12/2023;01067\n2;Pro;No;1;1.000,5;01/01/2024;75001\n"
    )


def test_order_case_spellings_and_conventions_carry_over(read, first):
    text = (
        "zip;SINCE;owed;senior;paper;plan;id;new\n75001;01/02/2024;1.234;yes;TRUE; basic;9007199254740993;x\n"
    )
    later = read(text, like=first, keep_cells=True)
    require_columns(later, NAMES)
    assert later.frame.select(NAMES).row(0) == ROW
    assert later.cells.select("SINCE", "owed", "paper").row(0) == ("01/02/2024", "1.234", "TRUE")


def test_a_file_that_shows_another_convention_is_not_forced_into_the_old(read, first):
    later = read("Since,Owed\n12/25/2024,2.5\n01/02/2024,1.234\n", like=first)
    assert later.frame.row(1) == (datetime(2024, 1, 2), 1.234)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("other,owed\n1,2\n", "lacks 'since'"),
        ("since,owed\n2024-01-01,high\n2024-01-02,low\n", "'high', 'low'"),
        ("since,owed\n01/02/2024,1\n", "ambiguous"),
    ],
)
def test_a_needed_column_that_cannot_be_read_is_refused(read, content, cause):
    later = read(content, like=read("since,owed\n2024-01-01,1.5\n2024-01-02,2\n"))
    with pytest.raises(UserError, match=cause):
        require_columns(later, ["since", "owed"])


def test_json_rows_are_typed_like_the_file(first):
    plain = dict(zip(NAMES, (9007199254740993, "Basic", "Yes", 1, 1234, "2024-02-01", 75001), strict=True))
    loose = {
        "id": ROW[0],
        "PLAN": " basic",
        "Paper": True,
        "Senior": "yes",
        "Owed": "1.234",
        "Since": "01/02/2024",
    }
    rows = [plain, loose | {"Zip": "75001"}, {"Owed": 1.234, "Plan": "Gold", "Senior": -200}]
    frame = read_rows(rows, ReadOptions(missing=("-200",)), first.profile.columns)
    assert frame.rows() == [ROW, ROW, (None, "Gold", None, None, 1.234, None, None)]
    assert read_rows([plain], ReadOptions(), first.profile.columns).schema == first.frame.schema


@pytest.mark.parametrize(
    "row", [{"Owed": "high"}, {"Owed": [1]}, {"Owed": 10**400}, {"Since": "soon"}, {"Plan": "\ud800"}]
)
def test_a_json_value_that_cannot_be_read_is_refused(first, row):
    with pytest.raises(UserError, match=next(iter(row))):
        read_rows([row], ReadOptions(), first.profile.columns)


def test_changes(read):
    earlier = read("a,b,c,d,e\n1,x,1,1,1\n2,y,2,2,2\n")
    later = read("E,a,b,c,f\n1,,x,p,1\n1,2,z,q,1\n1,3,y,q,1\n")
    found = {(change.kind, change.column) for change in changes(earlier.profile, later.profile)}
    moves = {("rows", None), ("added", "f"), ("removed", "d"), ("retyped", "c"), ("moved", "E")}
    assert found == moves | {("shifted", "a"), ("shifted", "b")}
    assert changes(earlier.profile, earlier.profile) == []


def test_appending_settles_columns_that_were_empty_or_ambiguous(read):
    earlier = read("plan,since,note,owed\nPro,01/02/2024,,1\n")
    later = read("OWED,Note,Since,Plan,extra\n2,late,25/02/2024,PRO,7\n", like=earlier)
    whole = append_table(earlier.frame, earlier.profile, later)
    assert whole.frame.rows() == [
        ("Pro", datetime(2024, 2, 1), None, 1, None),
        ("Pro", datetime(2024, 2, 25), "late", 2, 7),
    ]
    assert [column.left_out for column in whole.profile.columns] == ["constant", None, None, None, None]
    assert {finding.column for finding in whole.profile.findings} == {"plan", "extra"}


@pytest.mark.parametrize(("content", "cause"), [("x,y\n1,2\n", "cannot extend"), ("a,b\nhigh,1\n", "'high'")])
def test_a_file_that_does_not_fit_is_not_appended(read, content, cause):
    earlier = read("a,b\n1,2\n3,4\n")
    with pytest.raises(UserError, match=cause):
        append_table(earlier.frame, earlier.profile, read(content, like=earlier))


def test_find_column():
    assert find_column("churn ", ["Tenure", "Churn"]) == "Churn"
    with pytest.raises(UserError, match="Did you mean 'Churn'"):
        find_column("Chrun", ["Tenure", "Churn"])


def test_written_files_hold_no_formula():
    frame = pl.DataFrame({"=a": ["=1+1", " @x", "-3.5", "-2+3", None], "b": [-1, 2, 3, 4, 5]})
    assert safe_csv(frame) == b"'=a,b\n'=1+1,-1\n' @x,2\n-3.5,3\n'-2+3,4\n,5\n"
    assert safe_csv(frame[:1], header=False) == b"'=1+1,-1\n"


def test_one_slip_does_not_turn_the_order_but_a_changed_export_does(read, first):
    slip = read("Since,x\n" + "01/02/2024,1\n" * 40 + "02/13/2024,1\n", like=first)
    assert slip.frame["Since"][[0, -1]].to_list() == [datetime(2024, 2, 1), None]
    changed = read("Since,x\n01/02/2024,1\n02/13/2024,2\n", like=first)
    assert [finding.kind for finding in changed.profile.findings] == ["changed_format"]


def test_stray_words_of_the_training_file_do_not_stop_scoring(read):
    earlier = read({"x": [*map(str, range(20)), *["pending"] * 5], "y": range(25)})
    later = read("x,y\npending,1\n2,2\n", like=earlier)
    require_columns(later, ["x"])
    assert later.frame["x"].to_list() == [None, 2]
    assert read_rows([{"x": "pending"}], ReadOptions(), earlier.profile.columns)["x"].to_list() == [None]
