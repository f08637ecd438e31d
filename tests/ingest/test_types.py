# ruff: noqa: DTZ001 (the dates of a table have no zone)
from datetime import datetime

import numpy as np
import pytest

SOME = [index * 1.5 for index in range(20)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,234"], [1234.5, 12, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1'234.50", "1 234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["-$5.25", "$-6", "(7)", "8-", "−9", "USD 3"], [-5.25, -6, -7, -8, -9, 3]),
        (["$1,234", "$2,345"], [1234, 2345]),
        (["950", "1,230", "2,345"], [950, 1230, 2345]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1e3", " 2 ", "NA", "n/a", "-", "NULL", "007.5"], [1000, 2, None, None, None, None, 7.5]),
    ],
)
def test_numbers(column, cells, values):
    read, profile, findings = column(cells)
    assert (read, profile.type, findings) == (values, "number", {})


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *((cell, datetime(2024, 3, 21)) for cell in ("2024-03-21", "2024/3/21", "21/03/2024", "3/21/24")),
        *(
            (cell, datetime(2024, 3, 2))
            for cell in ("2 March 2024", "Mar 2nd, 2024", "02-MAR-24", "02MAR2024")
        ),
        *(
            (cell, datetime(2024, 3, 1))
            for cell in ("2024-03", "Mar 2024", "03/2024", "Friday, March 1, 2024")
        ),
        ("2024-03-21T14:05:06.5Z", datetime(2024, 3, 21, 14, 5, 6, 500_000)),
        ("2024-03-21 01:00:00+02:30", datetime(2024, 3, 20, 22, 30)),
        ("3/21/2024 12:05 AM", datetime(2024, 3, 21, 0, 5)),
        ("21.03.99 2:05 pm", datetime(1999, 3, 21, 14, 5)),
    ],
)
def test_dates(column, cell, moment):
    assert column([cell, cell, "NA"])[0] == [moment, moment, None]


def test_digits_are_a_date_only_where_the_name_or_the_user_says_so(column):
    assert column([20240321], name="order_date")[0] == [datetime(2024, 3, 21)]
    assert column([20240321])[0] == [20240321]
    assert column([45372], types={"X": "date"})[0] == [datetime(2024, 3, 21)]


@pytest.mark.parametrize(
    ("cells", "separator", "one", "other"),
    [
        (["01/02/2024", "03/04/2024"], ",", datetime(2024, 2, 1), datetime(2024, 1, 2)),
        (["1,234", "5,678"], ",", 1234, 1.234),
        (["1.234", "5.678"], ";", 1.234, 1234),
    ],
)
def test_what_reads_both_ways_is_left_out_until_the_user_chooses(column, cells, separator, one, other):
    values, profile, findings = column(cells, separator=separator)
    assert (values, profile.left_out) == (cells, "ambiguous")
    finding = findings["ambiguous"]
    for remedy, expected in ((finding.remedy, one), (finding.alternative, other)):
        assert column(cells, separator=separator, **{remedy.field: remedy.value})[0][0] == expected


def test_a_neighbour_settles_what_reads_both_ways(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;25/12/2024\n")
    assert table.frame.row(0) == (1234, 0.5, datetime(2024, 2, 1), datetime(2024, 12, 25))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "07", "7"],
        ["NA", "EU", "None"],
        ["0", "1", "2"] * 9 + ["3+"],
        [*map(str, range(20)), *[">20"] * 5],
        ["1.2.10", "1.3.11"],
        ["M", "F", "T"],
        [str(2**53 + 1), str(2**53)],
    ],
)
def test_labels_stay_as_they_are(column, cells):
    assert column(cells)[0] == cells


def test_stray_words_become_missing_and_are_reported(column, small_blocks):
    values, profile, findings = column([*SOME, "pending", "inf"])
    assert (values, profile.unreadable) == ([*SOME, None, None], 2)
    assert "'inf', 'pending'" in findings["stray_values"].message
    assert "stray_values" not in column([*SOME, "pending"], missing=("pending",))[2]


