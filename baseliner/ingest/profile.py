"""Describe a typed table: each column's range, histogram or commonest levels, and the findings."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.ingest.cells import as_text
from baseliner.ingest.columns import AMBIGUOUS, FREE_TEXT, Typed, commonest
from baseliner.ingest.findings import abridged, table_findings
from baseliner.ingest.ids import ID, ROW_NUMBER
from baseliner.ingest.names import shortened
from baseliner.ingest.records import Bar, Column, ColumnType, Finding, Profile, Reading
from baseliner.ingest.threads import map_columns

_MAX_BINS, _TOP_LEVELS, _MAX_SPELLINGS, _HEAD_ROWS = 20, 10, 2000, 10
# Unlike being constant or empty, these hold for later files too.
LASTING_REASONS = (ID, ROW_NUMBER, FREE_TEXT)


def profile_frame(frame: pl.DataFrame, reading: Reading, like: Sequence[Column] = ()) -> Profile:
    """Profile a frame that is typed already. `like` says what is known of its columns."""
    known = {column.name: column for column in like}
    columns = []
    for values in frame:
        kind: ColumnType = "category" if values.dtype == pl.String else "number"
        typed = Typed(values, "date" if values.dtype.is_temporal() else kind)
        if column := known.get(values.name):
            reason = column.left_out if column.left_out in (*LASTING_REASONS, AMBIGUOUS) else None
            typed = Typed(
                values,
                column.type,
                reason,
                column.unreadable,
                column.date_order,
                column.decimal,
                column.strays,
                column.unit,
            )
        columns.append(typed)
    return profile_columns(frame, columns, reading, [])


def profile_columns(
    frame: pl.DataFrame, typed: Sequence[Typed], reading: Reading, findings: Sequence[Finding]
) -> Profile:
    columns = tuple(map_columns(_describe, typed, frame.height))
    found = [
        *findings,
        *(one for column in typed for one in column.findings),
        *table_findings(frame, columns),
    ]
    head = tuple(tuple(map(_shown, row)) for row in frame.head(_HEAD_ROWS).iter_rows())
    return Profile(rows=frame.height, columns=columns, findings=abridged(found), reading=reading, head=head)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else shortened(str(value).removesuffix(" 00:00:00"), 200)


def _describe(typed: Typed) -> Column:
    values = typed.values
    summary = {"number": _numbers, "date": _dates, "category": _levels, "text": _text}[typed.type]
    facts = summary(typed) if values.count() else {"distinct": 0}
    left_out = typed.left_out
    if left_out != AMBIGUOUS and not facts["distinct"]:
        left_out = "empty"
    # One value and some gaps still tell two kinds of row apart.
    elif left_out is None and facts["distinct"] == 1 and not values.has_nulls():
        left_out = "constant"
    return Column(
        name=values.name,
        type=typed.type,
        missing=values.null_count(),
        left_out=left_out,
        unreadable=typed.unreadable,
        date_order=typed.date_order,
        decimal=typed.decimal,
        unit=typed.unit,
        strays=typed.strays,
        **facts,
    )


def _numbers(typed: Typed) -> dict[str, Any]:
    values = typed.values
    ordered = np.sort(values.to_numpy())[: values.count()]
    distinct, starts, counts = _histogram(ordered)
    low, high = float(ordered[0]), float(ordered[-1])
    # Enough digits to tell neighbouring bars apart, also where the values lie far from zero.
    spread = max(abs(low), abs(high)) / (high - low) if 0 < high - low < math.inf else 1
    digits = 15 if len(starts) == distinct else 3 + max(round(math.log10(spread)), 0)
    bars = tuple(
        Bar(f"{float(f'{start:.{digits}g}'):.15g}", count)
        for start, count in zip(starts.tolist(), counts.tolist(), strict=True)
    )
    return {"distinct": distinct, "min": low, "max": high, "mean": values.mean(), "bars": bars}


def _dates(typed: Typed) -> dict[str, Any]:
    ordered = np.sort(typed.values.drop_nulls().dt.epoch("us").to_numpy())
    distinct, starts, counts = _histogram(ordered)
    moments = pl.Series([ordered[0], ordered[-1], *(starts.astype(np.int64) // 10**6 * 10**6)])
    low, high, *labels = as_text(moments.cast(pl.Datetime("us"))).to_list()
    if len({label[:10] for label in labels}) == len(labels):
        labels = [label[:10] for label in labels]
    bars = tuple(map(Bar, labels, counts.tolist()))
    return {"distinct": distinct, "min": low.replace(" ", "T"), "max": high.replace(" ", "T"), "bars": bars}


def _histogram(ordered: NDArray[Any]) -> tuple[int, NDArray[Any], NDArray[np.intp]]:
    """The number of distinct values, and each bar's lower edge and count. A few values get a bar each."""
    changes = ordered[1:] != ordered[:-1]
    distinct = int(np.count_nonzero(changes)) + 1
    if distinct <= _MAX_BINS:
        starts = np.concatenate([ordered[:1], ordered[1:][changes]])
    else:
        bins = min(_MAX_BINS, math.isqrt(len(ordered)))
        starts = ordered[0] + np.arange(bins) * (ordered[-1] / bins - ordered[0] / bins)
    edges = np.empty(len(starts) + 1, np.intp)
    edges[:-1], edges[-1] = ordered.searchsorted(starts.astype(ordered.dtype)), len(ordered)
    return distinct, starts, edges[1:] - edges[:-1]


def _levels(typed: Typed) -> dict[str, Any]:
    counts = commonest(typed.values) if typed.counts is None else typed.counts
    bars = tuple(Bar(shortened(label, 200), count) for label, count in counts.head(_TOP_LEVELS).iter_rows())
    return {
        "distinct": counts.height,
        "bars": bars,
        "spellings": tuple(counts["label"].head(_MAX_SPELLINGS)),
    }


def _text(typed: Typed) -> dict[str, Any]:
    return {"distinct": typed.values.drop_nulls().n_unique()}
