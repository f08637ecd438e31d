"""Choose the features of a training from its columns. This sees neither the target nor the holdout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np
import polars as pl

from baseliner.modeling.features import (
    Category,
    DatePart,
    Factor,
    Features,
    Floats,
    Term,
    date_part,
    numbers,
)
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.splits import Rows

MAX_LEVELS = 250
MIN_LEVEL_ROWS = 10  # or 1% of the rows where that is less, and never under 2
INTERACTING_SHARE = 0.05  # of the rows; a rarer level has too few of them to carry a slope of its own
KNOT_QUANTILES = (0.2, 0.4, 0.6, 0.8)
POWERS = {2: "²", 3: "³", 4: "⁴", 5: "⁵"}

# A date part says something that the trend does not only once its cycle has come round.
DAYS_FOR_PART: dict[DatePart, int] = {"month": 365, "weekday": 14, "hour": 2}


@dataclass
class Expansion:
    """What one column gives."""

    column: str
    terms: list[Term] = field(default_factory=list)
    categories: list[Category] = field(default_factory=list)
    partners: list[Term] = field(default_factory=list)  # what it multiplies with other columns' partners


def expand(
    frame: pl.DataFrame, columns: Sequence[str], rows: Rows, settings: TrainingSettings
) -> list[Expansion]:
    """Each column's own features. A column that gives none is left out."""
    expansions = []
    for column in columns:
        series, expansion = frame.get_column(column), Expansion(column)
        if series.dtype == pl.String:
            _add_category(expansion, series.gather(rows), None)
        else:
            _add_number(expansion, numbers(series)[rows], settings, series.dtype == pl.Datetime)
        if series.dtype == pl.Datetime:
            _add_date_parts(expansion, series.gather(rows))
        if not settings.interactions:
            expansion.partners.clear()
        if expansion.terms or expansion.categories:
            expansions.append(expansion)
    return expansions


def count_features(expansions: Sequence[Expansion]) -> tuple[int, int]:
    """The terms and the indicators that `assemble` would make, without making them."""
    partners = [len(expansion.partners) for expansion in expansions]
    pairs = (sum(partners) ** 2 - sum(count**2 for count in partners)) // 2
    indicators = sum(category.size for expansion in expansions for category in expansion.categories)
    return sum(len(expansion.terms) for expansion in expansions) + pairs, indicators


def assemble(expansions: Sequence[Expansion]) -> Features:
    return Features(
        columns=tuple(expansion.column for expansion in expansions),
        terms=(*(term for expansion in expansions for term in expansion.terms), *_interactions(expansions)),
        categories=tuple(category for expansion in expansions for category in expansion.categories),
    )


def _interactions(expansions: Sequence[Expansion]) -> Iterator[Term]:
    for first, second in combinations([e.partners for e in expansions if e.partners], 2):
        for one, other in product(first, second):
            yield Term(f"{one.name} × {other.name}", one.factors + other.factors)


def _add_number(expansion: Expansion, values: Floats, settings: TrainingSettings, dated: bool) -> None:
    column, missing = expansion.column, np.isnan(values)
    present = values[~missing] if missing.any() else values
    if len(present) and present.min() < present.max():
        title = f"{column} in days" if dated else column
        expansion.terms.append(Term(title, (Factor(column, "value"),)))
        if settings.degree > 1 or settings.interactions or settings.splines:
            _add_curves(expansion, present, settings, title)
    if 0 < len(present) < len(values):
        expansion.terms.append(Term(f"{column} is missing", (Factor(column, "missing"),)))


def _add_curves(expansion: Expansion, values: Floats, settings: TrainingSettings, title: str) -> None:
    """Powers and products are taken about the mean: about zero they would be near copies of the column."""
    column, distinct = expansion.column, np.unique(values)
    decimals = 1 - math.floor(math.log10(values.std()))
    centre = round(float(values.mean()), decimals)
    centred = Factor(column, "value", centre)
    name = f"({title} {'−' if centre > 0 else '+'} {abs(centre):.15g})" if centre else title
    expansion.partners.append(Term(name, (centred,)))
    for power in range(2, min(settings.degree, len(distinct) - 1) + 1):
        expansion.terms.append(Term(name + POWERS[power], (centred,) * power))
    if settings.splines:
        for knot in sorted({round(knot, decimals) for knot in np.quantile(values, KNOT_QUANTILES).tolist()}):
            if len(distinct) > 2 and distinct[1] <= knot < distinct[-1]:
                expansion.terms.append(Term(f"{title} above {knot:.15g}", (Factor(column, "hinge", knot),)))


def _add_date_parts(expansion: Expansion, dates: pl.Series) -> None:
    present = dates.drop_nulls()
    days = np.ptp(numbers(present)) if len(present) else 0
    for part, needed in DAYS_FOR_PART.items():
        if days >= needed:
            _add_category(expansion, pl.Series(date_part(present, part)).cast(pl.String), part)


def _add_category(expansion: Expansion, series: pl.Series, part: DatePart | None) -> None:
    counts = series.rename("level").value_counts().sort("count", "level", descending=[True, False])
    fewest = min(MIN_LEVEL_ROWS, max(2, len(series) // 100))
    common = min(MAX_LEVELS, int((counts["count"] >= fewest).sum()))
    if common == counts.height - 1:
        common += 1  # a pool of one level would only hide its name
    kept = dict(counts.head(common).iter_rows())
    if not kept or counts.height == 1:
        return
    reference = next((level for level in kept if level is not None), None)
    levels = sorted(kept.keys() - {reference}, key=lambda v: (v is None, len(v) if part else 0, v or ""))
    category = Category(expansion.column, part, reference, tuple(levels), pooled=common < counts.height)
    expansion.categories.append(category)
    if part is None:
        expansion.partners += [
            Term(f"[{name}]", (Factor(expansion.column, "level", level=level),))
            for level, name in zip(levels, category.names, strict=False)
            if kept[level] >= INTERACTING_SHARE * len(series)
        ]
