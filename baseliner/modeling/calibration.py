"""Corrections that make a score mean what it says: a probability at the real base rate, or a mean."""

import numpy as np

from baseliner.modeling.features import Floats
from baseliner.modeling.model import respond

# Precisions of the priors that hold a calibration on few rows near "change nothing".
SLOPE_PRIOR, BIAS_PRIOR = 20.0, 2.0
RIGID = 1e12
FLATTEST = 0.05  # a slope of 0 or less would erase or reverse the ranking


def balancing_weights(actual: Floats, classes: int) -> Floats:
    """A weight for each class that gives all of them the same total."""
    counts = np.bincount(actual.astype(np.int8), minlength=classes)
    return np.asarray(len(actual) / (classes * counts.clip(min=1)))


def weight_offset(weights: Floats) -> Floats:
    """What to add to each output to undo class weights. Two classes have one output."""
    offset = -np.log(weights)
    return offset[..., 1:] - offset[..., :1] if weights.shape[-1] == 2 else offset


def smearing(residuals: Floats) -> float:
    """What to add to a predicted log so that its exponential is a mean, not a median (Duan's estimate)."""
    return float(np.logaddexp.reduce(residuals) - np.log(len(residuals)))


def log_ceiling(logs: Floats, time: Floats | None) -> float:
    """The most that a linear model may predict of a log target: the largest that it has seen.

    A row far outside the others is far off on the log scale, and many times too large once exponentiated.
    A target that grows over time may go on growing for as long again as these rows last.
    """
    if time is None or (early := time <= np.median(time)).all():
        return float(logs.max())
    return float(logs.max() + 2 * max(logs[~early].mean() - logs[early].mean(), 0))


def match_base_rate(margins: Floats, actual: Floats) -> Floats:
    """The bias with which each class's mean probability is its share of these rows."""
    return _fit(margins, actual, slope_prior=RIGID, bias_prior=1e-6)[1]


def calibrate(margins: Floats, actual: Floats, firmness: float = 1.0) -> tuple[float, Floats]:
    """Platt scaling: one slope, and a bias for each output. It keeps the order of two-class scores.

    `firmness` scales the priors: it is low where there is no reason to think the margins nearly right.
    """
    slope, bias = _fit(margins, actual, firmness * SLOPE_PRIOR, firmness * BIAS_PRIOR)
    return (slope, bias) if slope >= FLATTEST else (FLATTEST, match_base_rate(FLATTEST * margins, actual))


def _fit(margins: Floats, actual: Floats, slope_prior: float, bias_prior: float) -> tuple[float, Floats]:
    """Newton's method on the log loss of softmax(slope × margins + bias); margins are (rows, outputs)."""
    binary = margins.shape[1] == 1
    if binary:
        margins = np.hstack([np.zeros_like(margins), margins])
    own = np.arange(len(actual)), actual.astype(np.int8)
    prior = np.array([slope_prior, *[bias_prior] * margins.shape[1]])

    def evaluate(change: Floats) -> tuple[float, Floats]:
        chances = respond("softmax", (1 + change[0]) * margins + change[1:])
        return prior @ change**2 / 2 - np.log(np.maximum(chances[own], 1e-300)).sum(), chances

    change = np.zeros(len(prior))
    loss, chances = evaluate(change)
    for _ in range(50):
        centred = margins - (chances * margins).sum(axis=1, keepdims=True)
        totals, cross = chances.sum(axis=0), (chances * centred).sum(axis=0)
        gradient = np.r_[-centred[own].sum(), totals - np.bincount(own[1], minlength=len(totals))]
        hessian = np.diag(prior)
        hessian[0] += np.r_[(chances * centred**2).sum(), cross]
        hessian[1:] += np.c_[cross, np.diag(totals) - chances.T @ chances]
        step = np.linalg.solve(hessian, gradient + prior * change)
        if step @ hessian @ step < 1e-8:
            break
        while (trial := evaluate(change - step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        change, (loss, chances) = change - step, trial
    return float(1 + change[0]), change[2:] - change[1] if binary else change[1:]
