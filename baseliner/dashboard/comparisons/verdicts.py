"""Tables of paired differences: one pair in every metric, and many runs against one."""

from collections.abc import Sequence
from typing import Any

from dash import html

from baseliner.dashboard.comparisons.marks import Ruler, run_link, stacked
from baseliner.dashboard.components import card, muted
from baseliner.dashboard.figures import ACCENT, run_colour
from baseliner.dashboard.formats import score
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.standings import standing_badge
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term, term
from baseliner.db.runs import Run
from baseliner.decisions.wording import describe_costs
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import METRICS, metric_in_words, standing
from baseliner.modeling.records import Estimate
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.pairs import Comparison, paired_difference, run_title
from baseliner.services.training.trainings import get_training

PAIRED = "Both runs are judged on each row, so the luck of the sample cancels out and small gaps can be seen."
MAX_PAIRED_ROWS = 4_000_000  # over all the pairs on one page; further pairs are a click away
_BASES = {
    "same rows": "Judged on the {rows} that both scored out of fold.",
    "added rows": "The datasets differ, so both are judged on the {rows} that one adds to the other.",
}


def verdict_sentence(found: Comparison) -> list[Any]:
    answer, colon, figures = found.sentence.rpartition(": ")
    return [html.Strong(answer), colon, figures]


def pair_card(found: Comparison, first: Run, second: Run) -> Any:
    rows = []
    for name, gap in found.difference.items():
        reach = max(abs(gap.low or 0), abs(gap.high or 0))
        ruler = Ruler.spanning([Estimate(0, -reach, reach)])
        scores = map(score, found.scores[name])
        verdict = standing_badge(standing(name, gap))
        rows.append([metric_term(name), verdict, stacked(gap), ruler.draw(gap, ACCENT, zero=True), *scores])
    header = ["Metric", f"#{first.id} is", term("Difference", PAIRED), term("95% interval")]
    data: dict[str, list[Any]] = {
        "metric": list(found.difference),
        **{
            f"run_{run.id}": [pair[k] for pair in found.scores.values()]
            for k, run in enumerate((first, second))
        },
        **_columns(list(found.difference.values())),
    }
    note = _BASES[found.basis].format(rows=counted(found.rows, "row"))
    note += " An interval that crosses the line at zero is too close to call."
    return card(
        table([*header, run_link(first), run_link(second)], rows, (2, 4, 5), "difference.csv", data),
        title=f"{run_title(first)} minus {run_title(second)}",
        note=note + (f" Costs: {describe_costs(found.costs)}." if found.costs else ""),
        id="compare-pair",
    )


def field_card(
    workspace: Workspace, visit: Visit, runs: Sequence[Run], first: Run, metric: str, found: Comparison | None
) -> Any:
    """Every other run against the first."""
    others = [run for run in runs if run.id != first.id]
    affordable = max(1, MAX_PAIRED_ROWS // get_training(workspace, first.training).rows)
    gaps: dict[int, Estimate] = {}
    remarks: dict[int, Any] = {}
    for run in others[:affordable]:
        try:
            pair = paired_difference(workspace, run.id, first.id, (metric,), found.costs if found else None)
            gaps[run.id] = pair.difference[metric]
        except UserError as error:
            remarks[run.id] = muted(term("Cannot be compared", str(error)))
    spread = [gaps[run.id] for run in others if run.id in gaps and not run.kind.is_dummy]
    ruler = Ruler.spanning([*(spread or gaps.values()), Estimate(0, 0, 0)])
    rows = []
    for run in others:
        cells = [remarks.get(run.id), None, None]
        if gap := gaps.get(run.id):
            cells = [
                standing_badge(standing(metric, gap)),
                stacked(gap),
                ruler.draw(gap, run_colour(run.id), True),
            ]
        rows.append(
            [run_link(run), *cells, html.A("Details", href=visit.link(first=first.id, second=run.id))]
        )
    data = {"run": list(gaps), **_columns(list(gaps.values()))}
    header = [
        "Run",
        "Verdict",
        term("Difference", PAIRED),
        term("95% interval"),
        "",
    ]
    better = "Above" if METRICS[metric].higher_is_better else "Below"
    return card(
        table(header, rows, (2,), "differences.csv", data),
        title=f"Every run’s {metric_in_words(metric)} against {run_title(first)}",
        note=f"{better} zero is better. Of equal runs, one in twenty gets a verdict by luck.",
        id="compare-field",
    )


def _columns(gaps: Sequence[Estimate]) -> dict[str, list[Any]]:
    parts = {"difference": "value", "low": "low", "high": "high"}
    return {column: [getattr(gap, part) for gap in gaps] for column, part in parts.items()}
