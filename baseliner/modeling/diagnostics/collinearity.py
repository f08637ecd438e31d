"""How far the features repeat each other: correlations, variance inflation and the condition number."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.errors import UserError
from baseliner.modeling.diagnostics.records import Collinearity, Inflation
from baseliner.modeling.features import Features
from baseliner.modeling.intervals import Floats

MAX_FEATURES = 400
ROWS_TO_A_FEATURE = 3  # with fewer, features determine each other by chance alone
IN_THE_MATRIX = 20
CHUNK_CELLS = 8_000_000
SINGULAR = 1e-10  # an eigenvalue this small against the largest is zero but for rounding


def collinearity(features: Features, frame: pl.DataFrame, strength: Floats) -> Collinearity:
    """Examines the strongest features, on every row. A missing value counts as its feature's mean."""
    most = min(MAX_FEATURES, max(2, frame.height // ROWS_TO_A_FEATURE))
    kept = np.sort(np.argsort(-strength, kind="stable")[:most])
    scatter = _scatter(features, frame, kept)
    varying = np.flatnonzero(scatter.diagonal() > 0)
    if len(varying) < 2:
        raise UserError("Collinearity needs two features that vary, and this run has fewer.")
    names = [features.names[place] for place in kept[varying]]
    spread = np.sqrt(scatter.diagonal()[varying])
    correlation = (scatter[np.ix_(varying, varying)] / np.outer(spread, spread)).clip(-1, 1)

    values, vectors = np.linalg.eigh(correlation)
    null = values < SINGULAR * values[-1]
    vif = np.square(vectors[:, ~null]) @ (1 / values[~null])
    vif[np.square(vectors[:, null]).sum(axis=1) > 1e-8] = np.inf
    closest = (np.abs(correlation) - 2 * np.eye(len(names))).argmax(axis=1)
    nearness = correlation[np.arange(len(names)), closest]
    order = np.lexsort((-np.abs(nearness), -vif))
    shown = _neighbours_together(np.argsort(-np.abs(nearness), kind="stable")[:IN_THE_MATRIX], correlation)
    return Collinearity(
        rows=frame.height,
        left_out=features.size - len(kept),
        condition=None if null.any() else float(np.sqrt(values[-1] / values[0])),
        features=tuple(
            Inflation(
                names[k],
                float(vif[k]) if np.isfinite(vif[k]) else None,
                names[closest[k]],
                float(nearness[k]),
            )
            for k in order
        ),
        names=tuple(names[k] for k in shown),
        correlations=tuple(map(tuple, correlation[np.ix_(shown, shown)].round(4).tolist())),
    )


def _scatter(features: Features, frame: pl.DataFrame, kept: NDArray[np.int64]) -> Floats:
    """Centred sums of products, in two passes over chunks so that the whole matrix is never held."""
    rows = max(1, CHUNK_CELLS // features.size)
    total, count = np.zeros(len(kept)), np.zeros(len(kept))
    low, high = np.full(len(kept), np.nan), np.full(len(kept), np.nan)
    for chunk in frame.iter_slices(rows):
        matrix = features.matrix(chunk)[:, kept]
        total += np.nansum(matrix, axis=0)
        count += np.isfinite(matrix).sum(axis=0)
        low, high = np.fmin(low, np.fmin.reduce(matrix)), np.fmax(high, np.fmax.reduce(matrix))
    # The mean of a constant can differ from it by rounding, which would pass for variation.
    mean = np.where(low == high, low, total / np.maximum(count, 1))
    scatter = np.zeros((len(kept), len(kept)))
    for chunk in frame.iter_slices(rows):
        centred = np.nan_to_num(features.matrix(chunk)[:, kept] - mean, copy=False)
        scatter += centred.T @ centred
    return scatter


def _neighbours_together(places: NDArray[np.int64], correlation: Floats) -> list[int]:
    """Each feature is followed by the most correlated one left, so that families show as blocks."""
    order, left = [int(places[0])], places[1:].tolist()
    while left:
        order.append(left.pop(int(np.abs(correlation[order[-1], left]).argmax())))
    return order
