"""Is one run really better than another? A paired difference, and a sentence that says so."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from baseliner.db.leaderboard import Objective
from baseliner.db.runs import Run
from baseliner.decisions.records import Costs
from baseliner.errors import UserError
from baseliner.modeling.kinds import run_label
from baseliner.modeling.metric_catalog import (
    LEAD_METRIC,
    TASK_METRICS,
    Standing,
    format_score,
    metric_in_words,
    standing,
)
from baseliner.modeling.records import Estimate
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.costs import COST, costs_named
from baseliner.services.training.runs import get_run

MIN_ROWS = 20  # on fewer, an interval says next to nothing


class Difference(Struct, frozen=True):
    rows: int
    basis: Literal["same rows", "added rows"]
    difference: dict[str, Estimate]  # first minus second
    scores: dict[str, tuple[float | None, float | None]]  # each run's, on the rows compared


class Comparison(Difference, frozen=True):
    first: int
    second: int
    metric: str  # the one that the verdict and the sentence are about
    verdict: Standing  # of the first run
    sentence: str
    costs: Costs | None  # those behind the difference in cost per row


def compare_runs(
    workspace: Workspace, first_id: int, second_id: int, metric: str | None = None, costs: str | None = None
) -> Comparison:
    """`costs` names saved costs, and counts only where the metric is the cost per row."""
    first, second = get_run(workspace, first_id), get_run(workspace, second_id)
    check_comparable([first, second])
    names = TASK_METRICS[first.task]
    priced = (
        costs_named(workspace, first.project, costs) if metric == COST and first.task == "binary" else None
    )
    metric = metric or LEAD_METRIC[first.task]
    if metric not in names and not priced:
        raise UserError(f"These runs have no metric {metric!r}. Use {', '.join(names)}.")
    found = paired_difference(workspace, first.id, second.id, (*names, COST) if priced else names, priced)
    verdict = standing(metric, found.difference[metric])
    sentence = _sentence(first, second, metric, verdict, found)
    return Comparison(
        found.rows,
        found.basis,
        found.difference,
        found.scores,
        first.id,
        second.id,
        metric,
        verdict,
        sentence,
        priced,
    )


def check_comparable(runs: Sequence[Run]) -> None:
    first = runs[0]
    for run in runs:
        if Objective.of(run) != Objective.of(first):
            raise UserError(
                f"Runs {first.id} and {run.id} cannot be compared: one predicts {Objective.of(first).label}, "
                f"the other {Objective.of(run).label}. Choose runs with the same target and task."
            )


def run_title(run: Run) -> str:
    return f"{run_label(run.model, run.name)} #{run.id}"


@lru_cache(maxsize=1024)
def paired_difference(
    workspace: Workspace, first_id: int, second_id: int, names: tuple[str, ...], costs: Costs | None = None
) -> Difference:
    """Finished runs never change and ids are never used again, so an answer can be kept."""
    from baseliner.modeling.intervals import mean_estimate
    from baseliner.modeling.metrics import Paired, pair_metrics, shared_blocks
    from baseliner.services.evaluation.alignment import REMEDY, align

    pair = align(workspace, get_run(workspace, first_id), get_run(workspace, second_id))
    rows = len(pair.first.row)
    if pair.positions is None and rows < MIN_ROWS:
        raise UserError(
            f"Runs {first_id} and {second_id} cannot be compared: they are on different datasets, and of the "
            f"{MIN_ROWS} added rows that it takes there are only {rows}. {REMEDY}"
        )
    scored = [name for name in names if name != COST]
    paired = pair_metrics(pair.first, pair.second, names=scored) if scored else {}
    if costs:
        from baseliner.services.evaluation.pricing import run_row_costs

        if pair.positions is None:
            raise UserError(f"Costs are compared only between runs on one dataset. {REMEDY}")
        one, other = (
            run_row_costs(workspace, run, costs)[positions]
            for run, positions in zip((first_id, second_id), pair.positions, strict=True)
        )
        block = shared_blocks(pair.first, pair.second)
        gap = mean_estimate(one - other, block, cross_validated=True)
        paired[COST] = Paired(float(one.mean()), float(other.mean()), gap)
    return Difference(
        rows=rows,
        basis="same rows" if pair.positions else "added rows",
        difference={name: found.difference for name, found in paired.items()},
        scores={name: (found.first, found.second) for name, found in paired.items()},
    )


def _sentence(first: Run, second: Run, metric: str, verdict: Standing, found: Difference) -> str:
    one, other, label = run_title(first), run_title(second), metric_in_words(metric)
    rows = (
        f"the {found.rows:,} added rows" if found.basis == "added rows" else f"the same {found.rows:,} rows"
    )
    gap = found.difference[metric]
    if gap.value is None or gap.low is None or gap.high is None:
        return f"{one} and {other} cannot be told apart: on {rows}, {label} has no interval."
    if verdict == "close":
        return (
            f"{one} and {other} are too close to call: on {rows}, the difference in {label} is "
            f"{format_score(gap.value)} {_between(gap.low, gap.high)}."
        )
    return (
        f"{one} is {verdict} than {other}: on {rows}, its {label} is {format_score(abs(gap.value))} "
        f"{'higher' if gap.value > 0 else 'lower'} {_between(*sorted((abs(gap.low), abs(gap.high))))}."
    )


def _between(low: float, high: float) -> str:
    return f"(95% interval {format_score(low)} to {format_score(high)})"
