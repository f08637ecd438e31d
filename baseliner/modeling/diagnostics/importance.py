"""Permutation importance: how much worse a model does on unseen rows once a column is shuffled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.modeling.diagnostics.records import ColumnImportance, Importance
from baseliner.modeling.diagnostics.strength import ranked_columns
from baseliner.modeling.intervals import UNDEFINED, Floats, Measure, interval
from baseliner.modeling.metric_catalog import LEAD_METRIC
from baseliner.modeling.metrics import measure
from baseliner.modeling.model import Model
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate

MAX_COLUMNS = 100
# A smaller table is shuffled several times over, which averages the shuffle's luck out.
SHUFFLED_ROWS = 20_000
MAX_REPEATS = 5
BATCH_CELLS = 20_000_000


class Trial(NamedTuple):
    """A model, some rows that it was not fitted on, and its predictions for them."""

    model: Model
    frame: pl.DataFrame
    predictions: Predictions


def permutation_importance(trials: Sequence[Trial], progress: Callable[[float, str], None]) -> Importance:
    """Columns are shuffled within each trial. The intervals are paired, row by row."""
    ranked = ranked_columns(*(trial.model for trial in trials))
    columns = ranked[:MAX_COLUMNS]
    intact = _joined([trial.predictions for trial in trials])
    repeats = int(np.clip(SHUFFLED_ROWS // len(intact.row), 1, MAX_REPEATS))
    loss, lead = "rmse" if intact.task == "regression" else "log_loss", LEAD_METRIC[intact.task]
    before = {name: measure(intact, name) for name in (loss, lead)}
    random = np.random.default_rng(0)
    shuffles = [column for column in columns for _ in range(repeats)]
    streams = [_shuffled_scores(trial, shuffles, random) for trial in trials]
    found = []
    for done, column in enumerate(columns):
        progress(done / len(columns), f"Shuffling {column}")
        after = [replace(intact, score=np.concatenate(list(map(next, streams)))) for _ in range(repeats)]
        rise = _change(before[loss], [measure(each, loss) for each in after], 1, intact)
        fall = _change(before[lead], [measure(each, lead) for each in after], -1, intact)
        found.append(ColumnImportance(column, rise, fall))
    return Importance(
        loss=loss,
        lead=lead,
        rows=len(intact.row),
        repeats=repeats,
        left_out=len(ranked) - len(columns),
        columns=tuple(sorted(found, key=lambda each: -(each.loss.value or 0))),
    )


def _joined(parts: Sequence[Predictions]) -> Predictions:
    def join(name: str) -> NDArray[np.generic] | None:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    joined = {name: join(name) for name in vars(parts[0])}
    joined["fold"] = np.repeat(np.arange(len(parts)), [len(part.row) for part in parts])
    return Predictions(**joined)  # type: ignore[arg-type]


def _shuffled_scores(trial: Trial, shuffles: Sequence[str], random: np.random.Generator) -> Iterator[Floats]:
    """The scores with each of these columns shuffled in turn.

    Many copies of the rows are scored in one call, since on a wide table a call costs more than its rows.
    """
    frame, rows = trial.frame, trial.frame.height
    batch = max(1, BATCH_CELLS // (rows * frame.width))
    for start in range(0, len(shuffles), batch):
        names = shuffles[start : start + batch]
        unmoved = np.tile(np.arange(rows), len(names))
        moved = {name: unmoved.copy() for name in dict.fromkeys(names)}
        for copy, name in enumerate(names):
            moved[name][copy * rows : (copy + 1) * rows] = random.permutation(rows)
        columns = [frame.get_column(name).gather(order) for name, order in moved.items()]
        scores = np.split(trial.model.predict(frame[unmoved].with_columns(columns)), len(names))
        del moved, columns, unmoved
        yield from scores


def _change(
    before: Measure | None, after: Sequence[Measure | None], sign: int, rows: Predictions
) -> Estimate:
    shuffled = [each for each in after if each]
    if before is None or not shuffled:
        return UNDEFINED
    value = float(np.mean([each.value - before.value for each in shuffled]))
    influence = np.mean([each.influence - before.influence for each in shuffled], axis=0)
    return interval(Measure(sign * value + 0.0, sign * influence), rows.block, cross_validated=True)
