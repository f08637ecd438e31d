import numpy as np
import polars as pl
import pytest

from baseliner.ingest.leaks import target_findings
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Reading

ROWS = 2000
RANDOM = np.random.default_rng(0)
A, B, C = RANDOM.normal(size=(3, ROWS))
LEFT = RANDOM.random(ROWS) < 1 / (1 + np.exp(1.5 - 2 * A))
RARE = RANDOM.random(ROWS) < 0.01


def findings(target, **columns):
    frame = pl.DataFrame(columns | {"y": np.asarray(target, float)}, nan_to_null=True)
    described = profile_frame(frame, Reading(format="csv")).columns
    return target_findings(frame, described, "y", list(columns))


def leaks(target, **columns):
    return [set(finding.remedy.value) for finding in findings(target, **columns) if finding.kind == "leak"]


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        (LEFT, np.where(LEFT, B, np.nan)),
        (LEFT, np.where(LEFT & (C < 0.5), B, np.nan)),
        (LEFT, np.where(LEFT, "closed", np.where(B > 0, "open", "new"))),
        (LEFT, np.where(LEFT, 2.0, np.where(B > 0, 1.0, 3.0))),
        (RARE, np.where(RARE, 10 + B, B)),
        (np.exp(2 * B), B + 0.01 * C),
    ],
    ids=["gaps", "gaps on one side", "status", "status code", "rare class", "monotone"],
)
def test_a_column_that_gives_the_target(target, leak):
    assert leaks(target, honest=A, leak=leak) == [{"leak"}]


@pytest.mark.parametrize("target", [np.exp(B) + np.exp(C), np.exp(B) * np.exp(C), np.exp(B) > np.exp(C)])
def test_columns_that_give_it_together(target):
    proxy = target + target.std() * A
    assert leaks(target, proxy=proxy, b=np.exp(B), c=np.exp(C), noise=A[::-1]) == [{"b", "c"}]


def test_strong_honest_predictors_and_ids_raise_nothing():
    ids = [str(row) for row in range(ROWS)]
    assert findings(LEFT, a=A, b=np.where(LEFT | (C > 0), B, np.nan), ids=ids) == []
    assert findings(3 * A + B + 0.3 * C, a=A, b=B, ids=ids) == []


@pytest.mark.parametrize(("rows", "positives"), [(20, 10), (40, 3), (72, 25), (60, None)])
def test_wide_noise_raises_no_alarm(rows, positives):
    random = np.random.default_rng(rows)
    noise = {f"x{index}": values for index, values in enumerate(random.normal(size=(3000, rows)))}
    assert leaks(np.arange(rows) < positives if positives else random.normal(size=rows), **noise) == []


def test_imbalance():
    (finding,) = findings(RARE, a=A)
    assert (finding.kind, finding.remedy.field) == ("imbalance", "class_weight")
    assert f"{RARE.sum()} rows" in finding.message
