"""Is one run really better than another? A paired difference, and a sentence that says so."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct, structs

from baseliner.db.leaderboard import Objective
from baseliner.db.runs import Run
from baseliner.decisions.records import Costs
from baseliner.errors import UserError
from baseliner.modeling.kinds import run_label
from baseliner.modeling.metric_catalog import (
    COST,
    LEAD_METRIC,
    Standing,
    format_score,
    metric_in_words,
    metrics_of,
    standing,
)
from baseliner.modeling.records import Estimate
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.costs import get_costs
from baseliner.services.training.runs import get_run
from baseliner.services.training.validation import validation_of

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
    priced = get_costs(workspace, first.project, costs) if metric == COST and first.task == "binary" else None
    names = metrics_of(first.task, priced is not None)
    metric = metric or LEAD_METRIC[first.task]
    if metric not in names:
        raise UserError(f"These runs have no metric {metric!r}. Use {', '.join(names)}.")
    found = paired_difference(workspace, first.id, second.id, names, priced)
    verdict = standing(metric, found.difference[metric])
    ways = [validation_of(workspace, run.training) for run in (first, second)]
    sentence = _sentence(first, second, metric, verdict, found)
    if found.basis == "same rows" and ways[0] != ways[1]:
        sentence = (
            f"There is no verdict: {run_title(first)} was validated {ways[0]}, and {run_title(second)} "
            f"{ways[1]}. That alone can part their scores. Train both with one schema to compare them."
        )
    return Comparison(
        **structs.asdict(found),
        first=first.id,
        second=second.id,
        metric=metric,
        verdict=verdict,
        sentence=sentence,
        costs=priced,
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
    from baseliner.modeling.metrics import compare
    from baseliner.services.evaluation.alignment import REMEDY, align

    pair = align(workspace, get_run(workspace, first_id), get_run(workspace, second_id))
    rows = len(pair.first.row)
    if pair.positions is None and rows < MIN_ROWS:
        raise UserError(
            f"Runs {first_id} and {second_id} cannot be compared: they are on different datasets, and of the "
            f"{MIN_ROWS} added rows that it takes there are only {rows}. {REMEDY}"
        )
    row_costs = None
    if costs:
        from baseliner.services.evaluation.pricing import run_row_costs

        if pair.positions is None:
            raise UserError(f"Costs are compared only between runs on one dataset. {REMEDY}")
        one, other = (
            run_row_costs(workspace, run, costs).take(positions)
            for run, positions in zip((first_id, second_id), pair.positions, strict=True)
        )
        row_costs = one, other
    paired = compare(pair.first, pair.second, names, row_costs)
    return Difference(
        rows=rows,
        basis="same rows" if pair.positions else "added rows",
        # An interval would give a verdict, on the validation as much as on the models.
        difference={
            name: found.difference if pair.alike else Estimate(found.difference.value, None, None)
            for name, found in paired.items()
        },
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
