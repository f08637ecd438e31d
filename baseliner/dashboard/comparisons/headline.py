"""The leaderboard's answer: who leads, how surely, and what to do next."""

from typing import Any

from dash import html

from baseliner.dashboard.components import link_button
from baseliner.dashboard.formats import score
from baseliner.dashboard.routing import project_url
from baseliner.dashboard.standings import threshold_button, train_again_button
from baseliner.dashboard.terms import term
from baseliner.modeling.metric_catalog import METRICS, metric_in_words
from baseliner.services.evaluation.leader import Leader
from baseliner.services.evaluation.pairs import run_title


def headline(leader: Leader, training: bool) -> list[Any]:
    run, metric = leader.run, term(metric_in_words(leader.metric), METRICS[leader.metric].explanation)
    figure = html.Strong([metric, f" {score(run.metrics[leader.metric].value)}"])
    name = html.Strong(run_title(run))
    if run.kind.is_dummy:
        if training:
            return ["The dummy sets the floor at ", figure, ". The other models are on their way."]
        if leader.rival is None:
            return ["The dummy sets the floor at ", figure, ". Train other models to see what beats it."]
        return [html.Strong("No model beats guessing"), ": the dummy leads with ", figure, "."]
    if leader.against_dummy == "close":
        return [
            name,
            " leads with ",
            figure,
            ", which is ",
            html.Strong("not clearly better than guessing"),
            ".",
        ]
    if leader.rival is None:
        beats_dummy = leader.against_dummy == "better"
        return [name, " scores ", figure, ", clearly better than guessing." if beats_dummy else "."]
    rival = run_title(leader.rival)
    ending = {
        "better": f", clearly ahead of {rival}.",
        "close": f", but its lead over {rival} is too close to call.",
        "worse": f", but {rival} does better on the rows that both can be judged on.",
        "unknown": f", followed by {rival}.",
    }
    return [name, " leads so far with " if training else " leads with ", figure, ending[leader.against_rival]]


def next_steps(project: str, leader: Leader | None) -> list[Any]:
    if leader is None or leader.run.kind.is_dummy:
        return [link_button("Train again", project_url(project, "train"))]
    run = leader.run
    best = link_button("Open the best run", project_url(project, "runs", run.id))
    return [train_again_button(run), best, threshold_button(run)]
