"""What each run's decisions cost, as more and more rows are flagged."""

from collections.abc import Sequence
from typing import Any

from baseliner.dashboard.comparisons.overlays import MAX_NAMED, run_lines
from baseliner.dashboard.components import card, notice
from baseliner.dashboard.figures import SHARES, figure, graph
from baseliner.dashboard.forms import query_select
from baseliner.dashboard.routing import Visit
from baseliner.db.runs import Run
from baseliner.decisions.records import CostCurve, Costs, Matrix
from baseliner.decisions.wording import describe_costs
from baseliner.errors import UserError
from baseliner.services.core.workspace import Workspace

EXAMPLES = {f"A miss costs {k}×": Costs(prices=Matrix(fp=1, fn=k)) for k in (5, 1, 2, 20)}


def cost_card(workspace: Workspace, visit: Visit, runs: Sequence[Run], saved: Sequence[Costs]) -> Any:
    from baseliner.services.evaluation.pricing import cost_curve

    choices, key = ({costs.name: costs for costs in saved}, "costs") if saved else (EXAMPLES, "example")
    name = visit.choice(key, choices, next(iter(choices)))
    note = f"{'Where' if saved else 'For example, if'} {describe_costs(choices[name])}. Lower is better."
    note += f" The first {MAX_NAMED} runs are drawn." if len(runs) > MAX_NAMED else ""
    try:
        curves = [(run, cost_curve(workspace, run.id, choices[name], [])) for run in runs[:MAX_NAMED]]
        series = [(run, _flagged(curve), curve.cost_per_row) for run, curve in curves]
        lines = run_lines(series, hovertemplate="%{y:,.4~r} a row with %{x:.1%} flagged")
        plot = figure(lines, "Share of rows flagged", "Cost per row", xaxis=SHARES)
        content = graph(plot, "overlay-cost", 380, "Cost curves")
    except UserError as error:
        content = notice(str(error), "warning")
    picker = [query_select(key, list(choices), name, aria_label="Costs")] if len(choices) > 1 else []
    return card(content, title="Cost", note=note, actions=picker)


def _flagged(curve: CostCurve) -> list[float]:
    rows = curve.positives + curve.negatives
    return [round((tp + fp) / rows, 6) for tp, fp in zip(curve.tp, curve.fp, strict=True)]
