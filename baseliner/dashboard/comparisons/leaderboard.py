"""The runs page: the answer, the ranking behind it, and the ticked runs' curves."""

from collections.abc import Sequence
from typing import Any

from dash import html
from msgspec import structs

from baseliner.dashboard.comparisons import listing, overlays
from baseliner.dashboard.comparisons.arrivals import is_training, training_status
from baseliner.dashboard.comparisons.editing import edit_form, selection_actions
from baseliner.dashboard.comparisons.headline import headline, next_steps
from baseliner.dashboard.comparisons.run_table import run_table
from baseliner.dashboard.components import (
    attributes,
    card,
    empty_state,
    findings_list,
    fold_out,
    grid,
    link_button,
    muted,
    notice,
    page_header,
    row,
)
from baseliner.dashboard.formats import count, moment
from baseliner.dashboard.forms import field, query_select, text_input
from baseliner.dashboard.projects.availability import availability_card
from baseliner.dashboard.routing import Visit, api_url, project_url, with_query
from baseliner.dashboard.standings import dangers_card
from baseliner.dashboard.terms import folds_term, term
from baseliner.db.leaderboard import Filter, Group, Objective
from baseliner.db.runs import Run, Training
from baseliner.decisions.wording import describe_costs
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import COST, LEAD_METRIC, METRICS, metrics_of
from baseliner.services.core.jobs import project_jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import list_datasets
from baseliner.services.deployment.live import live_promotion
from baseliner.services.evaluation.costs import saved_costs
from baseliner.services.evaluation.leader import Leader, find_leader
from baseliner.services.evaluation.leaderboard import (
    AGE,
    Leaderboard,
    Ranking,
    find_runs,
    rank_runs,
    run_groups,
)
from baseliner.services.training.runs import load_summary
from baseliner.services.training.trainings import TRAIN, get_training

PAGE_SIZE = 20
PLOTTED = 5  # runs, while none is ticked
_MIXED = (
    "These runs were scored on different datasets, so a higher score need not mean a better model. "
    "Select two and compare them to judge them on the same rows."
)


def runs_page(workspace: Workspace, visit: Visit) -> list[Any]:
    project = visit.project
    jobs = project_jobs(workspace, project, TRAIN.name)
    status = training_status(workspace, project, jobs)
    groups = run_groups(workspace, project)
    if not groups:
        if is_training(jobs):
            return [page_header("Runs", "Each model appears here as soon as it is cross-validated."), status]
        text = "A run is one model, cross-validated on your table. Train a few to see which predicts best."
        return [page_header("Runs"), status, listing.no_runs(project, text)]

    objective = listing.chosen_objective(visit, groups)
    own = [group for group in groups if group.objective == objective]
    wanted = listing.chosen_filter(visit, own, objective)
    ranking = Ranking(visit.query.get("sort"), "reverse" in visit.query, visit.query.get("costs"))
    page = max([1, *visit.integers("page")])
    try:
        board, leader = _standings(workspace, project, wanted, ranking, page)
        refusal = None
    except UserError as error:
        ranking, refusal = Ranking(), notice(str(error), "warning", "Ranked by the usual metric instead")
        board, leader = _standings(workspace, project, wanted, ranking, page)
    training = get_training(workspace, leader.run.training) if leader else None
    ticked = _ticked(workspace, visit, objective)
    datasets = _dataset_names(workspace, project, own)
    mixed = wanted.dataset is None and len(datasets) > 1
    answer = leader and ["On the latest dataset: " if mixed else "", *headline(leader, is_training(jobs))]
    promotion = live_promotion(workspace, project)
    live = promotion.point.run if promotion else None
    edited = find_runs(workspace, project, visit.integers("edit")[:1])

    table = card(
        refusal,
        notice(_MIXED, "warning") if mixed else None,
        edit_form(visit, edited[0]) if edited else None,
        run_table(visit, board, [run.id for run in ticked], live, datasets if mixed else {})
        if board.runs
        else _nothing_matches(visit, objective),
        _footer(visit, board, wanted, ranking, ticked, page) if board.runs else None,
        actions=[_controls(workspace, visit, own, wanted, ranking.sort, datasets)],
        title=f"Predicting {objective.label if objective.positive else objective.target}",
        note=_method(workspace, leader.run, training, board, datasets)
        if leader and training and not mixed
        else None,
    )
    return [
        page_header("Runs", answer, next_steps(project, leader)),
        status,
        listing.objective_tabs(visit, groups, objective),
        training and dangers_card(training),
        table,
        availability_card(workspace, project),
        *_curves(workspace, visit, ticked or board.runs[:PLOTTED]),
        _remarks(training),
    ]


def _standings(
    workspace: Workspace, project: str, wanted: Filter, ranking: Ranking, page: int
) -> tuple[Leaderboard, Leader | None]:
    board = rank_runs(workspace, project, wanted, ranking, PAGE_SIZE, (page - 1) * PAGE_SIZE)
    return board, find_leader(workspace, project, wanted, ranking)


def _ticked(workspace: Workspace, visit: Visit, objective: Objective) -> list[Run]:
    found = find_runs(workspace, visit.project, visit.integers("runs")[: overlays.MAX_RUNS])
    return [run for run in found if Objective.of(run) == objective]


def _dataset_names(workspace: Workspace, project: str, groups: Sequence[Group]) -> dict[str, str]:
    stored = {dataset.id: dataset for dataset in list_datasets(workspace, project)}
    used = [stored[id] for id in dict.fromkeys(group.dataset for group in groups) if id in stored]
    if len({dataset.filename for dataset in used}) == len(used):
        return {dataset.id: dataset.filename for dataset in used}
    return {one.id: f"{one.filename}, {counted(one.rows, 'row')}, {moment(one.uploaded_at)}" for one in used}


