"""One row's score, split into what each column adds to the linear predictor."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.names import find_column
from baseliner.modeling.diagnostics.mistakes import cells
from baseliner.modeling.diagnostics.records import Case, Contribution, Explanation, Value, ValueType
from baseliner.modeling.diagnostics.strength import ranked_columns
from baseliner.modeling.intervals import Floats
from baseliner.modeling.model import Model

SHOWN = 12
LARGEST = 1e100  # its cube, as in a polynomial term, is still finite
DTYPES = {"number": pl.Float64(), "date": pl.Datetime("us"), "category": pl.String()}


def explain_row(model: Model, case: Case, edits: Mapping[str, Value]) -> Explanation:
    """The unedited row picks the class and the columns to show, so that an edit moves neither."""
    edited = {find_column(name, case.values): value for name, value in edits.items()}
    original = pl.DataFrame([_cell(name, case.types[name], value) for name, value in case.values.items()])
    changed = original.with_columns(_cell(name, case.types[name], value) for name, value in edited.items())
    unedited = model.predict(original)[0]
    many = model.task == "multiclass"
    place = int(unedited.argmax()) if many else 0

    def of_class(values: Floats) -> Floats:
        return values[..., place] if many else values

    columns = ranked_columns(model)
    effects: dict[str, float] = {}
    base = total = rest = None
    capped = False
    if (uploaded := model.breakdown(original)) and (now := model.breakdown(changed)):
        before, effects = (
            dict(zip(model.columns, of_class(each.parts)[0].tolist(), strict=True))
            for each in (uploaded, now)
        )
        columns.sort(key=lambda column: -abs(before[column]))
        base = float(of_class(now.base))
        total = base + sum(effects.values())
        capped = bool((model.capped(now.total) < now.total).any())
    shown = columns[:SHOWN] + [column for column in columns[SHOWN:] if column in edited]
    if effects:
        rest = float(np.sum([effects[column] for column in set(columns) - set(shown)]))
    values = dict(zip(changed.columns, cells(changed)[0], strict=True))
    levels = {
        category.column: tuple(sorted(filter(None, (category.reference, *category.levels))))
        for category in model.features.categories
        if not category.part
    }
    return Explanation(
        row=case.row,
        actual=case.actual,
        label=model.classes[place if many else 1] if model.classes else None,
        link=model.link,
        base=base,
        contributions=tuple(
            Contribution(
                column=column,
                type=case.types[column],
                value=values[column],
                edited=column in edited,
                levels=levels.get(column, ()),
                effect=effects.get(column),
            )
            for column in shown
        ),
        rest=rest,
        rest_columns=len(columns) - len(shown),
        total=total,
        score=float(of_class(model.predict(changed))[0]),
        unedited=float(of_class(unedited)),
        out_of_fold=case.score[place],
        capped=capped,
    )


def _cell(column: str, kind: ValueType, value: Value) -> pl.Series:
    if value is None or value == "":
        return pl.Series(column, [None], DTYPES[kind])
    try:
        if kind == "category":
            return pl.Series(column, [str(value)])
        if kind == "date":
            return pl.Series(column, [datetime.fromisoformat(str(value)).replace(tzinfo=None)], DTYPES[kind])
        if abs(float(value)) < LARGEST:
            return pl.Series(column, [float(value)])
    except ValueError:
        pass
    example = "a date such as 2026-03-31" if kind == "date" else "a number such as 12.5"
    raise UserError(f"{column!r} cannot be {value!r}. Give {example}, or leave it blank.")
