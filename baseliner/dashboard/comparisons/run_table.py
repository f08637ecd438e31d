"""The leaderboard's table: a row for each run, with its intervals drawn on one scale."""

from collections.abc import Collection, Mapping
from typing import Any

from dash import html

from baseliner.dashboard.comparisons.marks import Ruler, run_link, stacked
from baseliner.dashboard.components import attributes, badge, link_button, unseen
from baseliner.dashboard.figures import run_colour
from baseliner.dashboard.formats import ago
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.terms import metric_term, term
from baseliner.db.runs import Run
from baseliner.modeling.metric_catalog import LEAD_METRIC, METRICS
from baseliner.services.evaluation.leaderboard import AGE, Leaderboard
from baseliner.services.evaluation.pairs import run_title

NOTE_LENGTH = 140
MAX_MINOR_COLUMNS = 4


def run_table(
    visit: Visit, board: Leaderboard, selected: Collection[int], live: int | None, datasets: Mapping[str, str]
) -> html.Div:
    """`datasets` names them, where the runs may be on more than one."""
    runs = board.runs
    lead = LEAD_METRIC[runs[0].task] if board.sort in (None, AGE) else str(board.sort)
    others = [name for name in runs[0].metrics if name != lead][:MAX_MINOR_COLUMNS]
    # The dummy is so far from the rest that it would squeeze their intervals into one spot.
    ruler = Ruler.spanning(run.metrics[lead] for run in [r for r in runs if not r.kind.is_dummy] or runs)
    header = [
        html.Th(_tick([run.id for run in runs], selected, "Select every run on this page"), className="tick"),
        html.Th("Run"),
        _sorting_header(visit, board, lead, "num"),
        html.Th(term("95% interval"), className="whiskers"),
        *(_sorting_header(visit, board, name, "num minor") for name in others),
        html.Th(unseen("Actions"), className="actions"),
    ]
    rows = [
        html.Tr(
            [
                html.Td(_tick([run.id], selected, f"Select {run_title(run)}"), className="tick"),
                html.Td(
                    _identity(visit, run, run.id == live, datasets.get(run.dataset)) + _apart(board, run),
                    className="identity",
                ),
                html.Td(stacked(run.metrics[lead]), className="num lead-score"),
                html.Td(ruler.draw(run.metrics[lead], run_colour(run.id)), className="whiskers"),
                *(html.Td(stacked(run.metrics[name]), className="num minor") for name in others),
                html.Td(_actions(visit, run), className="actions"),
            ],
            id=f"leaderboard-run-{run.id}",
        )
        for run in runs
    ]
    return html.Div(
        html.Table([html.Thead(html.Tr(header)), html.Tbody(rows)]),
        id="leaderboard",
        className="table scrolling",
    )


def _tick(ids: list[int], selected: Collection[int], label: str) -> html.Button:
    checked = "true" if all(run in selected for run in ids) else "false"
    state = attributes(aria_checked=checked, aria_label=label, data_runs=",".join(map(str, ids)))
    return html.Button(role="checkbox", type="button", className="run-tick", **state)


def _sorting_header(visit: Visit, board: Leaderboard, metric: str, classes: str) -> html.Th:
    backwards = "reverse" in visit.query
    current = board.sort == metric
    order = "descending" if METRICS[metric].higher_is_better != backwards else "ascending"
    href = visit.link(sort=metric, reverse=1 if current and not backwards else None, page=None)
    return html.Th(
        html.A(metric_term(metric), href=href),
        className=classes,
        **attributes(aria_sort=order if current else None),
    )


def _identity(visit: Visit, run: Run, live: bool, dataset: str | None) -> list[Any]:
    floor = "The floor to beat" if run.kind.is_dummy else None
    details = [
        run.kind.label if run.name != run.model else None,
        dataset or floor,
        ago(run.created_at),
    ]
    tags = [html.A(tag, href=visit.link(tag=tag, page=None), className="badge accent") for tag in run.tags]
    notes = run.notes if len(run.notes) <= NOTE_LENGTH else run.notes[:NOTE_LENGTH] + "…"
    return [
        html.Div([run_link(run), *([badge("Live", "ok")] if live else []), *tags], className="row"),
        html.Small(" · ".join(filter(None, details))),
        html.Small(notes, className="notes") if notes else None,
    ]


def _apart(board: Leaderboard, run: Run) -> list[Any]:
    way = board.validated_otherwise.get(run.id)
    return [html.Small(f"Ranked apart: validated {way}", className="notes")] if way else []


def _actions(visit: Visit, run: Run) -> list[Any]:
    title = run_title(run)
    edit = link_button("Edit", visit.link(edit=run.id), "quiet", **attributes(aria_label=f"Edit {title}"))
    if run.task != "binary":
        return [edit]
    href = project_url(run.project, "runs", run.id, "threshold")
    return [link_button("Threshold", href, "quiet", **attributes(aria_label=f"Threshold of {title}")), edit]
