"""A model's score over two columns, with every other column held at its typical value."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from baseliner.modeling.diagnostics.clouds import cloud, shorten
from baseliner.modeling.diagnostics.records import Surface
from baseliner.modeling.features import numbers
from baseliner.modeling.intervals import Floats
from baseliner.modeling.model import Model
from baseliner.modeling.predictions import Predictions

SIDE = 50
POINTS = 3000  # shared among the classes
MARGIN = 0.03


def surface(
    model: Model, frame: pl.DataFrame, predictions: Predictions, x: str, y: str, choices: Sequence[str]
) -> Surface:
    """`frame` holds the predictions' rows, with the model's columns."""
    across, up = numbers(frame[x]), numbers(frame[y])
    xs, ys = _axis(across), _axis(up)
    typical = pl.DataFrame([_typical(series) for series in frame])
    grid = typical[np.zeros(SIDE**2, np.int64)]
    score = model.predict(
        grid.with_columns(pl.Series(x, np.tile(xs, SIDE)), pl.Series(y, np.repeat(ys, SIDE)))
    )
    likeliest = None
    if score.ndim == 2:
        likeliest = tuple(map(tuple, score.argmax(axis=1).reshape(SIDE, -1).tolist()))
        score = score.max(axis=1)
    groups = [predictions.actual == k for k in range(len(model.classes))] or [np.ones(frame.height, bool)]
    side = math.isqrt(POINTS // len(groups))
    flat = shorten(score)
    return Surface(
        x=x,
        y=y,
        choices=tuple(choices),
        labels=model.classes,
        xs=xs,
        ys=ys,
        score=tuple(flat[start : start + SIDE] for start in range(0, len(flat), SIDE)),
        likeliest=likeliest,
        clouds=tuple(cloud(across[rows], up[rows], predictions.row[rows], side) for rows in groups),
    )


def _axis(values: Floats) -> tuple[float, ...]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = MARGIN * ((high - low) or 1)
    return shorten(np.linspace(low - margin, high + margin, SIDE))


def _typical(series: pl.Series) -> pl.Series:
    """The median, or the commonest level."""
    if series.dtype == pl.String:
        return series.mode().sort(nulls_last=True).head(1)
    return pl.Series(series.name, [series.median()], series.dtype)
