"""A replay of a table's own history: what the monitor would have seen, and retraining have saved."""

from functools import partial
from itertools import accumulate
from typing import Any

from dash import html

from baseliner.dashboard.components import button, card, empty_state, fold_out, grid, link_button
from baseliner.dashboard.figures import ACCENT, BAD, PALETTE, WARNING, Figure, figure, graph, line, plain
from baseliner.dashboard.forms import field, fields, number_input, query_select, select
from baseliner.dashboard.monitoring.frame import heading, running
from baseliner.dashboard.monitoring.money import figures_table, shown_by
from baseliner.dashboard.routing import Visit, project_url
from baseliner.decisions.wording import volume_of
from baseliner.modeling.kinds import run_label
from baseliner.monitoring.replay_story import show_loss
from baseliner.monitoring.retraining_records import Replay
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.retraining.remedies import list_retrainings
from baseliner.services.retraining.replays import latest_replay
from baseliner.services.training.runs import list_runs
from baseliner.services.training.trainings import get_training

START = "monitoring-replay-start"
FIELD = "monitoring-replay"
AUTOMATIC = "(automatic)"
LEAD = "Walk your table in time order, to see what monitoring would have shown and retraining have saved."
LENGTHS = {AUTOMATIC: "Automatic", "day": "Day", "week": "Week", "month": "Month"}


def replay_page(workspace: Workspace, visit: Visit) -> list[Any]:
    found = latest_replay(workspace, visit.project)
    parts = [
        *heading(visit, "replay", html.Strong(found.story[0]) if found else LEAD),
        *running(workspace, visit.project, ["replay"], True),
    ]
    return [*parts, *(_result(found) if found else ()), _form(workspace, visit, found)]


def _form(workspace: Workspace, visit: Visit, last: Replay | None) -> Any:
    runs = {run.id: run for run in list_runs(workspace, visit.project, limit=50).runs if run.kind.learns}
    if not runs:
        train = link_button("Train", project_url(visit.project, "train"), "primary")
        return empty_state(
            "Nothing to replay yet", "A replay takes its table and its kind of model from a run.", train
        )
    # By default a quick model on an uploaded table: a retraining's may hold a few periods only.
    retrained = {one.run for one in list_retrainings(workspace, visit.project, len(runs))}
    usual = min(runs, key=lambda id: (id in retrained, not runs[id].kind.linear))
    asked = (*visit.integers("run"), last.order.run if last else usual)
    run = runs[next((id for id in asked if id in runs), usual)]
    time = get_training(workspace, run.training).settings.time
    columns = load_profile(workspace, get_dataset(workspace, run.dataset)).columns
    clocks = {AUTOMATIC: time or "The rows"} | {
        c.name: c.name for c in columns if c.type == "date" and c.name != time
    }
    return card(
        fields(
            field(
                "Run",
                query_select(
                    "run",
                    {id: f"{id} · {run_label(r.model, r.name)} · {r.target}" for id, r in runs.items()},
                    run.id,
                ),
            ),
            field(
                "In the order of",
                select({FIELD: "time"}, clocks, AUTOMATIC if time else list(clocks)[:2][-1]),
            ),
            field("Period", select({FIELD: "period"}, LENGTHS, AUTOMATIC), "Where there are dates"),
            field("Rows for the first model, %", number_input({FIELD: "start"}, 25, min=1, max=95)),
            field(
                "Periods until outcomes are known",
                number_input({FIELD: "delay"}, 0, min=0, step=1),
                "At least the outcome delay",
            ),
        ),
        button("Replay", {START: run.id}, "primary"),
        title="Replay again" if last else "Start a replay",
        note="With two classes, losses are in money if the project has costs." * (run.task == "binary"),
    )


def _result(found: Replay) -> list[Any]:
    show = partial(show_loss, task=found.task, costs=found.order.costs)
    best = min(range(len(found.strategies)), key=lambda place: found.strategies[place].loss.value or 0.0)
    rows = [
        (
            one.name,
            one.retrainings,
            shown_by(one.loss, show),
            shown_by(one.saving, show) if one.every else "",
        )
        for one in found.strategies
    ]
    return [
        grid(
            card(
                graph(_losses(found), label=found.loss_name),
                title="With and without retraining",
                note=found.story[1],
            ),
            card(
                graph(_watched(found), label=found.metric),
                title="What the monitor would have shown",
                note=found.story[2],
            ),
        ),
        card(
            figures_table(
                ["Retrain", "Times", found.loss_name, "Saving against never"],
                rows,
                download="replay.csv",
                highlight=[best],
            ),
            fold_out(
                f"How run {found.order.run} was replayed", *map(html.P, (*found.notes, *found.story[3:]))
            ),
            title="What each would have cost",
            id="monitoring-replay-result",
        ),
    ]


def _along(found: Replay, traces: list[Any], y: str, **layout: Any) -> Figure:
    labels, step = [plain(period.label) for period in found.periods], 1 + len(found.periods) // 3
    places = list(range(1, len(labels) + 1))
    ticks = (
        {}
        if found.unit == "period"
        else {
            "tickvals": places[::step],
            "ticktext": [label.removeprefix("Week of ") for label in labels[::step]],
        }
    )
    title = f"Period of {found.periods[0].rows:,} rows" if found.unit == "period" else None
    return figure(
        [trace | {"x": places, "text": labels} for trace in traces],
        title,
        y,
        xaxis={"showgrid": False, "zeroline": False, "tickangle": 0, **ticks},
        **layout,
    )


def _losses(found: Replay) -> Figure:
    """The mean so far, since single periods are too noisy to tell the lines apart."""
    scale = volume_of(found.order.costs) if found.order.costs else 1.0
    sizes = [period.rows for period in found.periods]
    traces = []
    for strategy, colour in zip(found.strategies, (BAD, *(c for c in PALETTE if c != BAD)), strict=False):
        totals = accumulate(loss * size * scale for loss, size in zip(strategy.losses, sizes, strict=True))
        means = [total / rows for total, rows in zip(totals, accumulate(sizes), strict=True)]
        traces.append(line(None, means, strategy.name, colour, hovertemplate="%{text}: %{y:,.4~g}"))
    shares = found.order.costs is None and found.task != "regression"
    return _along(
        found,
        traces[::-1],
        plain(f"{found.loss_name}, so far"),
        legend={"traceorder": "reversed"},
        yaxis={"tickformat": ".0%"} if shares else {},
    )


def _watched(found: Replay) -> Figure:
    periods, hover = found.periods, {"hovertemplate": "%{text}: %{y:,.4~g}"}
    calls = [period.realized if period.calls_for_retraining else None for period in periods]
    traces = [
        line(None, [period.realized for period in periods], "Realised", ACCENT, **hover),
        line(
            None,
            [period.estimated for period in periods],
            "Estimated",
            WARNING,
            line={"dash": "dot"},
            **hover,
        ),
        line(
            None,
            calls,
            "Alert: retrain",
            BAD,
            mode="markers",
            marker={"size": 9, "color": BAD},
            hoverinfo="skip",
        ),
    ]
    return _along(found, traces[: 2 + any(calls)], f"{found.metric} of the first model")
