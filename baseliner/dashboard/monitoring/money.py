"""Shows metrics, with a cost as money for the volume that the user thinks in."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dash import html

from baseliner.dashboard.formats import estimate, score
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term, term
from baseliner.decisions.records import Costs
from baseliner.decisions.wording import describe_costs, money_per_volume, per_volume
from baseliner.modeling.metric_catalog import COST
from baseliner.modeling.records import Estimate


def label_of(name: str, costs: Costs | None) -> html.Span:
    if costs and name == COST:
        return term(
            f"Cost {per_volume(costs)}", f"What the decisions come to, where {describe_costs(costs)}."
        )
    return metric_term(name)


def figure_of(name: str, found: Estimate | None, costs: Costs | None, interval: bool = True) -> Any:
    if costs is None or name != COST or found is None or found.value is None:
        return estimate(found) if interval else score(found.value if found else None)
    show = partial(money_per_volume, costs=costs)
    return shown_by(found, show) if interval else show(found.value)


def shown_by(found: Estimate, show: Callable[[float], str]) -> Any:
    value = show(found.value or 0.0)
    if found.low is None or found.high is None:
        return value
    ends = f"({show(found.low)} to {show(found.high)})"
    return html.Span([value, " ", html.Span(ends, className="interval")], className="estimate")


def figures_table(header: Sequence[Any], rows: Sequence[Sequence[Any]], **options: Any) -> html.Div:
    """On a phone, each row's name stands above its figures."""
    return html.Div(table(header, rows, range(1, len(header)), **options), className="figures-table")
