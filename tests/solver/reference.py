"""The solver's problem written out plainly in float64, and scikit-learn's answer to it."""

import warnings

import numpy as np
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge


def table(seed, rows, columns, loss, correlation=0.5):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.standard_normal((rows, columns))
    X += np.sqrt(correlation) * rng.standard_normal((rows, 1))
    signal = X[:, :5] @ rng.standard_normal((min(columns, 5), 3))
    if loss == "squared":
        y = 40 + 3 * (signal[:, 0] + rng.standard_normal(rows))
    else:
        y = (signal + rng.gumbel(size=signal.shape))[:, : 2 if loss == "logistic" else 3].argmax(axis=1)
        y[:12] = np.arange(12) // 4 % (2 if loss == "logistic" else 3)  # every class in every fold
    return X * rng.lognormal(0, 2, columns) + rng.normal(0, 5, columns), y


def folds(rows, count=3):
    return [np.arange(rows) % count != k for k in range(count + 1)]


def filled(X, rows):
    """The fit's rows with their own means in the gaps."""
    X = X[rows]
    present = ~np.isnan(X)
    return np.where(present, X, np.nansum(X, axis=0) / np.maximum(present.sum(axis=0), 1))


def spread(X):
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0.0)


def losses(loss, scores, y):
    if loss == "squared":
        return (scores - y) ** 2 / 2
    if loss == "logistic":
        return np.logaddexp(0, scores) - y * scores
    return logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]


def objective(loss, X, y, coef, intercept, penalty, l1_ratio):
    b = coef * spread(X)
    size = l1_ratio * np.abs(b).sum() + (1 - l1_ratio) / 2 * (b**2).sum()
    return losses(loss, X @ coef.T + intercept, y).mean() + penalty * size


def violation(loss, X, y, coef, intercept, penalty, l1_ratio, scale=None, weights=None):
    """The largest breach of the optimality conditions, on standardised columns."""
    scores, deviation = X @ coef.T + intercept, spread(X)
    if loss == "softmax":
        residual = softmax(scores, axis=1) - np.eye(scores.shape[1])[y]
    else:
        residual = ((scores if loss == "squared" else expit(scores)) - y)[:, None]
    residual *= 1 / len(y) if weights is None else weights[:, None] / weights.sum()
    scale, live = deviation if scale is None else scale, deviation > 0
    slope = residual.T @ (X - X.mean(axis=0)) + penalty * (1 - l1_ratio) * scale**2 * coef
    pull = penalty * l1_ratio * scale
    breach = np.where(coef == 0, np.abs(slope) - pull, np.abs(slope + np.sign(coef) * pull))
    return max((breach[:, live] / deviation[live]).max(initial=0), np.abs(residual.sum(axis=0)).max())


def assert_optimal(path, loss, X, y, masks, tolerance=2e-4):
    assert path.converged.all()
    for fit, rows in enumerate(masks):
        own, unit = filled(X, rows), y[rows].std() if loss == "squared" else 1
        assert not path.coef[fit][..., spread(own) == 0].any()
        for step, penalty in enumerate(path.lambdas):
            model = path.coef[fit, step], path.intercept[fit, step]
            breach = violation(loss, own, y[rows], *model, penalty, path.l1_ratio)
            assert breach < tolerance * unit, f"{breach:.2e} in fit {fit} at step {step}"


def scikit_learn(loss, X, y, penalty, l1_ratio):
    """Coefficients and intercept in the units of X."""
    centre, deviation = X.mean(axis=0), X.std(axis=0)
    if loss != "squared":
        solver = "saga" if l1_ratio else "newton-cholesky"
        model = LogisticRegression(
            C=1 / (penalty * len(y)),
            l1_ratio=l1_ratio,
            solver=solver,
            tol=1e-9,
            max_iter=20_000,
            random_state=0,
        )
    elif l1_ratio:
        model = ElasticNet(penalty, l1_ratio=l1_ratio, tol=1e-12, max_iter=100_000)
    else:
        model = Ridge(penalty * len(y))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit((X - centre) / deviation, y)
    coef = model.coef_ / deviation
    intercept = model.intercept_ - coef @ centre
    return (coef[0], intercept[0]) if loss == "logistic" else (coef, intercept)
