"""The rows on which a run was most wrong."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.ingest.cells import as_text
from baseliner.modeling.diagnostics.classes import called
from baseliner.modeling.diagnostics.records import Mistake, Mistakes, Value
from baseliner.modeling.intervals import Floats
from baseliner.modeling.predictions import Predictions

MOST = 40
MAX_CELL_LENGTH = 200


def mistakes(
    predictions: Predictions, frame: pl.DataFrame, classes: Sequence[str], threshold: float | None
) -> Mistakes:
    """`frame` holds the predictions' rows, with the columns to show."""
    actual, score = predictions.actual, predictions.score
    truths: list[Value]
    calls: list[Value]
    if predictions.task == "regression":
        wrong, figure = None, actual - score
        worst = _largest(np.abs(figure), np.arange(len(actual)), MOST)
        truths, calls = actual[worst].tolist(), score[worst].tolist()
    else:
        predicted = called(predictions, threshold)
        wrong = np.flatnonzero(predicted != actual)
        if threshold is None:
            figure = score.max(axis=1)
            worst = _largest(figure, wrong, MOST)
        else:
            # Each kind gets its own places: with a rare class, misses would otherwise take them all.
            figure, surprise = score, np.abs(actual - score)
            worst = np.concatenate([_largest(surprise, wrong[actual[wrong] == k], MOST // 2) for k in (1, 0)])
        truths, calls = [classes[int(k)] for k in actual[worst]], [classes[k] for k in predicted[worst]]
    shown = frame[worst].with_columns(pl.col(pl.String).str.slice(0, MAX_CELL_LENGTH))
    found = map(Mistake, predictions.row[worst].tolist(), truths, calls, figure[worst].tolist(), cells(shown))
    return Mistakes(
        task=predictions.task,
        threshold=threshold,
        rows=len(actual),
        wrong=None if wrong is None else len(wrong),
        columns=tuple(frame.columns),
        mistakes=tuple(found),
    )


def cells(frame: pl.DataFrame) -> list[tuple[Value, ...]]:
    """The rows as plain values, with dates as text."""
    return frame.with_columns(as_text(series) for series in frame if series.dtype == pl.Datetime).rows()


def _largest(size: Floats, among: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    return among[np.argsort(-size[among], kind="stable")[:count]]
