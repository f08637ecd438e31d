"""The compare page: is one run really better than another, and where do they differ?"""

from collections.abc import Sequence
from typing import Any

from dash import html
from msgspec import structs

from baseliner.dashboard.comparisons import listing, overlays
from baseliner.dashboard.comparisons.coefficients import side_by_side_card
from baseliner.dashboard.comparisons.cost_curves import cost_card
from baseliner.dashboard.comparisons.marks import run_link
from baseliner.dashboard.comparisons.verdicts import field_card, pair_card, verdict_sentence
from baseliner.dashboard.components import (
    card,
    empty_state,
    grid,
    link_button,
    muted,
    notice,
    page_header,
    row,
)
from baseliner.dashboard.forms import field, query_select
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.tables import table
from baseliner.db.leaderboard import Objective
from baseliner.db.runs import Run
from baseliner.decisions.records import Costs
from baseliner.errors import TooLarge, UserError
from baseliner.modeling.metric_catalog import COST, LEAD_METRIC, METRICS, metrics_of
from baseliner.modeling.summary import RunSummary
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.contrasts import differences
from baseliner.services.evaluation.costs import saved_costs
from baseliner.services.evaluation.leaderboard import find_runs
from baseliner.services.evaluation.pairs import check_comparable, compare_runs, run_title
from baseliner.services.training.runs import load_summary


def compare_page(workspace: Workspace, visit: Visit) -> list[Any]:
    ids = list(dict.fromkeys(visit.integers("runs")))
    if len(ids) > overlays.MAX_RUNS:
        raise TooLarge(f"At most {overlays.MAX_RUNS} runs can be compared at once. Select fewer.")
    runs = find_runs(workspace, visit.project, ids)
    gone = _gone(ids, runs)
    if len(runs) < 2:
        return _refusal(
            visit, "Choose runs to compare", f"{gone} Tick two or more in the list of runs.".strip()
        )
    try:
        check_comparable(runs)
    except UserError as error:
        return _refusal(visit, "These runs predict different things", str(error))

    first = _picked(visit, "first", runs)
    second = _picked(visit, "second", [run for run in runs if run is not first])
    saved = saved_costs(workspace, visit.project) if first.task == "binary" else []
    metrics = metrics_of(first.task, bool(saved))
    metric = visit.choice("metric", metrics, LEAD_METRIC[first.task])
    try:
        found = compare_runs(workspace, first.id, second.id, metric, visit.query.get("costs"))
        lead = verdict_sentence(found)
    except UserError as error:
        found, lead = None, [str(error)]

    back = "Runs", project_url(visit.project, "runs", runs=",".join(map(str, ids)), **_scope(runs))
    controls = _controls(runs, first, second, metrics, metric)
    runs.sort(key=lambda run: (run is not first, run is not second))  # the first few stand out on the plots
    summaries = [load_summary(workspace, run) for run in runs]
    return [
        page_header("Compare runs", lead, back=back),
        notice(gone, "warning") if gone else None,
        controls,
        pair_card(found, first, second) if found else None,
        field_card(workspace, visit, runs, first, metric, found)
        if len(runs) > 2 and (found or metric != COST)
        else None,
        *_curves(workspace, visit, runs, summaries, saved),
        side_by_side_card(runs, summaries),
        _differences_card(workspace, runs),
    ]


def _gone(ids: Sequence[int], runs: Sequence[Run]) -> str:
    missing = [str(id) for id in ids if id not in {run.id for run in runs}]
    return f"This project has no run {' or '.join(missing)}. It may have been deleted." if missing else ""


def _refusal(visit: Visit, title: str, text: str) -> list[Any]:
    back = link_button("Go to the runs", project_url(visit.project, "runs"), "primary")
    return [page_header("Compare runs"), empty_state(title, text, back)]


def _picked(visit: Visit, key: str, runs: Sequence[Run]) -> Run:
    return next((run for run in runs if run.id in visit.integers(key)), runs[0])


def _scope(runs: Sequence[Run]) -> dict[str, Any]:
    datasets = {run.dataset for run in runs}
    return structs.asdict(Objective.of(runs[0])) | {
        "dataset": datasets.pop() if len(datasets) == 1 else listing.ALL
    }


def _controls(runs: Sequence[Run], first: Run, second: Run, metrics: Sequence[str], metric: str) -> html.Div:
    titles = {run.id: run_title(run) for run in runs}
    rivals = {id: title for id, title in titles.items() if id != first.id}
    controls = [
        field("Judge", query_select("first", titles, first.id)),
        field("Against", query_select("second", rivals, second.id)),
        field("By", query_select("metric", {name: METRICS[name].label for name in metrics}, metric)),
    ]
    return html.Div(controls, className="pickers")


def _curves(
    workspace: Workspace,
    visit: Visit,
    runs: Sequence[Run],
    summaries: Sequence[RunSummary],
    saved: list[Costs],
) -> list[Any]:
    if runs[0].task == "regression":
        return []
    drawn, controls = overlays.chosen_curves(workspace, visit, runs, summaries)
    if not drawn:
        return []
    cards = [
        overlays.roc_card(drawn),
        overlays.precision_recall_card(drawn),
        overlays.calibration_card(drawn),
    ]
    if runs[0].task == "binary":
        cards.append(cost_card(workspace, visit, runs, saved))
    mixed = len({run.dataset for run in runs}) > 1
    caution = (
        "Each curve below is drawn on its run’s own dataset, so a gap between them may come from the data."
    )
    return [
        notice(caution) if mixed else None,
        row(*controls),
        grid(*cards, columns=3 if len(cards) == 3 else 2),
    ]


def _differences_card(workspace: Workspace, runs: Sequence[Run]) -> Any:
    facts = differences(workspace, runs)
    title = "What differs"
    if not facts:
        return card(
            muted("Nothing: these runs share their data, settings and library versions."), title=title
        )
    rows = [[run_link(run), *(values[k] for values in facts.values())] for k, run in enumerate(runs)]
    return card(
        table(["Run", *facts], rows, download="settings.csv"),
        title=title,
        note="In everything else, the runs’ data, settings and library versions are the same.",
        id="compare-differences",
    )
