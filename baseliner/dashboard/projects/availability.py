"""Asks whether the strongest predictors are known when the decision is made. No statistic can tell."""

from dash import html

from baseliner.dashboard.components import card, row
from baseliner.dashboard.projects.controls import action_button, action_parts
from baseliner.dashboard.terms import term
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.leaderboard import best_run
from baseliner.services.evaluation.leakage_review import unanswered_columns
from baseliner.services.training.runs import list_runs


def availability_card(workspace: Workspace, project: str) -> html.Section | None:
    newest = [run for run in list_runs(workspace, project, limit=len(MODEL_KINDS)).runs if not run.archived]
    run = best_run(run for run in newest if run.training == newest[0].training and run.coefficients)
    if run is None or not (columns := unanswered_columns(workspace, run)):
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
