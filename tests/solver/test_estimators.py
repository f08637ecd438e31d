"""The scikit-learn estimators, and what importing the package costs."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from baseliner import LinearPathCV, LogisticPathCV
from tests.solver.reference import table


@pytest.mark.parametrize("estimator", [LogisticPathCV(), LinearPathCV()], ids=str)
def test_scikit_learn_accepts_the_estimator(estimator):
    check_estimator(estimator, on_skip=None)


def test_the_regressor_chooses_as_a_pipeline_would():
    X, y = table(0, 120, 30, "squared")
    groups, cv = np.arange(120) // 4, GroupKFold(3)
    model = LinearPathCV(lambdas=8, cv=cv).fit(X, y, groups)
    pipelines = [make_pipeline(StandardScaler(), Lasso(penalty, tol=1e-9)) for penalty in model.lambdas_]
    scoring = "neg_mean_squared_error"
    errors = -np.array([cross_val_score(p, X, y, groups=groups, cv=cv, scoring=scoring) for p in pipelines])
    assert 2 * model.losses_ == pytest.approx(errors.T, rel=1e-3)
    assert model.predict(X) == pytest.approx(
        pipelines[errors.mean(axis=1).argmin()].fit(X, y).predict(X), rel=1e-4
    )


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_the_classifier_gives_the_probabilities_of_a_pipeline(loss):
    X, y = table(1, 200, 6, loss)
    labels = np.array(["stay", "leave", "pause"])[y]
    model = LogisticPathCV(l1_ratio=0).fit(X, labels)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (200 * model.lambda_), tol=1e-9))
    assert model.predict_proba(X) == pytest.approx(pipeline.fit(X, labels).predict_proba(X), abs=2e-4)


def test_a_fit_that_does_not_converge_warns():
    with pytest.warns(ConvergenceWarning):
        LogisticPathCV(lambdas=[0]).fit(np.arange(20.0)[:, None], np.arange(20) > 9)


def test_importing_the_package_loads_nothing_heavy():
    script = "import baseliner, sys; print(*sorted({'numpy', 'numba', 'sklearn'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
