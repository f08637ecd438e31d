"""Asks whether the strongest predictors are known when the decision is made. No statistic can tell."""

from collections import Counter

from dash import html

from baseliner.dashboard.components import card, row
from baseliner.dashboard.projects.controls import action_button, action_parts
from baseliner.dashboard.projects.latest import best_run, latest_runs
from baseliner.dashboard.terms import term
from baseliner.modeling.summary import RunSummary
from baseliner.services.projects import get_project
from baseliner.services.runs import load_summary
from baseliner.services.workspace import Workspace

COLUMNS_ASKED = 3


def availability_card(workspace: Workspace, project: str) -> html.Section | None:
    run = best_run(run for run in latest_runs(workspace, project) if run.coefficients)
    if run is None:
        return None
    known = get_project(workspace, project)
    answered = {*known.confirmed, *(known.settings.exclude if known.settings else ())}
    columns = [name for name in strongest_columns(load_summary(workspace, run)) if name not in answered]
    if not columns:
        return None
    questions = [
        html.Li(
            [
                html.Strong(name),
                row(
                    action_button("Known", "confirm_known", columns=[name]),
                    action_button(
                        "No, retrain without it", "retrain_without", column=name, training=run.training
                    ),
                ),
            ]
        )
        for name in columns
    ]
    return card(
        html.Ul(questions, className="questions"),
        action_parts({"project": project}),
        title="Are the strongest predictors known when you decide?",
        note=[
            "A column that is filled in afterwards is a ",
            term("leak"),
            ": these scores would not hold in use.",
        ],
        actions=[action_button("Yes, all are known", "confirm_known", "quiet", columns=columns)]
        * (len(columns) > 1),
    )


def strongest_columns(summary: RunSummary) -> list[str]:
    """By the sum of their squared coefficients per SD, so that a category's levels count together."""
    strength: Counter[str] = Counter()
    for coefficient in summary.coefficients:
        strength.update(dict.fromkeys(coefficient.columns, coefficient.per_sd**2))
    return [name for name, size in strength.most_common(COLUMNS_ASKED) if size]
