"""One period: which columns moved, how they look beside the reference, and what they did to the score."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, findings_list, grid, muted, notice, row
from baseliner.dashboard.figures import ACCENT, BAD, MUTED, figure, graph, plain, translucent
from baseliner.dashboard.formats import percent, signed
from baseliner.dashboard.forms import query_select
from baseliner.dashboard.monitoring.distributions import distribution_card
from baseliner.dashboard.monitoring.frame import action
from baseliner.dashboard.monitoring.outcomes import outcome_cards
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted, shortened
from baseliner.ingest.records import Finding
from baseliner.monitoring.records import OUTCOME_KINDS, ColumnReport, fitted_note
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.watch_records import Period
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import get_promotion
from baseliner.services.monitoring.health import PeriodReport
from baseliner.services.monitoring.normals import normal_at, reference_with
from baseliner.services.monitoring.settings import get_settings
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

LEADING, MAX_TROUBLED = 8, 12
WATERFALL_STEPS = 7
FAULTS = {"absent": "Absent", "missing": "Blank", "unseen": "New levels", "range": "Out of range"}
DRIFT = "The largest change in the share of any range of values or set of levels, blanks included."
PSI = "The population stability index. Above 0.25 is often taken for a large change; few rows inflate it."
LIMIT = "Drift counts from here: large enough to matter, and beyond what chance gives on this many rows."
SHIFT = "How far this column has moved the mean {} since training. The shifts add up."
LOG_ODDS = "In log-odds, the scale on which the model adds up its columns: +0.1 raises the odds by about 10%."
UNSEEN = "The share of rows far outside the training range, or on a level never seen."


def period_section(
    workspace: Workspace, visit: Visit, report: PeriodReport, periods: Sequence[Period]
) -> list[Any]:
    period, promotion = report.period, get_promotion(workspace, report.period.promotion)
    normal = normal_at(workspace, promotion, get_settings(workspace, visit.project), period.starts)
    reference = reference_with(workspace, promotion, normal)
    accept = (
        f"From {period.label} on, set the inputs and the scores beside this period, and not beside training?"
    )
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
                query_select("period", labels, period.id, aria_label="Period"),
                action("Accept as normal", "accept", period.id, "quiet", accept)
                if any(alert.kind not in OUTCOME_KINDS for alert in report.alerts)
                else None,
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
        notice(note, "accent") if (note := fitted_note(report)) else None,
        normal
        and notice(
            f"Inputs and scores are set beside {normal.period.label}, which was accepted as normal.",
            "accent",
            actions=[action("Use training again", "reset-normal")],
        ),
        *outcome_cards(report, promotion, reference, period.summary.verdict),
        *_columns(visit, report, reference, *_scales(workspace, promotion)),
    ]


def _scales(workspace: Workspace, promotion: Promotion) -> tuple[str, str]:
    """What the score is called, and the scale on which its shifts add up."""
    if promotion.task != "regression":
        return "Score" if promotion.task == "binary" else "Predicted class", "log-odds"
    training = get_training(workspace, get_run(workspace, promotion.point.run).training)
    return "Prediction", "log prediction" if training.settings.log_target else "prediction"


def _columns(visit: Visit, report: PeriodReport, reference: Reference, score: str, scale: str) -> list[Any]:
    troubled = [column for column in report.columns if column.drifted or column.faults]
    named = [column for column in report.columns if column.name == visit.query.get("column")]
    chosen = next(iter([*named, *troubled, *report.columns]))
    kept = {column.name for column in (chosen, *troubled[:MAX_TROUBLED], *report.columns[:LEADING])}
    listed = [column for column in report.columns if column.name in kept]
    linear = report.score_shift is not None
    rows = [
        [
            html.A(column.name, href=visit.link(column=column.name) + "#monitoring-column"),
            _state(column),
            *([_shift(column.score_shift or 0.0)] if linear else []),
            percent(column.drift),
            "–" if column.psi is None else f"{column.psi:.2f}",
            percent(column.limit) if column.limit < 1 else "–",
            *map(percent, (column.missing, column.strays)),
        ]
        for column in listed
    ]
    header = [
        "Column",
        "",
        *[term("Score shift", SHIFT.format(scale))] * linear,
        term("Drift", DRIFT),
        term("PSI", PSI),
        term("Drift limit", LIMIT),
        "Blank",
        term("Unseen", UNSEEN),
    ]
    fields = ("name", "drifted", "score_shift", "drift", "psi", "limit", "missing", "strays")
    data = {field: [getattr(column, field) for column in report.columns] for field in fields}
    noise = "periods did in training" if report.noise == "periods" else "chance explains"
    ranking = card(
        table(header, rows, range(2, len(header)), "drift.csv", data, [listed.index(chosen)]),
        title="Columns, by their effect on the score",
        note=f"{len(troubled) or 'None'} of {len(report.columns):,} changed by more than {noise}."
        + " The CSV file has them all." * (len(listed) < len(report.columns)),
    )
    usual = next(column for column in reference.columns if column.name == chosen.name)
    plots = [distribution_card(chosen, usual, chosen.name, "monitoring-column")]
    if report.score:
        plots.append(distribution_card(report.score, reference.score, score, None))
    return [ranking, grid(*plots, columns=len(plots)), _waterfall(report, scale)]


def _state(column: ColumnReport) -> html.Span:
    if column.faults:
        return badge(", ".join(FAULTS[fault] for fault in column.faults), "danger")
    if column.drifted:
        return badge("Drifted", "warning")
    return muted("Steady" if column.limit < 1 else "Too few rows")


def _shift(value: float) -> str:
    digits = 3 if abs(value) < 1 else 2
    return (
        signed(value)
        if abs(value) >= 10
        else f"{value:+z.{digits}f}".replace("-", "−").replace("+0.000", "0.000")
    )


def _waterfall(report: PeriodReport, scale: str) -> html.Section | None:
    if report.score_shift is None:
        return None
    named = WATERFALL_STEPS + (len(report.columns) == WATERFALL_STEPS + 1)
    leading, rest = report.columns[:named], report.columns[named:]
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
        "text": [_shift(shift) for shift in shifts],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "connector": {"line": {"color": translucent(MUTED, 0.5), "width": 1}},
    } | {
        part: {"marker": {"color": c}}
        for part, c in (("increasing", BAD), ("decreasing", ACCENT), ("totals", MUTED))
    }
    ends = [0.0, *accumulate(shifts[:-1])]
    room = (max(ends) - min(ends) or 1.0) / 4  # for the bars' labels
    of_class = f" of {report.shift_class}, the class that moved most," if report.shift_class else ""
    yaxis = {
        "tickvals": places,
        "ticktext": [plain(name) for name, _ in steps],
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    plot = figure(
        [trace],
        f"Change in the mean {scale}",
        xaxis={"range": [min(ends) - room, max(ends) + room]},
        yaxis=yaxis,
        margin={"t": 4},
    )
    total = _shift(report.score_shift)
    note = f"The mean {scale}{of_class} moved by {total} since training. The columns' parts add up to that."
    return card(
        graph(plot, height=70 + 28 * len(steps), label="Each column's part in the shift"),
        title=term("What moved the score", LOG_ODDS) if scale == "log-odds" else "What moved the prediction",
        note=note,
    )
