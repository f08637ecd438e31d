"""What the holdout showed, and how the refitted model compares with the run's."""

from typing import Any

from dash import html

from baseliner.dashboard.components import muted, stat, stats
from baseliner.dashboard.decisions.answer import money_figure
from baseliner.dashboard.formats import count, estimate, number, percent, score
from baseliner.dashboard.standings import standing_badge
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term
from baseliner.decisions.records import Costs, LiveComparison, Refit, Verdict
from baseliner.decisions.wording import per_volume, saving_sentence, times
from baseliner.modeling.metric_catalog import COST, standing
from baseliner.modeling.records import Estimate


def verdict_parts(verdict: Verdict, validated: dict[str, Estimate]) -> list[Any]:
    """`validated` has the run's cross-validated scores, which the holdout is there to check."""
    before = {name: f"{score(figure.value)} in cross-validation" for name, figure in validated.items()}
    parts: list[Any] = []
    if holdout := verdict.holdout:
        costs = holdout.costs
        shown = [
            stat(_label(name, costs), _figure(name, holdout.metrics[name], costs), before.get(name))
            for name in _main(holdout.metrics)
        ]
        if counted := holdout.confusion:
            caught = f"{count(counted.tp)} of {count(counted.tp + counted.fn)} cases caught"
            shown.append(stat("Flagged", percent(counted.flag_rate), caught))
        opened = f"Opened {times(verdict.openings)}, this time included."
        wear = (
            " Every choice made after a look makes the next one less of a test."
            if verdict.openings > 1
            else ""
        )
        parts += [
            muted(f"On {count(holdout.rows)} holdout rows that played no part in training. {opened}{wear}"),
            stats(*shown),
        ]
        if sentence := saving_sentence(holdout):
            parts.append(html.P(sentence))
    else:
        parts.append(
            stats(*(stat(metric_term(name), estimate(validated[name])) for name in _main(validated)))
        )
    if verdict.contest:
        parts.append(comparison_table(verdict.contest))
    return [*parts, *(html.P(note, className="muted small") for note in verdict.notes)]


def refit_table(refit: Refit) -> Any:
    before, after = refit.run, refit.refitted
    rows = [["Mean score", number(before.mean_score), number(after.mean_score)]]
    if before.flag_rate is not None:
        rows.append(["Flagged", percent(before.flag_rate), percent(after.flag_rate)])
    if before.calibration_error is not None:
        rows.append(
            ["Calibration error", percent(before.calibration_error), percent(after.calibration_error)]
        )
    return table(
        ["On the run's rows", "The run", f"Refitted on {count(refit.rows)} rows"], rows, numeric=(1, 2)
    )


def comparison_table(comparison: LiveComparison) -> Any:
    sides = comparison.candidate.metrics, comparison.live.metrics, comparison.difference
    header = [
        f"On {count(comparison.live.rows)} rows new to both",
        "This run",
        f"Promotion {comparison.promotion}",
        "Difference",
        "",
    ]
    rows = [
        [
            _label(name, comparison.live.costs),
            *(_figure(name, side[name], comparison.live.costs) for side in sides),
            standing_badge(standing(name, comparison.difference[name])),
        ]
        for name in _main(comparison.difference)
    ]
    return html.Div(table(header, rows, numeric=(1, 2, 3)), className="comparison")


def _main(metrics: dict[str, Estimate]) -> list[str]:
    return sorted(metrics, key=lambda name: name != COST)[:3]


def _label(name: str, costs: Costs | None) -> Any:
    return f"Cost {per_volume(costs)}" if name == COST and costs else metric_term(name)


def _figure(name: str, figure: Estimate, costs: Costs | None) -> Any:
    return money_figure(figure, costs) if name == COST and costs else estimate(figure)
