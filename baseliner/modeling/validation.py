"""Choose how a table is split, from its schema, and say what the choice means for the scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.ids import ROW_NUMBER
from baseliner.ingest.names import counted
from baseliner.ingest.records import Finding, Profile
from baseliner.modeling.delay import positive_span
from baseliner.modeling.features import Floats, numbers
from baseliner.modeling.keys import column_keys, content_keys
from baseliner.modeling.older_splits import OlderSplitter
from baseliner.modeling.proposal import repeats
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.sentences import days_in_words
from baseliner.modeling.splits import MIN_FOLDS, Fold, Rows, Splitter

MIN_ROWS_FOR_HOLDOUT = 1000
MIN_CLASS_ROWS_FOR_HOLDOUT = 25
SHORT_DELAY = 0.9  # of the time that an id stays positive; the rest allows for the lengths of months

Way = tuple[Splitter, list[Finding]]


@dataclass(frozen=True)
class Split:
    splitter: Splitter
    rows: Rows  # outside the holdout
    holdout: Rows
    folds: tuple[Fold, ...]
    notes: tuple[Finding, ...]


def split_table(
    frame: pl.DataFrame,
    profile: Profile,
    settings: TrainingSettings,
    classes: Floats | None,
    labelled: Rows,
    version: int,
) -> Split:
    """The first way to split that the table has enough rows and periods for."""
    plain = _splitter(frame, profile, settings, classes)
    ways: list[Way]
    if version < 2:
        plain = OlderSplitter(**vars(plain))
        ways = [(plain, []), *_by_id(plain, settings, settings.row == "snapshot")]
    else:
        ways = list(_ways(frame, profile, settings, plain))
    for splitter, notes in ways:
        rows, holdout = _hold_out(splitter, labelled, settings, notes)
        folds = splitter.folds(rows, settings.folds)
        if len(folds) >= MIN_FOLDS and all(splitter.can_fit(fold.train) for fold in folds):
            return Split(
                splitter, rows, holdout, tuple(folds), (*notes, *_fold_notes(splitter, folds, settings))
            )
    cause, remedy = _shortage(splitter, settings)
    raise UserError(f"The rows cannot be split into folds: {cause}. {remedy}")


def _splitter(
    frame: pl.DataFrame, profile: Profile, settings: TrainingSettings, classes: Floats | None
) -> Splitter:
    # Row numbers change whenever a table is exported in another order.
    content = [c for c in profile.columns if c.name != settings.target and c.left_out != ROW_NUMBER]
    names = [column.name for column in content]
    time = None if settings.time is None else numbers(frame.get_column(settings.time))
    if (owner := settings.group or settings.id) is not None:
        keys = column_keys(frame.get_column(owner))
        if (blank := keys == 0).any():
            keys[blank] = content_keys(frame.filter(blank), names)
        return Splitter(settings.seed, keys, keys, classes, time, grouped=settings.group is not None)
    places = np.arange(frame.height, dtype=np.uint64)
    keys = content_keys(frame, names) if time is None else places
    # Where the columns allow few combinations, equal rows are chance and not copies.
    combinations = sum(math.log10(max(1, column.distinct + bool(column.missing))) for column in content)
    units = places if combinations < math.log10(frame.height) + 1 else keys
    return Splitter(settings.seed, keys, units, classes, time, grouped=False)


def _ways(
    frame: pl.DataFrame, profile: Profile, settings: TrainingSettings, plain: Splitter
) -> Iterator[Way]:
    """The best first."""
    if settings.time is None:
        yield plain, []
        return
    returning = settings.id is not None and settings.group is None and repeats(profile, settings.id)
    dated = frame.schema[settings.time] == pl.Datetime
    stated = settings.outcome_delay_days if dated else None
    span = None
    if returning and settings.id and settings.task == "binary":
        outcomes = pl.Series(plain.classes, nan_to_null=True)
        span = positive_span(frame[settings.id], frame[settings.time], outcomes)
    gap = (span or 0.0) if stated is None else stated
    notes = list(_gap_notes(settings, dated, gap, span))
    if returning and stated is None and settings.task != "binary":
        message = (
            f"If an outcome takes longer than one period to be known, the rows of one '{settings.id}' share "
            "it, and the scores are too good. Only a target of two classes shows that by itself. Give the "
            "outcome delay, with a time column of dates, and the folds will leave that gap."
        )
        notes.append(Finding("shared-outcomes", settings.id, message, "warning"))
    yield replace(plain, gap=gap), notes
    if by_id := _by_id(plain, settings, returning or settings.row == "snapshot"):
        yield from by_id
    elif gap:
        message = (
            f"'{settings.time}' covers too short a time to leave the outcome delay between training rows and "
            "scored ones, so there is no gap. If the pattern changes over time, the scores are too good."
        )
        yield plain, [Finding("few-times", settings.time, message, "warning")]


def _by_id(plain: Splitter, settings: TrainingSettings, snapshots: bool) -> list[Way]:
    """Snapshots of too few periods cannot run forward. Their time still keys the rows."""
    if not snapshots or settings.id is None or settings.time is None:
        return []
    message = (
        f"'{settings.time}' has too few different times for folds that run forward. The rows of each "
        f"'{settings.group or settings.id}' stay in one fold instead, so the scores do not show how the "
        "model does in a later period."
    )
    return [(replace(plain, time=None), [Finding("few-times", settings.time, message, "warning")])]


def _gap_notes(settings: TrainingSettings, dated: bool, gap: float, span: float | None) -> Iterator[Finding]:
    def length(time: float) -> str:
        return days_in_words(time) if dated else f"{time:,g} units of '{settings.time}'"

    if gap:
        what = (
            f"the time for which one '{settings.id}' stays positive" if gap == span else "the outcome delay"
        )
        message = f"Between training rows and the rows that judge them lies {what}: {length(gap)}."
        yield Finding("gap", settings.time, message)
    elif settings.outcome_delay_days:
        message = (
            f"'{settings.time}' holds numbers, so an outcome delay in days cannot be applied to it, and the "
            "folds leave no gap. Give a time column of dates."
        )
        yield Finding("gap", settings.time, message, "warning")
    if span and gap < SHORT_DELAY * span:
        message = (
            f"One '{settings.id}' usually stays positive for {length(span)}, but the outcome delay is "
            f"given as {length(gap)}. If those rows tell of one event, the scores may be too good. Raise the "
            "delay, or clear it."
        )
        yield Finding("shared-outcomes", settings.id, message, "warning")


def _hold_out(
    splitter: Splitter, labelled: Rows, settings: TrainingSettings, notes: list[Finding]
) -> tuple[Rows, Rows]:
    if not settings.holdout:
        return labelled, labelled[:0]
    rarest = (
        math.inf
        if splitter.classes is None
        else np.bincount(splitter.classes[labelled].astype(np.int8)).min()
    )
    if len(labelled) < MIN_ROWS_FOR_HOLDOUT:
        reason = f"the table has under {MIN_ROWS_FOR_HOLDOUT:,} rows"
    elif rarest < MIN_CLASS_ROWS_FOR_HOLDOUT:
        reason = f"a class has under {MIN_CLASS_ROWS_FOR_HOLDOUT} rows"
    else:
        rows, holdout = splitter.hold_out(labelled, settings.holdout)
        if len(holdout) and len(rows) >= len(labelled) / 4 and splitter.can_fit(rows):
            if between := len(labelled) - len(rows) - len(holdout):
                message = (
                    f"To keep the holdout apart, the runs leave out {counted(between, 'further row')}. "
                    "A promoted model is fitted on all rows."
                )
                notes.append(Finding("between", None, message))
            return rows, holdout
        reason = "there are too few groups or times to spare any"
    notes.append(
        Finding("no-holdout", None, f"No holdout is kept, as {reason}. Nested folds judge the runs.")
    )
    return labelled, labelled[:0]


def _shortage(splitter: Splitter, settings: TrainingSettings) -> tuple[str, str]:
    """Why there may be too few folds, and the remedy."""
    classes = settings.task != "regression"
    if splitter.time is not None:
        cause = f"'{settings.time}' has too few different times by which every outcome has been seen"
        return cause, "Add rows from more periods, or train without the time column."
    if (whole := settings.group or settings.id) is not None:
        cause = f"'{whole}' has too few different values" + " that hold each class" * classes
        return cause, "Add rows with more of them, or train without keeping its rows together."
    return "there are too few different rows" + " of a class" * classes, "Add more of them."


def _fold_notes(splitter: Splitter, folds: list[Fold], settings: TrainingSettings) -> Iterator[Finding]:
    if len(folds) < settings.folds:
        message = f"{len(folds)} folds are used, not {settings.folds}: {_shortage(splitter, settings)[0]}."
        yield Finding("fewer-folds", None, message, "warning")
    if splitter.time is not None and settings.group is not None:
        scored = sum(int(fold.scores.sum()) for fold in folds)
        message = (
            f"Each '{settings.group}' is scored by a model that has never seen it, so {scored:,} rows are "
            "scored. To judge later rows of known groups, train with the time alone."
        )
        yield Finding("groups-in-time", settings.group, message)
