# ruff: noqa: DTZ001 (the dates of a table have no zone)
import csv
import io
import random
from contextlib import suppress
from datetime import datetime
from unittest.mock import patch

import msgspec
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baseliner.errors import UserError
from baseliner.ingest.dates import parse_dates
from baseliner.ingest.numbers import parse_numbers
from baseliner.ingest.records import Profile
from tests.ingest.test_forms import FORMS

CELL = st.text("ab1.,;\t\"'\n é#\\", max_size=6).map(str.strip)
PIECES = [
    *(bytes([byte]) for byte in b'",;\t\n\r\0\xff -.09eE{}'),
    b"NA",
    b"1e999",
    b"1e308",
    b"-1e308",
    b"\n\n",
]


@given(
    rows=st.lists(st.tuples(CELL, CELL), min_size=1, max_size=30),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(2, 200),
)
def test_whatever_the_csv_module_writes_is_read_back(read, rows, separator, quoting, end, block):
    rows = [(str(index), *row) for index, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(
        [("n", "p", "q"), *rows]
    )
    with patch("baseliner.ingest.delimited.BLOCK_CELLS", block):
        table = read(text.getvalue(), keep_cells=True, separator=separator, header_row=1)
    assert table.cells.fill_null("").rows() == rows


@given(
    cents=st.lists(st.integers(-(10**12), 10**12), min_size=1),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "${}", "{} €", "{}%"]),
)
def test_written_numbers_are_read_back(cents, marks, form):
    text = [form.format(f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks))) for cent in cents]
    assert parse_numbers(pl.Series(text)).values.to_list() == [cent / 100 for cent in cents]


@given(
    moments=st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1),
    day=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
    time=st.sampled_from([" %H:%M:%S", "T%H:%M:%S", " %I:%M:%S %p"]),
)
def test_written_dates_are_read_back(moments, day, time):
    text = pl.Series([moment.strftime(day + time) for moment in moments])
    parsed = parse_dates(text, "mdy" if day.startswith("%m") else "dmy")
    assert parsed.values.to_list() == [moment.replace(microsecond=0) for moment in moments]


def damaged(seed):
    draw = random.Random(seed)
    content = draw.choice(list(FORMS.values()))
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(draw.choice([1, 2, 10, 40])):
        at = draw.randrange(len(content) + 1)
        content[at : at + draw.choice([0, 1, 1, 8])] = draw.choice([*PIECES, b""])
    return bytes(content[: draw.choice([None, None, None, draw.randrange(len(content) + 1)])])


@pytest.mark.parametrize("batch", range(4))
def test_a_damaged_file_is_read_or_refused(read, batch):
    tables = []
    for seed in range(60 * batch, 60 * (batch + 1)):
        with suppress(UserError):
            tables.append(read(damaged(seed), keep_cells=True))
    assert tables
    for table in tables:
        assert table.frame.shape == table.cells.shape == (table.profile.rows, len(table.profile.columns))
        assert msgspec.json.decode(msgspec.json.encode(table.profile), type=Profile).rows > 0
