import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baseliner.ingest.reader import read_table
from baseliner.modeling.keys import content_keys
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.splits import Splitter
from tests.training.tables import customers, days, kinds, problem_of, table


def fold_of(problem):
    """Each row's fold; −1 for the holdout."""
    numbers = np.full(problem.frame.height, -1)
    for number, fold in enumerate(problem.folds):
        numbers[fold.validation] = number
    return numbers


@given(st.integers(0, 1000), st.integers(2, 8), st.integers(1, 6), st.integers(2, 4))
def test_folds_part_the_rows_keep_units_whole_and_hold_every_class(seed, count, unit_size, classes):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.r_[np.arange(classes), rng.choice(classes, 80, p=rng.dirichlet(np.ones(classes)))])
    units = (np.arange(len(y)) // unit_size).astype(np.uint64)
    folds = Splitter(seed, units, units, y.astype(float), None, True).folds(np.arange(len(y)), count)
    assert len(folds) == min(count, *(len(set(units[y == k])) for k in range(classes)))
    assert (np.sum([fold.scores for fold in folds], axis=0) == 1).all()
    for fold in folds:
        assert not set(units[fold.train]) & set(units[fold.validation])
        assert np.bincount(y).argmin() in y[fold.validation]
    if unit_size == 1:
        counts = np.array([np.bincount(y[fold.validation], minlength=classes) for fold in folds])
        assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize("settings", [{}, {"id": "ref"}, {"group": "shop"}])
def test_a_row_keeps_its_side_when_the_dataset_grows(settings):
    later = customers(3000).hstack(table(ref=[f"c{i}" for i in range(3000)], shop=np.arange(3000) % 700))
    before = fold_of(problem_of(later.head(2000), holdout=0.2, **settings)) < 0
    order = np.random.default_rng(0).permutation(3000)
    grown = later[order].select(later.columns[::-1]).with_columns(new=pl.lit(None, pl.Float64))
    after = fold_of(problem_of(grown, holdout=0.2, **settings)) < 0
    np.testing.assert_array_equal(after[order.argsort()][:2000], before)
    assert before.mean() == pytest.approx(0.2, abs=0.04)


def test_a_row_keeps_its_side_when_an_export_numbers_the_rows_afresh(tmp_path):
    sides = []
    for frame in (customers(1500), customers(1500).reverse()):
        frame.with_row_index("row").write_csv(tmp_path / "table.csv")
        read = read_table(tmp_path / "table.csv", "table.csv")
        sides.append(fold_of(prepare(read.frame, read.profile, TrainingSettings(target="y"))) < 0)
    np.testing.assert_array_equal(sides[0], sides[1][::-1])


def test_keys_never_change():
    """A new hash would reshuffle the holdout of every stored training."""
    frame = table(x=[1.5, -0.0, None], name=["é", None, "b"], day=days([0, 1, 2]))
    assert content_keys(frame, frame.columns).tolist() == [
        2400920321523801994,
        3426955172221802285,
        5586397585297805834,
    ]


def test_copies_of_a_row_stay_together():
    problem = problem_of(pl.concat([customers(600)] * 3), holdout=0.2)
    sides = fold_of(problem).reshape(3, 600)
    assert (sides == sides[0]).all()
    assert len(set(problem.splitter.blocks(problem.rows))) == len(problem.rows) / 3


def test_rows_that_are_alike_by_chance_are_spread():
    a, b, y = np.random.default_rng(0).integers(2, size=(3, 2000))
    problem = problem_of(table(a=a, b=b, y=y), holdout=0.2)
    assert len(set(zip(a, b, fold_of(problem), strict=True))) == 4 * 6
    assert problem.splitter.blocks(problem.rows) is None


def test_the_seed_alone_decides_the_folds():
    frame = customers(1500)
    first = fold_of(problem_of(frame, holdout=0.2))
    other = problem_of(frame, holdout=0.2, exclude=("noise",), degree=2, class_weight="balanced")
    np.testing.assert_array_equal(fold_of(other), first)
    assert (fold_of(problem_of(frame, holdout=0.2, seed=1)) == first).mean() < 0.25


@pytest.mark.parametrize("frame", [customers(999), customers(1500, base=-5.5)])
def test_a_small_table_or_a_very_rare_class_keeps_no_holdout_and_says_so(frame):
    problem = problem_of(frame, holdout=0.2)
    assert (len(problem.holdout), len(problem.rows)) == (0, frame.height)
    assert "no-holdout" in kinds(problem)


def test_time_runs_forward_and_the_latest_rows_are_held_out():
    day = np.random.default_rng(0).permutation(2000) // 7
    problem = problem_of(customers(2000).hstack(table(day=days(day))), time="day", holdout=0.2)
    assert day[problem.rows].max() < day[problem.holdout].min()
    assert len(problem.holdout) == pytest.approx(400, abs=7)
    assert len(problem.folds) == 5
    for fold in problem.folds:
        assert set(fold.train) == set(np.flatnonzero(day < day[fold.validation].min()))


def test_early_folds_that_have_seen_one_class_are_dropped():
    y = np.r_[np.zeros(370), np.arange(230) % 2]
    problem = problem_of(customers(600).drop("y").hstack(table(t=np.arange(600), y=y)), time="t")
    assert [len(fold.train) for fold in problem.folds] == [420, 480, 540]
    assert "fewer-folds" in kinds(problem)


def test_groups_and_time_hold_together():
    person, month = np.divmod(np.arange(3600), 12)
    frame = customers(3600).hstack(table(person=person, month=month))
    problem = problem_of(frame, group="person", time="month", holdout=0.2)
    pairs = [(fold.train, fold.validation) for fold in problem.folds] + [(problem.rows, problem.holdout)]
    for train, later in pairs:
        assert month[train].max() < month[later].min()
        assert not set(person[train]) & set(person[later])
    assert (len(problem.folds), len(problem.labelled)) == (5, 3600)


def test_rows_with_no_group_are_each_their_own():
    frame = customers(300).with_columns(g=pl.when(pl.int_range(300) < 100).then(pl.int_range(300) // 5 * 1.0))
    assert set(fold_of(problem_of(frame, group="g"))[100:]) == set(range(5))


def test_a_date_suggests_forward_folds():
    frame = customers(300).hstack(table(day=days(np.arange(300) // 3)))
    (finding,) = [f for f in problem_of(frame).findings if f.kind == "time"]
    assert (finding.remedy.field, finding.remedy.value) == ("time", "day")
    assert "time" not in kinds(problem_of(frame, time="day"))