def _method(
    workspace: Workspace, run: Run, training: Training, board: Leaderboard, datasets: dict[str, str]
) -> list[Any]:
    summary = load_summary(workspace, run)
    scored = sum(fold.validation_rows for fold in summary.folds)  # forward in time, the earliest are not
    rows = f"Scored on {counted(scored, 'row')} of {datasets.get(training.dataset)}, in {len(summary.folds)} "
    held = (
        [f"; {count(training.holdout_rows)} more are kept as a ", term("holdout")]
        if training.holdout_rows
        else []
    )
    priced = f" Costs: {describe_costs(board.costs)}." if board.costs else ""
    return [rows, folds_term(summary.scheme), *held, ".", priced]


def _controls(
    workspace: Workspace,
    visit: Visit,
    groups: Sequence[Group],
    wanted: Filter,
    sort: str | None,
    datasets: dict[str, str],
) -> html.Div:
    task = groups[0].task
    saved = saved_costs(workspace, visit.project) if task == "binary" else []
    sorts = {name: METRICS[name].label for name in metrics_of(task, bool(saved))}
    search = text_input({"query": "search"}, wanted.search, placeholder="Name, tag or note", debounce=0.4)
    controls: list[Any] = [
        field("Search", search),
        field("Rank by", query_select("sort", sorts | {AGE: "Newest first"}, sort or LEAD_METRIC[task])),
    ]
    if sort == COST and len(saved) > 1:
        names = {costs.name: costs.name or "Unnamed" for costs in saved}
        controls.append(field("Costs", query_select("costs", names, visit.query.get("costs", saved[0].name))))
    if len(datasets) > 1:
        options = datasets | {listing.ALL: f"All {len(datasets)} datasets"}
        controls.append(field("Dataset", query_select("dataset", options, wanted.dataset or listing.ALL)))
    shelved = sum(group.runs for group in groups if group.archived)
    if shelved or wanted.archived:
        shelves = {"active": "Active runs", "archived": f"Archived runs ({count(shelved)})"}
        controls.append(
            field("Show", query_select("show", shelves, "archived" if wanted.archived else "active"))
        )
    if wanted.tag is not None:
        untag = attributes(aria_label=f"Stop filtering by the tag {wanted.tag}")
        controls.append(link_button(f"Tag: {wanted.tag} ×", visit.link(tag=None, page=None), **untag))
    return html.Div(controls, className="pickers")


def _nothing_matches(visit: Visit, objective: Objective) -> Any:
    plain = with_query(visit.path, **structs.asdict(objective))
    text = "They may be on another dataset, archived or deleted."
    return empty_state("No runs match", text, link_button("Clear the filters", plain))


def _footer(
    visit: Visit, board: Leaderboard, wanted: Filter, ranking: Ranking, ticked: Sequence[Run], page: int
) -> html.Div:
    selected = ticked or board.runs[:PLOTTED]
    ids = ",".join(str(run.id) for run in selected)
    metric = None if ranking.sort == AGE else ranking.sort
    href = project_url(visit.project, "compare", runs=ids, metric=metric, costs=ranking.costs)
    compare = (
        link_button(f"Compare {len(selected)} runs" if ticked else f"Compare the first {len(selected)}", href)
        if len(selected) > 1
        else muted("Tick two or more runs to compare them.")
    )
    query = {key: value or None for key, value in (structs.asdict(wanted) | structs.asdict(ranking)).items()}
    right: list[Any] = [
        link_button("Download CSV", api_url(visit.project, "leaderboard.csv", **query), "quiet")
    ]
    if page > 1 or board.next:
        first = (page - 1) * PAGE_SIZE
        right.append(muted(f"Runs {count(first + 1)} to {count(first + len(board.runs))}"))
        right += [link_button("Previous", visit.link(page=page - 1))] if page > 1 else []
        right += [link_button("Next", visit.link(page=page + 1))] if board.next else []
    left = row(compare, *_ticked_actions(visit, board, ticked, wanted.archived))
    return html.Div([left, row(*right)], className="table-footer")


def _ticked_actions(visit: Visit, board: Leaderboard, ticked: Sequence[Run], archived: bool) -> list[Any]:
    """A tick outlasts a filter or a page, for the plots. Only the runs in sight are archived or deleted."""
    ids = {run.id for run in ticked}
    visible = [run for run in board.runs if run.id in ids]
    actions = selection_actions(visit, visible, archived) if visible and "edit" not in visit.query else []
    if hidden := len(ticked) - len(visible):
        verb = "is" if hidden == 1 else "are"
        actions.append(
            muted(
                f"{counted(hidden, 'ticked run')} {verb} not in this list, and won’t be archived or deleted."
            )
        )
    return actions


def _curves(workspace: Workspace, visit: Visit, selected: Sequence[Run]) -> list[Any]:
    if not selected or selected[0].task == "regression":
        return [None, None]
    summaries = [load_summary(workspace, run) for run in selected]
    drawn, controls = overlays.chosen_curves(workspace, visit, selected, summaries)
    plots = grid(overlays.roc_card(drawn), overlays.precision_recall_card(drawn)) if drawn else None
    return [row(*controls), plots]


def _remarks(training: Training | None) -> Any:
    others = [finding for finding in training.findings if finding.severity != "danger"] if training else []
    if not others:
        return None
    warned = any(finding.severity == "warning" for finding in others)
    return card(
        fold_out(f"{counted(len(others), 'finding')} about this training", findings_list(others), open=warned)
    )
