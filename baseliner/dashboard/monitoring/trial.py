"""A challenger against the live model: period by period, and over all the later rows."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge
from baseliner.dashboard.figures import MUTED, figure, graph, line, plain, run_colour
from baseliner.dashboard.monitoring.frame import action
from baseliner.dashboard.monitoring.money import figure_of, figures_table, label_of
from baseliner.dashboard.standings import standing_badge
from baseliner.decisions.wording import per_volume, volume_of
from baseliner.modeling.metric_catalog import METRICS
from baseliner.monitoring.retraining_records import Trial

MAX_TICKS = 4


def trial_parts(trial: Trial) -> list[Any]:
    notes = [html.P(note, className="muted") for note in trial.notes]
    if (contest := trial.contest) is None:
        return notes
    costs, sides = trial.point.costs, (contest.candidate.metrics, contest.live.metrics, contest.difference)
    rows = [
        [label_of(name, costs), *(figure_of(name, side.get(name), costs) for side in sides)]
        for name in sorted(contest.difference, key=lambda name: name != trial.metric)
    ]
    table = figures_table(["", f"Run {trial.point.run}", "Live model", "Difference"], rows)
    return [_by_period(trial), table, *notes]


def trial_badge(trial: Trial) -> html.Span:
    return badge("No verdict") if trial.standing == "unknown" else standing_badge(trial.standing)


def promote_button(trial: Trial, name: str, subject: int) -> html.Button:
    """It asks first, unless the challenger could also go live by itself."""
    ask = trial.held_back and f"{trial.held_back} Promote it all the same?"
    return action(
        f"Promote run {trial.point.run}", name, subject, "secondary" if ask else "primary", ask or ""
    )


def _by_period(trial: Trial) -> html.Div | None:
    periods, costs, run = trial.by_period, trial.point.costs, trial.point.run
    if len(periods) < 2 or trial.metric is None:
        return None
    scale = volume_of(costs) if costs else 1.0
    name = f"Cost {per_volume(costs)}" if costs else METRICS[trial.metric].label
    places, labels = list(range(len(periods))), [plain(period.label) for period in periods]
    style = {"mode": "lines+markers", "text": labels, "hovertemplate": "%{text}: %{y:,.4~g}"}
    sides = (
        ("Live model", MUTED, [period.live for period in periods]),
        (f"Run {run}", run_colour(run), [period.candidate for period in periods]),
    )
    traces = [
        line(places, [value and value * scale for value in values], label, colour, **style)
        for label, colour, values in sides
    ]
    step = 1 + len(periods) // MAX_TICKS
    ticks = {"tickvals": places[::step], "ticktext": [one.removeprefix("Week of ") for one in labels[::step]]}
    axis = {"showgrid": False, "zeroline": False, "tickangle": 0, **ticks}
    return graph(
        figure(traces, None, plain(name), xaxis=axis, yaxis={"tickformat": ",~g"}),
        height=260,
        label=f"{name}, by period",
    )
