"""Shows a metric, with a cost as money for the volume that the user thinks in."""

from typing import Any

from dash import html

from baseliner.dashboard.formats import estimate, score
from baseliner.dashboard.terms import metric_term, term
from baseliner.decisions.records import Costs
from baseliner.decisions.wording import describe_costs, money_per_volume, per_volume
from baseliner.modeling.records import Estimate

COST = "cost_per_row"


def label_of(name: str, costs: Costs | None) -> html.Span:
    if costs and name == COST:
        return term(
            f"Cost {per_volume(costs)}", f"What the decisions come to, where {describe_costs(costs)}."
        )
    return metric_term(name)


def figure_of(name: str, found: Estimate | None, costs: Costs | None, interval: bool = True) -> Any:
    if costs is None or name != COST or found is None or found.value is None:
        return estimate(found) if interval else score(found.value if found else None)
    value = money_per_volume(found.value, costs)
    if not interval or found.low is None or found.high is None:
        return value
    ends = f"({money_per_volume(found.low, costs)} to {money_per_volume(found.high, costs)})"
    return html.Span([value, " ", html.Span(ends, className="interval")], className="estimate")
