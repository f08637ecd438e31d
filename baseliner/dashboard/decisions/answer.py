"""The recommendation in money, and the tables that defend it."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, empty_state, muted, notice, stat, stats
from baseliner.dashboard.formats import count, percent
from baseliner.dashboard.routing import project_url
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.decisions import wording
from baseliner.decisions.records import (
    Alternative,
    Costs,
    Recommendation,
    RowByRow,
    RunCosts,
    SegmentDecisions,
)
from baseliner.decisions.wording import exact, per_volume, rough_money
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.records import Estimate

CROSS_FITTED = (
    "Each fold is decided by the threshold that the other folds chose. The rows that choose a threshold "
    "flatter it, so this is usually a little above the lowest point of the curve."
)


def invitation(has_threshold: bool) -> Any:
    return empty_state(
        "What does a mistake cost?",
        "Type what a false alarm and a miss cost, or what an action costs and saves. "
        "Rough figures will do: you get the cheapest threshold, "
        "what it saves, and how much it matters if your figures are off.",
        html.Details(
            html.Summary("Or promote at a threshold of your own", className="button quiet"),
            id="no-costs",
            open=has_threshold,
        ),
    )


def answer_card(advice: Recommendation, costs: Costs) -> Any:
    others = [_alternative(other, advice, costs) for other in advice.alternatives if _worth_showing(other)]
    action, benefit = wording.headline(advice, costs)
    return card(
        html.P([html.Strong(action), " ", benefit], className="answer", id="answer-sentence"),
        html.P(limits) if (limits := wording.limits_sentence(advice, costs)) else None,
        notice(wording.unmet_sentence(advice.unmet), "warning") if advice.unmet else None,
        stats(*others) if len(others) > 1 else None,  # one alone would repeat the headline
        _row_by_row(advice.row_by_row, costs) if advice.row_by_row else None,
        html.P(
            [
                term("Expected cost on new rows", CROSS_FITTED),
                f": {wording.money_estimate(advice.expected_cost_per_row, costs)} {per_volume(costs)}.",
                " " + wording.band_sentence(advice),
            ],
            className="muted",
        ),
        html.P(f"Assumed: {wording.describe_costs(costs)}.", className="muted small"),
    )


def money_figure(per_row: Estimate, costs: Costs) -> html.Span:
    interval = html.Span(wording.money_range(per_row, costs), className="interval")
    return html.Span([rough_money(per_row.value, costs), " ", interval], className="estimate money")


def sensitivity_table(advice: Recommendation, costs: Costs, ranking: list[RunCosts]) -> Any:
    def cheapest(place: int) -> str:
        best = min(ranking, key=lambda entry: entry.rank(place))
        return f"{MODEL_KINDS[best.model].label} #{best.run}"

    return table(
        [
            "If a catch is worth",
            "Best threshold",
            "Flagged",
            term(
                "Lost by not moving",
                f"What keeping the recommended threshold would then lose, {per_volume(costs)}.",
            ),
            "Cheapest run",
        ],
        [
            [
                "what you typed" if scenario.factor == 1 else f"{scenario.factor:g} × that",
                exact(scenario.threshold),
                percent(scenario.flag_rate),
                rough_money(scenario.regret_per_row, costs),
                cheapest(place),
            ]
            for place, scenario in enumerate(advice.sensitivity)
        ],
        numeric=(1, 2, 3),
        highlight=[place for place, scenario in enumerate(advice.sensitivity) if scenario.factor == 1],
    )


def ranking_table(
    project: str, run: int, ranking: list[RunCosts], costs: Costs, query: dict[str, Any]
) -> Any:
    return table(
        ["Run", "Its threshold", f"Expected cost {per_volume(costs)}"],
        [
            [
                html.A(
                    f"{MODEL_KINDS[entry.model].label} #{entry.run}",
                    href=project_url(project, "runs", entry.run, "threshold", **query),
                ),
                exact(entry.threshold) if entry.allowed else badge("Outside the limits", "warning"),
                money_figure(entry.expected_cost_per_row, costs),
            ]
            for entry in ranking
        ],
        numeric=(1, 2),
        highlight=[place for place, entry in enumerate(ranking) if entry.run == run],
    )


def segments_table(segments: list[SegmentDecisions], column: str, costs: Costs, rule: str) -> list[Any]:
    def cells(segment: SegmentDecisions) -> list[Any]:
        counted, rate = segment.confusion, segment.flag_rate
        spread = html.Span(f"({percent(rate.low, 0)} to {percent(rate.high, 0)})", className="interval")
        return [
            segment.level,
            count(counted.rows),
            [percent(rate.value), " ", spread],
            percent(counted.precision),
            percent(None if counted.recall is None else 1 - counted.recall),
            percent(counted.false_alarm_rate),
            wording.money(counted.cost_per_row or 0.0, costs),
        ]

    missed = term("Missed", "The share of the segment's real cases that are not flagged.")
    alarms = term("False alarms", "The share of the segment's other rows that are flagged.")
    header = [column, "Rows", "Flagged", term("Precision"), missed, alarms, "Cost per row"]
    return [
        muted(f"If you {rule}:"),
        table(header, map(cells, segments), numeric=range(1, 7), download="segments.csv"),
    ]


def _worth_showing(other: Alternative) -> bool:
    """What the limits rule out is no choice, unless it is what happens today."""
    if other.name == "live":
        return other.saving_per_row.value != 0
    return other.allowed or other.name == "nobody"


def _alternative(other: Alternative, advice: Recommendation, costs: Costs) -> Any:
    saving, label = other.saving_per_row, wording.ALTERNATIVE_LABELS[other.name].lower()
    cheaper = (saving.value or 0) < 0
    if cheaper:
        saving = Estimate(*(end and -end for end in (saving.value, saving.high, saving.low)))
    notes = [f"That costs {rough_money(other.confusion.cost_per_row, costs)}"]
    if other.confusion.rows != advice.confusion.rows:
        notes.append(f"on the {count(other.confusion.rows)} rows that both can be judged on")
    if not other.allowed:
        notes.append("but breaks your limits")
    title = f"Costs more than {label}" if cheaper else f"Saves over {label}"
    return stat(title, money_figure(saving, costs), ", ".join(notes))


def _row_by_row(rule: RowByRow, costs: Costs) -> Any:
    advice = wording.row_by_row_sentence(rule, costs) + " You can choose this rule below." * rule.pays
    return notice(advice, "ok" if rule.pays else "neutral", "Row by row")
