"""Each view as one table, at full precision, for a CSV file or a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict

from baseliner.modeling.curve_records import Curve
from baseliner.modeling.diagnostics.checks import gap
from baseliner.modeling.diagnostics.penalties import odds_ratio
from baseliner.modeling.diagnostics.records import ClassReport, Explanation, Mistakes, Verdict
from baseliner.modeling.records import Estimate
from baseliner.modeling.summary import FoldScore, PathSummary
from baseliner.services.evaluation.views.catalog import Coefficients, LabelledCurves, PenaltyCurve, Record

Row = dict[str, Any]


def view_table(name: str, view: Any) -> dict[str, list[Any]]:
    """Columns by name. One that is blank throughout is left out, such as the class of a regression."""
    rows = [dict(_flat(row)) for row in _ROWS[name](view)]
    names = dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    return {name: [row.get(name) for row in rows] for name in names}


def view_csv(name: str, view: Any) -> bytes:
    import polars as pl

    from baseliner.ingest.spreadsheet import safe_csv

    columns = view_table(name, view)
    return safe_csv(pl.DataFrame(columns, strict=False)) if columns else b""


def _flat(row: Row) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, Estimate):
            yield from ((name, value.value), (f"{name}_low", value.low), (f"{name}_high", value.high))
        else:
            yield name, value


def _fields(record: Any, *without: str) -> Row:
    return {name: value for name, value in asdict(record).items() if name not in without}


def _verdict(verdict: Verdict) -> Iterator[Row]:
    for role in ("dummy", "baseline", "challenger"):
        if found := getattr(verdict.contest, role):
            yield {"role": role, "run": found.run, "model": found.model, **found.metrics}


def _path(path: PathSummary) -> Iterator[Row]:
    for line in path.lines:
        for penalty, nonzero, per_sd in zip(path.penalties, path.nonzero, line.per_sd, strict=True):
            place = {"feature": line.feature, "label": line.label, "penalty": penalty, "nonzero": nonzero}
            yield place | {"per_sd": per_sd, "per_unit": per_sd / line.sd}


def _validation(view: PenaltyCurve) -> Iterator[Row]:
    points = _across({"penalty": view.penalties} | _fields(view.curve, "metric"))
    return (point | {"metric": view.curve.metric} for point in points)


def _coefficients(view: Coefficients) -> Iterator[Row]:
    weaker = ({"feature": name, "per_unit": value} for name, value in view.weaker.items())
    for row in (*(_fields(each, "columns") for each in view.coefficients), *weaker):
        yield row | {"odds_ratio": odds_ratio(row["per_unit"]) if view.odds else None}


def _each_curve(curves: LabelledCurves) -> Iterator[tuple[Row, Curve]]:
    """The pooled curve has no fold."""
    if curves.overall:
        yield {"fold": None}, curves.overall
    yield from (({"fold": curve.index}, curve) for curve in curves.folds)
    yield from (({"class": curves.labels[curve.index]}, curve) for curve in curves.classes)


def _across(series: Row) -> Iterator[Row]:
    """Parallel series as rows."""
    return (dict(zip(series, values, strict=True)) for values in zip(*series.values(), strict=True))


def _curves(curves: LabelledCurves) -> Iterator[Row]:
    for place, curve in _each_curve(curves):
        for point in _across(_fields(curve, "index", "rows", "base_rate", "calibration")):
            yield place | point | {"lift": point["precision"] / curve.base_rate}


def _classes(report: ClassReport) -> Iterator[Row]:
    for score, counts in zip(report.classes, report.counts, strict=True):
        called = {f"predicted {each.label}": n for each, n in zip(report.classes, counts, strict=True)}
        yield _fields(score) | {"threshold": report.threshold} | called


def _folds(folds: Sequence[FoldScore]) -> Iterator[Row]:
    for fold in folds:
        for metric, value in fold.validation.items():
            scores = {"training": fold.training.get(metric), "validation": value, "gap": gap(fold, metric)}
            yield _fields(fold, "training", "validation") | {"metric": metric} | scores


def _errors(view: Mistakes) -> Iterator[Row]:
    for mistake in view.mistakes:
        row = _fields(mistake, "values", "score")
        row["residual" if view.task == "regression" else "score"] = mistake.score
        for name, value in zip(view.columns, mistake.values, strict=True):
            while name in row:
                name += " (column)"
            row[name] = value
        yield row


def _row(view: Explanation) -> Iterator[Row]:
    if view.base is not None:
        yield {"column": "(average row)", "value": "", "effect": view.base}
    for each in view.contributions:
        yield {
            "column": each.column,
            "value": "" if each.value is None else str(each.value),
            "effect": each.effect,
        }
    if view.total is not None:
        yield {"column": f"({view.rest_columns} other columns)", "effect": view.rest}
        yield {"column": "(sum)", "effect": view.total}
    yield {"column": "(score)", "effect": view.score}


def _record(record: Record) -> Iterator[Row]:
    for name, value in msgspec.to_builtins(record).items():
        parts = (
            {f"{name}.{key}": part for key, part in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
        for field, part in parts.items():
            yield {
                "field": field,
                "value": part if isinstance(part, str) else msgspec.json.encode(part).decode(),
            }


_ROWS: dict[str, Callable[[Any], Iterable[Row]]] = {
    "verdict": _verdict,
    "checks": lambda findings: (_fields(each, "remedy", "alternative") for each in findings),
    "path": _path,
    "validation": _validation,
    "penalty": lambda view: (_fields(each) | {"penalty": view.penalty} for each in view.weights),
    "coefficients": _coefficients,
    "curves": _curves,
    "calibration": lambda view: (
        place | each for place, curve in _each_curve(view) for each in _across(_fields(curve.calibration))
    ),
    "classes": _classes,
    "folds": _folds,
    "residuals": lambda view: (
        _fields(each, "quantiles")
        | dict(zip(("p5", "p25", "median", "p75", "p95"), each.quantiles, strict=True))
        for each in view.spreads
    ),
    "timeline": lambda view: _across(_fields(view, "bias")),
    "collinearity": lambda view: (_fields(each) | {"exact": each.vif is None} for each in view.features),
    "importance": lambda view: (
        {"column": each.column, f"{view.loss}_rise": each.loss, f"{view.lead}_fall": each.lead}
        for each in view.columns
    ),
    "surface": lambda view: (
        {
            "x": x,
            "y": y,
            "score": view.score[up][across],
            "class": view.labels[view.likeliest[up][across]] if view.likeliest else None,
        }
        for up, y in enumerate(view.ys)
        for across, x in enumerate(view.xs)
    ),
    "errors": _errors,
    "row": _row,
    "segments": lambda view: (_fields(each, "metrics") | each.metrics for each in view.segments),
    "record": _record,
}