def test_a_late_leading_zero_makes_the_whole_column_codes(column, small_blocks):
    cells = ["10115", "80331"] * 200 + ["01067"]
    assert column(cells)[0] == cells


def test_missing_codes(column):
    assert column(["-200.0", "5", "999"], missing=("−200", "999"))[0] == [None, 5, None]
    assert column(["-200,0", "5,5"], missing=("-200",))[0] == [None, 5.5]
    assert column(["998", "999"], name="user_id", missing=("999",))[0] == ["998", "999"]
    assert column(range(1, 100), missing=("50",), name="instant")[1].missing == 0
    assert column([*SOME, -200, -200])[2]["missing_code"].remedy.value == ("-200",)


def test_integers_can_be_made_codes(column):
    assert column([20, 60, 20], types={"x": "category"})[0] == ["20", "60", "20"]


def test_spellings_of_one_label_are_one_level(column):
    cells = ["New York", "New York", "new  york", " NEW YORK ", "Rome"]
    values, _, findings = column(cells)
    assert values == ["New York"] * 4 + ["Rome"]
    assert column(cells, exact=findings["label_variants"].remedy.value)[1].distinct == 4
    assert column(["Yes", "No", "Yes", "No", "y", "FALSE", "NA"])[0] == ["Yes", "No"] * 3 + [None]


RANDOM = np.random.default_rng(0)
SHUFFLED, SPARSE = RANDOM.permutation(300), RANDOM.choice(10**6, 300, replace=False)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customerID", [f"{number}-AB" for number in SPARSE], "an id"),
        ("Id", SPARSE, "an id"),
        ("account_no", SPARSE, "an id"),
        ("who", SHUFFLED + 5000, "an id"),
        ("who", RANDOM.choice(900, 300, replace=False), "an id"),
        ("token", [2**62 + int(number) for number in SPARSE], "an id"),
        ("instant", range(1, 300), "a row number"),
        ("row.names", [1, 2, 4, 5], "a row number"),
        ("Unnamed: 0", SPARSE, "a row number"),
        ("comment", [f"rang about bill {number}" for number in SPARSE], "free text"),
        ("flag", [1] * 30, "constant"),
        ("flag", [""] * 30, "empty"),
        ("flag", ["x", ""] * 30, None),
        ("paid", SPARSE, None),
        ("reading", np.sort(SPARSE), None),
        ("reading", RANDOM.normal(size=300), None),
        ("id_01", RANDOM.normal(size=300), None),
        ("income", SHUFFLED, None),
        ("year", range(1900, 2020), None),
        ("store_id", [1, 2, 3] * 50, None),
    ],
)
def test_what_is_left_out(column, name, cells, reason):
    assert column(cells, name=name)[1].left_out == reason


def test_ids_keep_their_text_and_repeats_suggest_grouping(column):
    cells = [f"{prefix}{number}" for prefix in ("a", "A", "00", "") for number in range(20)] * 3
    values, _, findings = column(cells, name="customer")
    remedy = findings["repeated_id"].remedy
    assert (values, remedy.field, remedy.value) == (cells, "group", "customer")


def test_the_profile_agrees_with_numpy(column):
    numbers = np.random.default_rng(1).normal(size=1000).round(2)
    profile = column([*numbers, ""])[1]
    assert (profile.missing, profile.distinct) == (1, len(set(numbers)))
    assert (profile.min, profile.max, profile.mean) == pytest.approx(
        (numbers.min(), numbers.max(), numbers.mean())
    )
    assert [bar.count for bar in profile.bars] == np.histogram(numbers, 20)[0].tolist()


def test_duplicate_rows_are_counted_and_kept(read):
    table = read("a,b\n1,x\n1,x\n1,x\n2,x\n2,y\n")
    (finding,) = table.profile.findings
    assert (table.frame.height, finding.remedy.field) == (5, "drop_duplicates")
    assert "2 duplicate rows" in finding.message


def test_a_column_that_mixes_both_orders_is_ambiguous(column):
    assert column(["13/02/2024", "14/02/2024", "02/15/2024", "03/04/2024"])[1].left_out == "ambiguous"
