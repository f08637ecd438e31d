"""What a regression leaves unexplained: actual minus predicted, out of fold."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import polars as pl

from baseliner.modeling.diagnostics.clouds import cloud, shorten, trend
from baseliner.modeling.diagnostics.levels import split_levels
from baseliner.modeling.diagnostics.records import Residuals, Spread, Trend
from baseliner.modeling.features import numbers
from baseliner.modeling.intervals import Floats, mean_estimate
from baseliner.modeling.predictions import Predictions

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
NORMAL_POINTS = 300


def residuals(predictions: Predictions, column: pl.Series, choices: Sequence[str]) -> Residuals:
    score, row = predictions.score, predictions.row
    residual = predictions.actual - score
    values = numbers(column) if column.dtype.is_numeric() else None
    codes, labels = split_levels(column)
    spreads = []
    for code, label in enumerate(labels):
        rows = np.flatnonzero(codes == code)
        block = None if predictions.block is None else predictions.block[rows]
        quantiles = tuple(np.quantile(residual[rows], QUANTILES).tolist())
        spreads.append(Spread(label, len(rows), mean_estimate(residual[rows], block), quantiles))
    return Residuals(
        rows=len(row),
        fit=cloud(score, predictions.actual, row),
        by_prediction=cloud(score, residual, row),
        trend=trend(score, residual),
        normal=normal_quantiles(residual),
        column=column.name,
        choices=tuple(choices),
        by_column=None if values is None else cloud(values, residual, row),
        column_trend=None if values is None else trend(values, residual),
        spreads=tuple(spreads),
    )


def normal_quantiles(residual: Floats) -> Trend:
    """A Q-Q plot at Blom's positions, thinned evenly along the normal axis so that the tails stay whole."""
    normal, rows = NormalDist(), len(residual)
    ranks = np.arange(rows)
    if rows > NORMAL_POINTS:
        end = normal.inv_cdf(0.625 / (rows + 0.25))
        shares = np.array([normal.cdf(z) for z in np.linspace(end, -end, NORMAL_POINTS)])
        ranks = np.unique(np.rint(shares * (rows + 0.25) - 0.625).astype(np.int64))
    expected = np.array([normal.inv_cdf(share) for share in (ranks + 0.625) / (rows + 0.25)])
    standardised = (np.sort(residual)[ranks] - residual.mean()) / (residual.std() or 1)
    return Trend(shorten(expected), shorten(standardised))
