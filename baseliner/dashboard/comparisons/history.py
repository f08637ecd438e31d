"""The history page: are the models getting better or worse?"""

from collections import Counter
from typing import Any

from dash import html
from msgspec import structs

from baseliner.dashboard.comparisons import listing
from baseliner.dashboard.comparisons.coefficients import AXIS, MAX_COLUMNS, coefficient_table, trend_lines
from baseliner.dashboard.comparisons.marks import run_link, stacked
from baseliner.dashboard.comparisons.overlays import MAX_NAMED
from baseliner.dashboard.comparisons.timeline import score_traces, timeline_figure
from baseliner.dashboard.comparisons.verdicts import verdict_sentence
from baseliner.dashboard.components import (
    badge,
    card,
    empty_state,
    fold_out,
    grid,
    link_button,
    page_header,
    row,
)
from baseliner.dashboard.figures import graph
from baseliner.dashboard.formats import estimate_text, moment
from baseliner.dashboard.forms import field, query_select
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.standings import train_again_button
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term, term
from baseliner.db.leaderboard import Filter
from baseliner.errors import UserError
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.metric_catalog import METRICS, TASK_METRICS, metric_in_words
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import list_datasets
from baseliner.services.evaluation.history import MAX_RUNS, History, coefficient_history, project_history
from baseliner.services.evaluation.leaderboard import metric_columns, run_groups
from baseliner.services.evaluation.pairs import compare_runs, run_title

LATEST_STEPS = 10


def history_page(workspace: Workspace, visit: Visit) -> list[Any]:
    groups = [group for group in run_groups(workspace, visit.project) if not group.archived]
    if not groups:
        text = "Each training adds a point here, so that you can see whether the models are getting better."
        return [page_header("History"), listing.no_runs(visit.project, text)]
    objective = listing.chosen_objective(visit, groups)
    wanted = Filter(**structs.asdict(objective))
    history = project_history(workspace, visit.project, wanted)
    lead, *others = TASK_METRICS[objective.task]
    heading = [_header(workspace, visit, history, lead), listing.objective_tabs(visit, groups, objective)]
    trainings = _trainings_card(workspace, visit.project, history, lead)
    if len(history.steps) == 1:
        text = "Train again, on newer rows or with other settings, to see how scores and coefficients move."
        return [*heading, empty_state("No trend yet", text), trainings]
    note = ["Bands are ", term("95% intervals"), ". Dashed lines mark a new dataset, green ones a promotion."]
    if any(step.new_dataset for step in history.steps):
        note.append(" Each point is scored on its own dataset, so a line can fall while the models improve.")
    note += [] if history.complete else [f" The latest {MAX_RUNS} runs are shown."]
    return [
        *heading,
        card(
            _score_plot(history, lead, main=True),
            title=[metric_term(lead), f" for {objective.label}"],
            note=note,
        ),
        grid(*(_minor_card(history, metric) for metric in others)),
        _coefficients_card(workspace, visit, wanted, history),
        trainings,
    ]


def _header(workspace: Workspace, visit: Visit, history: History, metric: str) -> html.Div:
    latest = history.steps[-1].best
    again = train_again_button(latest)
    if len(history.steps) == 1:
        figure = html.Strong(f"{metric_in_words(metric)} {estimate_text(latest.metrics[metric])}")
        words = [f"One training so far, in which {run_title(latest)} did best, with ", figure, "."]
        return page_header("History", words, [again])
    previous = history.steps[-2].best
    try:
        words = verdict_sentence(compare_runs(workspace, latest.id, previous.id))
    except UserError as error:
        words = [str(error)]
    compare = link_button(
        "Compare the two", project_url(visit.project, "compare", runs=f"{latest.id},{previous.id}")
    )
    return page_header("History", [*words, " Each was its training’s best."], [again, compare])


def _score_plot(history: History, metric: str, main: bool) -> Any:
    label = METRICS[metric].label
    plot = timeline_figure(history, score_traces(history, metric), label, labelled=main)
    return graph(plot, f"history-{metric}", 360 if main else 280, f"{label} over time")


def _minor_card(history: History, metric: str) -> Any:
    note = "Higher is better." if METRICS[metric].higher_is_better else "Lower is better."
    return card(_score_plot(history, metric, main=False), title=metric_term(metric), note=note)


def _coefficients_card(workspace: Workspace, visit: Visit, wanted: Filter, history: History) -> Any:
    runs = {run.id: (place, run) for place, step in enumerate(history.steps) for run in step.runs}
    trained = Counter(run.model for _, run in runs.values() if run.kind.linear)
    models = [model for model, _ in trained.most_common()]
    title = [term("Coefficients"), " over retrainings"]
    if not models or trained[models[0]] < 2:
        text = "Train a linear model a second time to see how each of its coefficients moves."
        return card(empty_state("Nothing to trace yet", text), title=title)
    model = visit.choice("model", models, models[0])
    found = coefficient_history(workspace, visit.project, wanted, model)
    names = list(dict.fromkeys(one.title for one in found.features))
    picked = visit.choice("feature", names)
    shown = [one for one in found.features if picked in (None, one.title)][:MAX_NAMED]
    x = [runs[run][0] if run in runs else None for run in found.runs]
    plot = timeline_figure(history, trend_lines(x, shown), AXIS)
    controls = row(
        field("Model", query_select("model", {name: MODEL_KINDS[name].label for name in models}, model)),
        field("Feature", query_select("feature", names, picked, clearable=True, placeholder="The largest")),
    )
    titles = [f"#{run}" for run in found.runs]
    figures = coefficient_table(titles, shown, found.features, range(len(titles))[-MAX_COLUMNS:])
    return card(
        controls,
        graph(plot, "history-coefficients", 420, "Coefficients over retrainings"),
        fold_out("The figures", figures),
        title=title,
        note="A feature marked ± has changed sign.",
    )


def _trainings_card(workspace: Workspace, project: str, history: History, metric: str) -> Any:
    files = {dataset.id: dataset.filename for dataset in list_datasets(workspace, project)}
    steps = history.steps[::-1]
    rows = [
        [
            run_link(step.best),
            stacked(step.best.metrics[metric]),
            html.Span(moment(step.trained_at), className="nowrap"),
            files.get(step.dataset),
            row(
                *(
                    badge(change, "neutral" if change == "new dataset" else "ok")
                    for change in history.changes(step)
                )
            ),
        ]
        for step in steps[:LATEST_STEPS]
    ]
    runs = [run for step in steps for run in step.runs]
    data: dict[str, list[Any]] = {
        "trained_at": [run.created_at.isoformat() for run in runs],
        "run": [run.id for run in runs],
        "model": [run.model for run in runs],
        "file": [files.get(run.dataset) for run in runs],
    }
    header = ["Best run", metric_term(metric), "Trained", "Dataset", "Changes"]
    return card(
        table(header, rows, download="history.csv", data=data | metric_columns(runs)),
        title="Latest trainings",
    )
