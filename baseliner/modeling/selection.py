"""Choose the penalty and the mixing ratio, never with the rows that are then scored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from baseliner.modeling.features import Floats
from baseliner.modeling.kinds import ModelKind
from baseliner.modeling.linear import LinearFits, LinearPath, LinearPoint
from baseliner.modeling.problem import Problem
from baseliner.modeling.splits import Mask, Rows

NESTED_BELOW_CASES = 1000  # rows of the rarest class; for a regression, half of the rows
NESTED_BELOW_CASES_PER_FEATURE = 20


@dataclass(frozen=True)
class Trial:
    """A fit, and rows outside its training on which to measure it."""

    fit: int
    scores: Mask


@dataclass(frozen=True)
class Plan:
    """The first fits are the folds', the next is on all rows, and any others serve only to choose."""

    masks: list[Mask]
    trials: list[Trial]  # the folds' own come first
    choosers: list[list[int]]  # for each fold, the trials that choose its penalty
    nested: bool


@dataclass(frozen=True)
class Selection:
    folds: list[LinearPoint]
    final: LinearPoint
    validation: Floats  # (folds, steps): the losses along the final model's path
    best: int
    one_se: int


def plan_fits(problem: Problem) -> Plan:
    folds, count = problem.folds, len(problem.folds)
    masks = [*(fold.trains for fold in folds), np.ones(len(problem.rows), bool)]
    trials = [Trial(k, fold.scores) for k, fold in enumerate(folds)]
    choosers = [[j for j in range(count) if j != k] for k in range(count)]
    forward = problem.scheme == "forward"
    if not (forward or _small(problem)):
        return Plan(masks, trials, choosers, nested=False)

    chained = forward and not problem.splitter.grouped
    pairs: dict[frozenset[int], int] = {}
    for k, fold in enumerate(folds):
        # An earlier fold may choose if all its rows are among this one's training rows, and so past the gap.
        choosers[k] = [j for j in range(k) if chained and fold.trains[folds[j].scores].all()]
        # A fit without folds j and k serves both, so five folds need ten more fits and not twenty.
        for j in sorted({(k + gap) % count for gap in (-2, -1, 1, 2)} - {k}):
            if not forward and problem.splitter.can_fit(problem.rows[mask := fold.trains & folds[j].trains]):
                if pairs.setdefault(frozenset((j, k)), len(masks)) == len(masks):
                    masks.append(mask)
                choosers[k].append(len(trials))
                trials.append(Trial(pairs[frozenset((j, k))], folds[j].scores))
        if not choosers[k] and (inner := problem.splitter.inner_split(fold.train)):
            choosers[k].append(len(trials))
            trials.append(Trial(len(masks), np.isin(problem.rows, inner.validation)))
            masks.append(np.isin(problem.rows, inner.train))
    return Plan(masks, trials, choosers, nested=True)


def select(fits: LinearFits, plan: Plan, kind: ModelKind, progress: Callable[[float], None]) -> Selection:
    settings, count = fits.problem.settings, len(plan.choosers)
    ratios = (settings.l1_ratio,) if kind.tunes_l1_ratio and settings.l1_ratio is not None else kind.l1_ratios
    fixed = 0.0 if not kind.penalised else None if isinstance(settings.penalty, str) else settings.penalty
    paths: list[LinearPath] = []
    for ratio in ratios:
        penalties = np.zeros(1) if fixed == 0 else fits.grid(ratio)
        if fixed:
            penalties = np.unique(np.append(penalties, fixed))[::-1].copy()
        paths.append(fits.path(penalties, ratio, lambda done: progress((len(paths) + done) / len(ratios))))
    losses = [np.array([path.losses(t.fit, np.flatnonzero(t.scores)) for t in plan.trials]) for path in paths]
    sizes = np.array([np.count_nonzero(trial.scores) for trial in plan.trials])

    def choose(fit: int, trials: list[int]) -> tuple[LinearPoint, int, int]:
        options = []
        for path, table in zip(paths, losses, strict=True):
            mean, best, one_se = _read_curve(table[trials], sizes[trials])
            if fixed is None:
                step, judged_at = one_se if settings.penalty == "one-se" else best, best
            else:
                step = judged_at = int(np.flatnonzero(path.penalties == fixed)[0])
            options.append((mean[judged_at], LinearPoint(path, fit, step), best, one_se))
        return min(options, key=lambda option: option[0])[1:]

    final, best, one_se = choose(count, list(range(count)))
    points = [choose(k, trials)[0] for k, trials in enumerate(plan.choosers)]
    return Selection(points, final, losses[paths.index(final.path)][:count], best, one_se)


def _read_curve(losses: Floats, sizes: Rows) -> tuple[Floats, int, int]:
    """The mean loss at each step, its lowest step, and the first within one standard error of that."""
    if not len(losses):  # a handful of rows allow no trial, and get the middle of the path
        return np.zeros(losses.shape[1]), losses.shape[1] // 2, losses.shape[1] // 2
    mean = sizes @ losses / sizes.sum()
    best = int(mean.argmin())
    error = losses[:, best].std(ddof=1) / np.sqrt(len(losses)) if len(losses) > 1 else 0.0
    return mean, best, int(np.argmax(mean <= mean[best] + error))


def _small(problem: Problem) -> bool:
    """Whether the luck of single rows can sway the choice enough to show in a score."""
    cases = len(problem.rows) // 2
    if problem.classes:
        cases = np.bincount(problem.actual[problem.rows].astype(np.int8)).min()
    return bool(cases < max(NESTED_BELOW_CASES, NESTED_BELOW_CASES_PER_FEATURE * problem.definition.size))
