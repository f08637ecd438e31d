"""A run's metrics within each level of a column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from baseliner.modeling.diagnostics.levels import split_levels
from baseliner.modeling.diagnostics.records import Segment, Segments
from baseliner.modeling.metrics import estimate_metrics
from baseliner.modeling.predictions import Predictions


def segments(predictions: Predictions, column: pl.Series, choices: Sequence[str]) -> Segments:
    codes, labels = split_levels(column)
    found = [_segment(label, predictions.take(np.flatnonzero(codes == k))) for k, label in enumerate(labels)]
    return Segments(column.name, tuple(choices), tuple(found))


def _segment(label: str, part: Predictions) -> Segment:
    many = part.task == "multiclass"
    actual, predicted = (None if many else float(values.mean()) for values in (part.actual, part.score))
    return Segment(label, len(part.row), actual, predicted, estimate_metrics(part))
