"""Outcomes and out-of-fold scores along the time column."""

import numpy as np
import polars as pl

from baseliner.modeling.diagnostics.records import Timeline
from baseliner.modeling.intervals import mean_estimate
from baseliner.modeling.predictions import Predictions

MAX_POINTS = 700
MIN_FOR_A_SHARE = 100  # rows; a share of fewer is mostly noise


def timeline(predictions: Predictions, time: pl.Series) -> Timeline:
    least = MIN_FOR_A_SHARE if predictions.task == "binary" else 1
    size = max(least, int(np.ceil(len(time) / MAX_POINTS)))
    frame = pl.DataFrame({"times": time, "actual": predictions.actual, "predicted": predictions.score})
    # The lowest rank keeps the rows of one moment in one point.
    points = (
        frame.drop_nulls("times")
        .group_by(point=(pl.col("times").rank("min") - 1) // size)
        .agg(pl.col("times").min(), pl.col("actual", "predicted").mean(), rows=pl.len())
        .sort("point")
        .drop("point")
    )
    if time.dtype.is_temporal():
        points = points.with_columns(pl.col("times").dt.to_string("iso:strict"))
    bias = mean_estimate(predictions.score - predictions.actual, predictions.block)
    return Timeline(**points.to_dict(as_series=False), bias=bias)
