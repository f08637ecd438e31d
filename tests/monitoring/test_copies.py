"""Copies against chance, in tables whose columns allow from a handful of different rows to any number."""

import numpy as np
import polars as pl
import pytest

from baseliner.monitoring.copies import RARE, Likeness, find_copies
from baseliner.monitoring.periods import ID, TIME, UNDATED

LEVELS = [2, 4, 8, 16, 10**6]


def table(rows, levels, seed):
    rng = np.random.default_rng([seed, levels])
    cells = (levels * rng.random((3, rows)) ** 2).astype(int)
    outcome = rng.random(rows) < 0.2 + 0.6 * cells[0] / levels
    rows = pl.DataFrame(dict(zip("abc", cells, strict=True)) | {"y": outcome})
    return rows.with_columns(UNDATED, pl.lit(None, pl.String).alias(ID))


def copies(earlier, later, *mended):
    likeness = Likeness({name: earlier[name].n_unique() for name in "abc"}, "y", id_is_group=False)
    return find_copies(earlier, later, likeness, mended)


def shuffled(rows):
    return rows.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("levels", [*LEVELS, 60, 200, 600])
@pytest.mark.parametrize("ordered", [False, True])
def test_fresh_rows_are_not_taken_for_copies(levels, ordered):
    for seed, rows in enumerate([20, 300, 1000, 5000] * 3):
        earlier, later = table(1000, levels, seed), table(rows, levels, 100 + seed)
        if ordered:
            earlier, later = earlier.sort("a", "b", "c"), later.sort("a", "b", "c")
        assert not copies(earlier, later).found.any()
        assert not copies(earlier, later.drop("y")).found.any()


@pytest.mark.parametrize("levels", LEVELS)
def test_an_export_that_overlaps_is_found_row_by_row(levels):
    rows = table(1500, levels, 0)
    source = copies(rows[:1000], rows[600:]).source
    assert source.tolist() == [*range(600, 1000), *[-1] * 500]


def test_where_twins_are_rare_few_are_lost_to_an_overlap():
    rows = table(1500, 200, 0)
    found = copies(rows[:1000], rows[600:]).found
    assert found[:400].all()
    assert found[400:].mean() <= RARE


@pytest.mark.parametrize("levels", [*LEVELS[1:], 200])
def test_a_whole_table_is_found_in_any_order(levels):
    old, new = table(1000, levels, 0), table(200, levels, 1)
    later = shuffled(pl.concat([old, new]))
    assert later.filter(~copies(old, later).found).sort(pl.all()).equals(new.sort(pl.all()))


@pytest.mark.parametrize("levels", LEVELS)
def test_ids_settle_it(levels):
    rows = numbered(table(1000, levels, 0))
    assert copies(rows, shuffled(rows).with_columns(a=pl.col("a") + 1, b=-pl.col("b"))).found.all()
    assert not copies(rows, rows.with_columns(pl.col(ID) + "x")).found.any()
    assert not copies(rows, rows.with_columns(shuffled(rows)["y"])).found.any()


def test_one_changed_column_is_a_repair_only_with_evidence():
    rows = table(500, 10**6, 0).with_columns(pl.datetime(2024, 1, 1).alias(TIME))
    other_store = rows.with_columns(c=pl.col("c") + 1)
    assert not copies(rows, other_store.drop("y")).found.any()
    assert not copies(rows, other_store.with_columns(shuffled(rows)["y"])).found.any()
    assert copies(rows, other_store).found.all()
    assert copies(rows, other_store.drop("y"), "c").found.all()
    assert copies(rows, pl.concat([rows[:490], other_store[490:]]).drop("y")).found.all()


def numbered(rows):
    return rows.with_columns(pl.int_range(pl.len()).cast(pl.String).alias(ID))


def test_files_sorted_by_outcome_and_numbered_afresh_are_not_copies():
    earlier, later = (numbered(table(5000, 10**6, seed).sort("y")) for seed in (0, 1))
    assert (earlier["y"] == later["y"]).mean() > 0.98
    assert not copies(earlier, later).found.any()


@pytest.mark.parametrize("changed", [5, 100])
def test_unchanged_customers_are_new_cases_when_others_have_changed(changed):
    rows = numbered(table(1000, 10**6, 0))
    later = rows.with_columns(a=pl.col("a") + (pl.int_range(1000) < changed))
    assert not copies(rows, later.drop("y")).found.any()
    assert copies(rows, later).found.all()
    assert copies(rows, rows.drop("y")).found.all()
