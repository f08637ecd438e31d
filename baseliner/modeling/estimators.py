"""scikit-learn estimators over the path solver: all folds and the final fit share each pass over the data."""

from typing import Any, Self
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits, Scaler
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.path import fit_path
from baseliner.modeling.solver.scoring import mean_loss
from baseliner.modeling.solver.sweep import Loss

_ACCEPTED = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}


class _PathCV(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        lambdas: int | ArrayLike = 50,
        l1_ratio: float = 1.0,
        cv: Any = 5,
        scaler: Scaler = "standard",
    ) -> None:
        self.lambdas = lambdas
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.scaler = scaler

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Array, y: Array, loss: Loss, groups: ArrayLike | None) -> None:
        splits = list(check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups))
        counts = [np.bincount(train, minlength=len(y)) for train, _ in splits]
        fits = Fits(Design(X), y, loss, [*counts, np.ones(len(y), int)], self.scaler)
        if isinstance(self.lambdas, int | np.integer):
            self.lambdas_ = fits.penalty_grid(self.l1_ratio, int(self.lambdas))
        else:
            self.lambdas_ = np.array(self.lambdas, np.float64, ndmin=1)
        path = fit_path(fits, self.lambdas_, self.l1_ratio)
        self.losses_ = np.array([mean_loss(fits, path, fit, test) for fit, (_, test) in enumerate(splits)])
        best = np.average(self.losses_, axis=0, weights=[len(test) for _, test in splits]).argmin()
        self.lambda_, self.fill_, self.coef_path_ = self.lambdas_[best], path.fill[-1], path.coef[-1].copy()
        self.coef_, self.intercept_ = self.coef_path_[best], path.intercept[-1, best]
        if not path.converged[-1, best]:
            warn("The fit did not converge. Use a larger penalty.", ConvergenceWarning, stacklevel=3)

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        scores: Array = np.where(np.isnan(X), self.fill_, X) @ self.coef_.T + self.intercept_
        return scores


class LogisticPathCV(ClassifierMixin, _PathCV):  # type: ignore[misc]
    """Logistic regression, or softmax for many classes, at the penalty with the least held-out log loss.

    `lambdas` is the penalties, or how many to try. Each fold fills NaN and scales on its own training rows.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, labels = validate_data(self, X, y, **_ACCEPTED)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class. A classifier needs rows of at least two.")
        self._fit(table, codes, "logistic" if len(self.classes_) == 2 else "softmax", groups)
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Array:
        scores = self._scores(X)
        return np.asarray(expit(scores * [-1, 1]) if len(self.classes_) == 2 else softmax(scores, axis=1))

    def predict(self, X: ArrayLike) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class LinearPathCV(RegressorMixin, _PathCV):  # type: ignore[misc]
    """Least squares at the penalty with the least held-out squared error. Settings as in `LogisticPathCV`."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, target = validate_data(self, X, y, y_numeric=True, **_ACCEPTED)
        self._fit(table, target, "squared", groups)
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._scores(X)
