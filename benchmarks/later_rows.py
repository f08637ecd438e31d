"""Whether a training's reported AUC and cost hold for the promoted model on later rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.records import Costs, Matrix
from baseliner.ingest.ids import ID
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Column, Reading
from baseliner.modeling.intervals import Floats
from baseliner.modeling.problem import Problem, prepare
from baseliner.modeling.proposal import propose_delay, propose_rows, stays_positive, tells_rows_apart
from baseliner.modeling.records import ModelName, ProjectSettings
from baseliner.modeling.training import fit_model, fit_runs
from benchmarks.worlds import Drawn, World, draw_world

MAX_LATER_ROWS = 60_000

WORLDS = {
    "independent rows": World(customers=1000, log_odds=-3, returning=False),
    "independent rows, 0.3% positive": World(customers=5000, log_odds=-6.2, returning=False),
    **{f"monthly, delay {delay}": World(delay=delay) for delay in (1, 2, 3, 4)},
    **{f"weekly, delay {delay}": World(1000, 40, "1w", delay, -4.6) for delay in (1, 2, 3, 4)},
    "monthly, delay 2, 10,000 customers": World(customers=10_000, delay=2),
    "monthly, delay 2, 0.3% positive": World(customers=5000, delay=2, log_odds=-6.15),
    "monthly, delay 2, seasons, one year": World(delay=2, season=0.3),
    "monthly, delay 2, seasons, three years": World(1000, 36, delay=2, season=0.3),
}


@dataclass(frozen=True)
class Honesty:
    coverage: float
    width: float  # the intervals' mean reach, over the reach that would have covered 95% of the errors
    bias: float  # reported minus true


def default_problem(drawn: Drawn) -> Problem:
    """As a training with no option but the target prepares it."""
    table, ids = drawn.table, [Column(name="customer_id", type="text", missing=0, distinct=0, left_out=ID)]
    profile = profile_frame(table, Reading(format="parquet"), ids)
    found = propose_rows(
        ProjectSettings(target="left"), profile, partial(tells_rows_apart, profile, table.select)
    )
    return prepare(
        table, profile, propose_delay(found, profile, partial(stays_positive, table.select)).settings
    )


def true_auc(chance: Floats, score: Floats) -> float:
    """Each row counts as a positive by its chance and as a negative by the rest, which leaves no noise."""
    labels, weights = np.repeat([1, 0], len(score)), np.r_[chance, 1 - chance]
    return roc_auc_score(labels, np.tile(score, 2), sample_weight=weights)


def reported_and_true(drawn: Drawn, model: ModelName) -> dict[str, tuple[float, float, float, float]]:
    """For each figure: the reported value, the two ends of its interval, and the truth."""
    problem = default_problem(drawn)
    (run,) = fit_runs(problem, [model], lambda *_: None)
    miss = round(1 / drawn.chance.mean())  # so that the best threshold flags a good share of the rows
    costs, optimiser = Costs(prices=Matrix(fp=1, fn=miss)), Optimiser(run.predictions)
    every = 1 + len(drawn.chance) // MAX_LATER_ROWS
    score = fit_model(problem, run.recipe, problem.labelled).predict(drawn.later[::every])
    chance, flagged = drawn.chance[::every], score >= optimiser.best(costs).threshold
    cost = np.where(flagged, 1 - chance, miss * chance).mean()
    figures = {
        "AUC": (run.metrics["roc_auc"], true_auc(chance, score)),
        "cost": (optimiser.expected_cost(costs), cost),
    }
    return {name: (found.value, found.low, found.high, true) for name, (found, true) in figures.items()}


def honesty(world: World, model: ModelName, tables: int) -> dict[str, Honesty]:
    runs = [reported_and_true(draw_world(world, seed), model) for seed in range(tables)]
    found = {}
    for name in runs[0]:
        value, low, high, true = np.array([run[name] for run in runs]).T
        needed = 1.96 * np.sqrt(np.mean((value - true) ** 2))
        covered = np.mean((low <= true) & (true <= high))
        found[name] = Honesty(covered, np.mean(high - low) / 2 / needed, np.mean(value - true))
    return found
