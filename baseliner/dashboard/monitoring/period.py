"""One period: which columns moved, how they look beside the reference, and what they did to the score."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, findings_list, grid, muted, row
from baseliner.dashboard.figures import ACCENT, BAD, MUTED, Figure, figure, graph, plain, translucent
from baseliner.dashboard.formats import counted, percent, score, signed
from baseliner.dashboard.forms import query_select
from baseliner.dashboard.monitoring.frame import action
from baseliner.dashboard.monitoring.outcomes import outcome_cards
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.ingest.names import shortened
from baseliner.ingest.records import Finding
from baseliner.modeling.records import Task
from baseliner.monitoring.records import ColumnReport
from baseliner.monitoring.reference_records import ColumnReference, Reference
from baseliner.monitoring.watch_records import Period
from baseliner.services.decisions.live import get_promotion
from baseliner.services.monitoring.reference import load_reference
from baseliner.services.monitoring.watches import PeriodReport
from baseliner.services.workspace import Workspace

MOST_COLUMNS = 15
MOST_LEVELS = 12
WATERFALL_STEPS = 7
FAULTS = {"absent": "Absent", "missing": "Blank", "unseen": "New levels", "range": "Out of range"}
DRIFT = "The largest change in the share of any range of values or set of levels, blanks included."
LIMIT = "Drift counts from here: large enough to matter, and beyond what chance gives on this many rows."
SHIFT = "How far this column has moved the mean linear predictor since training. The shifts add up."
STRAYS = "The share of rows outside the training range, or on a level never seen."


def period_section(
    workspace: Workspace, visit: Visit, report: PeriodReport, periods: Sequence[Period]
) -> list[Any]:
    period, promotion = report.period, get_promotion(workspace, report.period.promotion)
    reference = load_reference(workspace, promotion)
    labels = {
        one.id: one.label + " ⚠" * (one.summary.severity in ("warning", "danger"))
        for one in (*periods, period)
    }
    ask = f"Delete {period.label}, with its rows and outcomes?"
    title = html.Div(
        [
            html.Div(
                [
                    html.H2(period.label),
                    muted(f"{counted(report.rows, 'row')}, scored by run {promotion.point.run}"),
                ]
            ),
            row(
                query_select("period", labels, period.id, className="period-choice"),
                action("Delete", "delete", period.id, "quiet", ask),
            ),
        ],
        className="heading period-heading",
        id="monitoring-period",
    )
    # The latest period's alerts are open ones, which the top of the page has shown.
    past = [Finding(a.kind, a.column, f"{a.message} {a.cost or ''}", a.severity) for a in report.alerts]
    alerts = card(findings_list(past)) if past and period.id != periods[0].id else None
    return [
        title,
        alerts,
        *_columns(visit, report, reference, promotion.task),
        *outcome_cards(report, promotion, reference),
    ]


def _columns(visit: Visit, report: PeriodReport, reference: Reference, task: Task) -> list[Any]:
    troubled = [column for column in report.columns if column.drifted or column.faults]
    named = [column for column in report.columns if column.name == visit.query.get("column")]
    chosen = next(iter([*named, *troubled, *report.columns]))
    kept = {
        column.name
        for column in list({c.name: c for c in (chosen, *troubled, *report.columns)}.values())[:MOST_COLUMNS]
    }
    listed = [column for column in report.columns if column.name in kept]
    linear = report.score_shift is not None
    rows = [
        [
            html.A(column.name, href=visit.link(column=column.name)),
            _state(column),
            *([signed(round(column.score_shift or 0.0, 3), 2)] if linear else []),
            *map(percent, (column.drift, column.limit, column.missing, column.strays)),
        ]
        for column in listed
    ]
    header = [
        "Column",
        "",
        *[term("Score shift", SHIFT)] * linear,
        term("Rows moved", DRIFT),
        term("Counts from", LIMIT),
        "Blank",
        term("Unseen", STRAYS),
    ]
    fields = ("name", "drifted", "score_shift", "drift", "limit", "missing", "strays")
    data = {field: [getattr(column, field) for column in report.columns] for field in fields}
    noise = "the reference's own periods" if report.noise == "periods" else "the number of rows"
    ranking = card(
        table(header, rows, range(2, len(header)), "drift.csv", data, [listed.index(chosen)]),
        title="Columns, by their effect on the score",
        note=f"{len(troubled) or 'None'} of {len(report.columns):,} changed beyond the noise, "
        f"which is taken from {noise}.",
    )
    usual = next(column for column in reference.columns if column.name == chosen.name)
    plots = [_distribution_card(chosen, usual, chosen.name, "monitoring-column")]
    if report.score:
        plots.append(
            _distribution_card(
                report.score, reference.score, "Predicted class" if task == "multiclass" else "Score", None
            )
        )
    return [ranking, grid(*plots), _waterfall(report, task)]


def _state(column: ColumnReport) -> html.Span:
    if column.faults:
        return badge(", ".join(FAULTS[fault] for fault in column.faults), "danger")
    return badge("Drifted", "warning") if column.drifted else muted("Steady")


def _distribution_card(
    column: ColumnReport, usual: ColumnReference, title: str, id: str | None
) -> html.Section:
    note = f"{percent(column.drift)} of the rows moved."
    if column.mean is not None and usual.mean is not None:
        note += f" The mean is {score(column.mean)}, and was {score(usual.mean)}."
    plot = graph(_distribution(column, usual, title), height=260, label=f"{title}, now and at training")
    return card(plot, title=title, note=note, id=id)


def _distribution(column: ColumnReport, usual: ColumnReference, title: str) -> Figure:
    bins, pairs = usual.bins, list(zip(usual.plotted, column.plotted, strict=True))
    if bins.type == "number":
        edges, whole = bins.grid, len(bins.grid) > 1 and all(edge % 1 == 0.5 for edge in bins.grid)
        inner = [f"{(low + high) / 2:,.{10 if whole else 3}g}" for low, high in pairwise(edges)]
        labels = (
            ["less", *inner, "more", "blank"]
            if inner
            else [f"≤ {edge:,.6g}" for edge in edges] + ["more", "blank"]
        )
        ends = {0, len(labels) - 2, len(labels) - 1}
    elif bins.type == "category":
        named = min(MOST_LEVELS, len(pairs) - 3)
        rest = pairs[named:-2]
        pairs = [*pairs[:named], (sum(p[0] for p in rest), sum(p[1] for p in rest)), *pairs[-2:]]
        labels = [shortened(level, 24) for level in bins.levels[:named]] + [
            "(other)",
            "(never seen)",
            "(blank)",
        ]
        ends = set(range(named, len(labels)))
    else:
        labels, ends = ["has a date", "blank"], set()
    places = [place for place, pair in enumerate(pairs) if place not in ends or max(pair) > 0]
    ticks, x = [plain(labels[place]) for place in places], list(range(len(places)))
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": x,
            "y": [pairs[place][side] for place in places],
            "marker": {"color": colour},
        }
        | {"customdata": ticks, "hovertemplate": "%{customdata}: %{y:.1%}"}
        for side, (name, colour) in enumerate(
            (("At training", translucent(MUTED, 0.6)), ("This period", ACCENT))
        )
    ]
    step = -(1 + len(x) // 8) if bins.type == "number" else -1  # from the end, where the blanks are
    xaxis = {"tickvals": x[::step], "ticktext": ticks[::step], "zeroline": False}
    return figure(
        bars, plain(shortened(title)), "Share of rows", xaxis=xaxis, yaxis={"tickformat": ".0%"}, bargap=0.2
    )


def _waterfall(report: PeriodReport, task: Task) -> html.Section | None:
    if report.score_shift is None:
        return None
    leading, rest = report.columns[:WATERFALL_STEPS], report.columns[WATERFALL_STEPS:]
    steps = [(shortened(column.name, 24), column.score_shift or 0.0) for column in leading]
    steps += [(counted(len(rest), "other"), sum(column.score_shift or 0.0 for column in rest))] * bool(rest)
    steps.append(("Together", report.score_shift))
    places, shifts = list(range(len(steps))), [shift for _, shift in steps]
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "y": places,
        "x": shifts,
        "measure": ["relative"] * (len(steps) - 1) + ["total"],
        "text": [signed(round(shift, 3), 2) for shift in shifts],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "connector": {"line": {"color": translucent(MUTED, 0.5), "width": 1}},
    } | {
        part: {"marker": {"color": c}}
        for part, c in (("increasing", BAD), ("decreasing", ACCENT), ("totals", MUTED))
    }
    scale = "linear predictor" if task == "regression" else "log-odds"
    of_class = f" of {report.shift_class}, the class that moved most," if report.shift_class else ""
    yaxis = {
        "tickvals": places,
        "ticktext": [plain(name) for name, _ in steps],
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    plot = figure(
        [trace], f"Change in the mean {scale}", yaxis=yaxis, margin={"t": 4, "r": 44, "l": 8, "b": 8}
    )
    total = signed(round(report.score_shift, 3), 2)
    note = f"The mean {scale}{of_class} moved by {total} since training. The columns' parts add up to that."
    return card(
        graph(plot, height=70 + 28 * len(steps), label="Each column's part in the shift"),
        title="What moved the score",
        note=note,
    )
