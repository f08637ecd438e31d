"""Each diagnostic against scikit-learn, SciPy or brute force."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from baseliner.errors import UserError
from baseliner.modeling.diagnostics import collinearity as collinearity_module
from baseliner.modeling.diagnostics.classes import class_report
from baseliner.modeling.diagnostics.clouds import cloud, trend
from baseliner.modeling.diagnostics.collinearity import collinearity
from baseliner.modeling.diagnostics.levels import split_levels
from baseliner.modeling.diagnostics.mistakes import mistakes
from baseliner.modeling.diagnostics.residuals import normal_quantiles, residuals
from baseliner.modeling.diagnostics.segments import segments
from baseliner.modeling.features import Factor, Features, Term
from baseliner.modeling.predictions import Predictions


def predictions(task, rows=600):
    random = np.random.default_rng(1)
    place = {"row": 2 * np.arange(rows), "fold": np.arange(rows) % 3}
    if task == "regression":
        score = random.normal(size=rows)
        return Predictions(
            **place, actual=score + random.normal(size=rows), score=score, baseline=np.zeros(rows)
        )
    score = random.dirichlet(np.ones(2 if task == "binary" else 4), rows)
    actual = (random.random((rows, 1)) > score.cumsum(axis=1)).sum(axis=1).astype(float)
    return Predictions(**place, actual=actual, score=score[:, 1].round(2) if task == "binary" else score)


def numeric_features(frame):
    return Features(
        tuple(frame.columns), tuple(Term(name, (Factor(name, "value"),)) for name in frame.columns)
    )


@pytest.mark.parametrize(("task", "threshold"), [("binary", 0.3), ("binary", 0.5), ("multiclass", None)])
def test_class_report_matches_scikit_learn(task, threshold):
    found = predictions(task)
    called = found.score.argmax(axis=1) if threshold is None else found.score >= threshold
    report = class_report(found, list("abcd")[: int(found.actual.max()) + 1], threshold)
    assert np.array_equal(report.counts, metrics.confusion_matrix(found.actual, called))
    ours = [(each.precision.value, each.recall.value, each.f1, each.support) for each in report.classes]
    assert np.allclose(np.transpose(ours), metrics.precision_recall_fscore_support(found.actual, called))


def test_precision_is_undefined_where_nothing_is_flagged():
    positive = class_report(predictions("binary"), ["no", "yes"], 1.5).classes[1]
    assert positive.precision.value is None
    assert positive.recall.value == 0


def test_segments_match_scikit_learn_within_each_level():
    found = predictions("binary")
    levels = np.random.default_rng(2).choice(["a", "b", "(missing)"], 600)
    column = pl.Series("c", levels).replace("(missing)", None)
    view = segments(found, column, [])
    assert sum(each.rows for each in view.segments) == 600
    for each in view.segments:
        inside = levels == each.level
        by_fold = [inside & (found.fold == k) for k in range(3)]
        auc = np.mean([metrics.roc_auc_score(found.actual[rows], found.score[rows]) for rows in by_fold])
        assert each.metrics["roc_auc"].value == pytest.approx(auc)
        assert each.metrics["roc_auc"].low < auc < each.metrics["roc_auc"].high
        brier = metrics.brier_score_loss(found.actual[inside], found.score[inside])
        assert each.metrics["brier"].value == pytest.approx(brier)
        assert each.actual == pytest.approx(found.actual[inside].mean())


@given(st.lists(st.one_of(st.none(), st.integers(0, 30), st.floats(-1e9, 1e9)), min_size=1, max_size=120))
def test_ranges_hold_every_row_once_in_order_and_keep_equal_values_together(values):
    series = pl.Series([value if value is None else float(value) for value in values], dtype=pl.Float64)
    codes, labels = split_levels(series)
    assert sorted(set(codes.tolist())) == list(range(len(labels)))
    assert len(set(labels)) == len(labels)
    groups = [series.filter(codes == code) for code, label in enumerate(labels) if label != "(missing)"]
    assert sum(map(len, groups)) == series.count()
    assert all(groups[k].max() < groups[k + 1].min() for k in range(len(groups) - 1))


def test_levels_pool_the_rare_and_name_their_ranges():
    codes, labels = split_levels(pl.Series(["b", "a", "b", "c", None, "d"]), most=2)
    assert [labels[code] for code in codes] == ["b", "a", "b", "(other)", "(missing)", "(other)"]
    assert split_levels(pl.Series(np.arange(100.0)))[1][:2] == ["0 to 19", "20 to 39"]
    days = pl.Series([datetime.fromisoformat("2026-01-01") + timedelta(day) for day in range(50)])
    assert split_levels(days)[1][0] == "2026-01-01 to 2026-01-10"


def test_a_cloud_counts_every_row_and_keeps_the_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    x[77], y[78] = 30, np.nan
    points = cloud(x, y, np.arange(len(x)), side=20)
    assert len(points.x) <= 400
    assert sum(points.count) == len(x) - 1
    assert points.count[points.row.index(77)] == 1
    assert np.allclose(points.y, y[list(points.row)], atol=1e-4)


def test_a_trend_is_the_binned_mean():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    expected = y[np.argsort(x)].reshape(20, 50).mean(axis=1)
    assert np.allclose(trend(x, y).y, expected, atol=1e-4)


@pytest.mark.parametrize("rows", [40, 20_000])
def test_normal_quantiles_match_scipy_and_reach_both_ends(rows):
    residual = np.random.default_rng(0).standard_t(4, rows)
    points = normal_quantiles(residual)
    expected = stats.norm.ppf(stats.mstats.plotting_positions(np.arange(rows), 0.375, 0.375))
    ordered = np.sort(stats.zscore(residual))
    ranks = np.abs(expected[:, None] - np.array(points.x)).argmin(axis=0)
    assert np.allclose(points.y, ordered[ranks], atol=1e-3)
    assert (ranks[0], ranks[-1]) == (0, rows - 1)
    assert len(ranks) <= 300


def test_residuals_are_actual_minus_predicted():
    found = predictions("regression")
    levels = np.where(found.score > 0, "high", "low")
    view = residuals(found, pl.Series("c", levels), [])
    error = found.actual - found.score
    assert np.allclose(view.by_prediction.y, error, atol=1e-4)
    for each in view.spreads:
        assert each.mean.value == pytest.approx(error[levels == each.level].mean())
        assert each.quantiles[2] == pytest.approx(np.median(error[levels == each.level]))


def test_mistakes_are_the_most_confident_of_each_kind():
    found = predictions("binary")
    view = mistakes(found, pl.DataFrame({"place": np.arange(600.0)}), ["no", "yes"], 0.4)
    assert view.wrong == np.sum((found.score >= 0.4) != found.actual)
    missed = [each.score for each in view.mistakes if each.actual == "yes"]
    alarms = [each.score for each in view.mistakes if each.actual == "no"]
    assert missed == sorted(found.score[found.actual == 1])[:20]
    assert alarms == sorted(found.score[found.actual == 0], reverse=True)[:20]
    assert all(each.values == (each.row / 2,) for each in view.mistakes)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_the_worst_mistake_comes_first(task):
    found = predictions(task)
    if task == "regression":
        badness = np.abs(found.actual - found.score)
    else:
        badness = found.score.max(axis=1) * (found.score.argmax(axis=1) != found.actual)
    view = mistakes(found, pl.DataFrame({"c": np.zeros(600)}), list("abcd"), None)
    assert [each.row for each in view.mistakes] == found.row[np.argsort(-badness)[:40]].tolist()


def test_collinearity_matches_regressions_of_each_feature_on_the_rest(monkeypatch):
    monkeypatch.setattr(collinearity_module, "CHUNK_CELLS", 500)
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 5)) @ random.normal(size=(5, 5)) + [0, 1e6, 0, 0, 0]
    values[:30, 2] = np.nan
    frame = pl.DataFrame(values, list("abcde")).with_columns(flat=0.1)
    view = collinearity(numeric_features(frame), frame, np.ones(6))
    values[:30, 2] = np.nanmean(values[:, 2])
    correlation = np.corrcoef(values.T)
    assert len(view.features) == 5
    for each in view.features:
        k = "abcde".index(each.feature)
        rest = np.delete(values, k, axis=1)
        assert each.vif == pytest.approx(
            1 / (1 - LinearRegression().fit(rest, values[:, k]).score(rest, values[:, k]))
        )
        assert abs(each.correlation) == pytest.approx(np.abs(np.delete(correlation[k], k)).max())
    assert view.condition == pytest.approx(np.linalg.cond(stats.zscore(values)))
    order = ["abcde".index(name) for name in view.names]
    assert np.allclose(view.correlations, correlation[np.ix_(order, order)], atol=1e-4)


def test_exact_collinearity_is_named_and_spares_the_other_features():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), list("abc"))
    frame = frame.with_columns(total=pl.col("a") + pl.col("b"))
    view = collinearity(numeric_features(frame), frame, np.ones(4))
    assert {each.feature for each in view.features if each.vif is None} == {"a", "b", "total"}
    assert view.features[-1].vif == pytest.approx(1, abs=0.05)
    assert view.condition is None
    with pytest.raises(UserError, match="two features"):
        collinearity(numeric_features(frame[["a"]]), frame, np.ones(1))
