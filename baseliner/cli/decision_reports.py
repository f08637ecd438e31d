"""Recommendations, verdicts and promotions, printed for people."""

from collections.abc import Sequence

import click

from baseliner.cli import console
from baseliner.decisions import wording
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import (
    Costs,
    OperatingPoint,
    Promotion,
    Recommendation,
    RunCosts,
    SegmentDecisions,
    Verdict,
)
from baseliner.decisions.wording import exact, money_estimate, rough_money
from baseliner.modeling.metric_catalog import METRICS


def print_recommendation(
    advice: Recommendation,
    costs: Costs,
    segments: Sequence[SegmentDecisions] = (),
    ranking: Sequence[RunCosts] = (),
    saved: OperatingPoint | None = None,
) -> None:
    volume, counted = wording.per_volume(costs), advice.confusion
    console.say(" ".join(wording.headline(advice, costs)))
    if advice.unmet:
        console.say(wording.unmet_sentence(advice.unmet))
    console.say(f"Expected cost on new rows: {money_estimate(advice.expected_cost_per_row, costs)} {volume}.")
    console.say(
        f"On the {counted.rows:,} out-of-fold rows it flags {counted.flag_rate:.1%}: {counted.tp:,} caught, "
        f"{counted.fp:,} false alarms, {counted.fn:,} missed."
    )
    console.say(f"The costs break even at {advice.break_even:.3g}. {wording.band_sentence(advice)}".strip())
    console.say(wording.limits_sentence(advice, costs))
    if rule := advice.row_by_row:
        console.say(wording.row_by_row_sentence(rule, costs))
    _table(
        ["Instead of", f"Cost {volume}", "The recommendation saves"],
        [
            [
                wording.ALTERNATIVE_LABELS[other.name] + ("" if other.allowed else " (outside the limits)"),
                rough_money(other.confusion.cost_per_row, costs),
                money_estimate(other.saving_per_row, costs),
            ]
            for other in advice.alternatives
        ],
    )
    _table(
        ["If a catch is worth", "Best threshold", "Flagged", "Keeping the recommended one loses"],
        [
            [
                f"× {s.factor:g}",
                exact(s.threshold),
                _share(s.flag_rate),
                rough_money(s.regret_per_row, costs),
            ]
            for s in advice.sensitivity
            if len({other.threshold for other in advice.sensitivity}) > 1
        ],
    )
    _table(
        ["Segment", "Rows", "Flagged", "Precision", "Recall", "False alarm rate"],
        [
            [
                segment.level,
                f"{c.rows:,}",
                *map(_share, (c.flag_rate, c.precision, c.recall, c.false_alarm_rate)),
            ]
            for segment in segments
            for c in [segment.confusion]
        ],
    )
    _table(
        ["Run", "Model", "Threshold", f"Expected cost {volume}"],
        [
            [
                r.run,
                r.model,
                exact(r.threshold) if r.allowed else "outside the limits",
                money_estimate(r.expected_cost_per_row, costs),
            ]
            for r in ranking
        ],
    )
    if saved:
        click.echo(f"\nSaved. To put it live: baseliner promote {saved.run}")


def print_verdict(verdict: Verdict) -> None:
    if verdict.holdout:
        console.say(
            f"Holdout of {verdict.holdout.rows:,} rows, opened {wording.times(verdict.openings)} so far."
        )
        if counted := verdict.holdout.confusion:
            cases = counted.tp + counted.fn
            console.say(
                f"It flags {counted.flag_rate:.1%} of them, and catches {counted.tp:,} of {cases:,} cases."
            )
        console.say(wording.saving_sentence(verdict.holdout))
        rows = [
            [METRICS[name].label, console.show_estimate(e)] for name, e in verdict.holdout.metrics.items()
        ]
        _table(["", "Holdout"], rows)
    if comparison := verdict.contest:
        sides = comparison.candidate.metrics, comparison.live.metrics, comparison.difference
        _table(
            [
                f"On {comparison.live.rows:,} rows new to both",
                "This run",
                f"Promotion {comparison.promotion}",
                "Difference",
            ],
            [
                [METRICS[name].label, *(console.show_estimate(s[name]) for s in sides)]
                for name in comparison.difference
            ],
        )
    console.say(*verdict.notes)


def print_promotion(promotion: Promotion) -> None:
    print_change(promotion)
    print_verdict(promotion.verdict)
    console.print_findings(promotion.refit.findings)


def print_change(entry: Promotion) -> None:
    if entry.withdrawn:
        console.say(f"Run {entry.point.run} is out of service, and {entry.project} has no live model.")
    else:
        point = policy_of(entry.point).describe()
        console.say(f"Run {entry.point.run} ({entry.model}) is live as promotion {entry.id}: {point}.")


def print_history(history: Sequence[Promotion]) -> None:
    console.print_table(
        ["Promotion", "When (UTC)", "What", "Run", "Operating point", "Who", "Why", "Costs"],
        [
            [
                entry.id,
                entry.created_at,
                wording.describe_change(entry),
                f"{entry.point.run} ({entry.model})",
                policy_of(entry.point).describe(),
                entry.by,
                entry.reason,
                entry.point.costs and wording.describe_costs(entry.point.costs),
            ]
            for entry in history
        ],
    )


def _share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.1%}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo()
        console.print_table(headers, rows)
