"""One period's performance: estimated without outcomes, and realised with them."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, fold_out, grid, notice
from baseliner.dashboard.figures import ACCENT, calibration_figure, graph, line, whiskers
from baseliner.dashboard.formats import count, estimate, percent, score
from baseliner.dashboard.monitoring.money import figure_of, figures_table, label_of
from baseliner.dashboard.tables import decision_matrix, table
from baseliner.dashboard.terms import term
from baseliner.decisions.records import Costs, Promotion
from baseliner.decisions.wording import describe_threshold, per_volume
from baseliner.ingest.names import counted
from baseliner.modeling.curve_records import Calibration
from baseliner.modeling.metric_catalog import COST, METRICS
from baseliner.modeling.records import Estimate
from baseliner.monitoring.records import WATCHED_METRIC, RealisedPerformance, Report, Segment, Verdict
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.sequential import smallest_seen

ESTIMATED = "From the scores alone. It assumes that outcomes follow them as they did at training."
REALISED = "Measured on the outcomes that came."
LIMIT = "A gap past this raises an alert. It is large enough to matter, and beyond what chance gives."
SMALLEST = "A true gap of this size would pass the limit nine times in ten."


def outcome_cards(
    report: Report, promotion: Promotion, reference: Reference, verdict: Verdict | None
) -> list[Any]:
    if report.fitted == report.rows:
        return []
    if not report.estimated:
        return [notice("No row had a score, so there is no performance to show.", "warning")]
    costs, seen, realized = promotion.point.costs, report.outcomes, report.realized
    rows = [
        [
            label_of(name, costs),
            figure_of(name, reference.validated.get(name) or reference.expected[name], costs),
            figure_of(name, found, costs),
        ]
        + ([figure_of(name, realized.get(name), costs)] if realized else [])
        for name, found in report.estimated.items()
    ]
    header = ["", "At training", term("Estimated", ESTIMATED), *[term("Realised", REALISED)] * bool(realized)]
    performance = card(
        figures_table(header, rows),
        *(_remarks(seen, costs) if seen else ()),
        *(_checks(verdict, promotion) if verdict else ()),
        title="Performance",
        note=_coverage(report, seen)
        if seen
        else "No outcomes have come for this period, so there are only estimates.",
        id="monitoring-performance",
    )
    if seen is None or not realized:
        return [performance]
    beside = [_calibration(seen.calibration)] if seen.calibration else []
    if counts := seen.confusion:
        note = f"Precision {percent(counts.precision)}, recall {percent(counts.recall)}."
        beside.append(
            card(decision_matrix(counts.tp, counts.fp, counts.fn, counts.tn), title="Decisions", note=note)
        )
    return [
        performance,
        grid(*beside, columns=len(beside)) if beside else None,
        _segments(seen.segments, costs),
    ]


def _checks(verdict: Verdict, promotion: Promotion) -> list[Any]:
    metric = METRICS[WATCHED_METRIC[promotion.task]].label
    gaps = {
        f"{metric} worse than expected": verdict.shortfall,
        "Outcomes off their predicted mean": verdict.bias,
    }
    rows = [
        [name, *map(percent if gap.label else score, (gap.size, gap.limit, smallest_seen(gap)))]
        for name, gap in gaps.items()
        if gap
    ]
    header = ["Check", "Gap", term("Limit", LIMIT), term("Smallest it can see", SMALLEST)]
    return [
        html.P([html.Strong(f"{verdict.performance.capitalize()}. "), verdict.reason]),
        figures_table(header, rows),
    ]


def _coverage(report: Report, seen: RealisedPerformance) -> str:
    if seen.coverage.known == (rows := report.rows - report.fitted):
        return "Every row has its outcome."
    known, sides = (
        seen.coverage,
        ("high-scoring", "other") if report.flag_rate is None else ("flagged", "unflagged"),
    )
    return (
        f"Outcomes are known for {count(known.known)} of {counted(rows, 'row')}: "
        f"{percent(known.flagged, 0)} of the {sides[0]} and {percent(known.unflagged, 0)} of the {sides[1]}."
    )


def _remarks(seen: RealisedPerformance, costs: Costs | None) -> list[Any]:
    remarks: list[Any] = [
        seen.withheld and notice(seen.withheld, "warning", "The realised metrics are withheld")
    ]
    remarks.append(seen.note and html.P(seen.note, className="muted"))
    if costs and (regret := seen.regret):
        if regret.counts:
            lost = figure_of(COST, regret.per_row, costs)
            words = f" {per_volume(costs)} against choosing to {describe_threshold(regret.threshold)}."
            remarks.append(notice(["Keeping the live threshold lost ", lost, words], "accent"))
        else:
            remarks.append(html.P("No other threshold is shown to cost less.", className="muted"))
    if effect := seen.effect:
        size = counted(effect.control_rows, "flagged row")
        left = f"Of {size} left alone, {percent(effect.left_alone)} were positive. "
        fewer = ["Among those acted on, the share was lower by ", estimate(effect.prevented), "."]
        remarks.append(notice([left, *fewer], "accent", "The action's effect"))
    return remarks


def _calibration(bins: Calibration) -> html.Section:
    errors = whiskers(list(map(Estimate, bins.observed, bins.low, bins.high)), thickness=1)
    top = max(*bins.predicted, *bins.observed)
    traces = [
        line(
            bins.predicted,
            bins.observed,
            "",
            ACCENT,
            mode="lines+markers",
            error_y=errors,
            showlegend=False,
            hovertemplate="Scored %{x:.1%}, came to %{y:.1%}",
        ),
    ]
    return card(
        graph(calibration_figure(traces, top), height=260, label="Calibration"),
        title=term("Calibration"),
        note="On the diagonal, a score can be taken at its word.",
    )


def _segments(segments: tuple[Segment, ...], costs: Costs | None) -> html.Section | None:
    if not segments:
        return None
    means = {"mean_score": "Mean score", "mean_outcome": "Mean outcome"}
    names = list(segments[0].metrics)
    rows = [
        [
            html.Span([html.Span(f"{one.column}: ", className="muted"), one.level], className="nowrap"),
            count(one.rows),
            *(
                score(e.value) if name == "mean_score" else figure_of(name, e, costs)
                for name, e in one.metrics.items()
            ),
        ]
        for one in segments
    ]
    header = ["Segment", "Rows", *(means.get(name) or label_of(name, costs) for name in names)]
    return card(fold_out("By segment", table(header, rows, range(1, len(header)), "segments.csv")))
