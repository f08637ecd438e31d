"""Time one solver on one workload, in that solver's environment. `benchmarks.fitting` starts this.

The job is 50 penalties on 5 folds and all rows, each fit standardised on its own rows, and the
held-out loss at every penalty.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.fitting_workloads import FOLDS, Array, Workload, deviations, generate

Solution = tuple[Any, Any, Any]  # coefficients, intercepts and held-out losses, each by fit and penalty
TOLERANCES = (1e-7, 3e-8, 1e-8, 1e-9)  # the peers' default, then tighter until they reach our objective
SLOW_SECONDS = 30  # a peer that takes longer is not run again tighter, which can only flatter it
REPEATS, REPEAT_SECONDS = 7, 3


def baseliner(work: Workload, X: Any) -> Solution:
    from baseliner.modeling.solver.design import Design
    from baseliner.modeling.solver.fits import Fits
    from baseliner.modeling.solver.path import fit_path
    from baseliner.modeling.solver.scoring import mean_loss

    fits = Fits(Design(work.numeric, work.codes, work.levels), work.y, work.loss, work.masks)  # type: ignore[arg-type]
    path = fit_path(fits, work.lambdas, work.l1_ratio)
    held_out = [mean_loss(fits, path, k, np.flatnonzero(~work.masks[k])) for k in range(FOLDS)]
    return path.coef, path.intercept, held_out


def glmstar(tolerance: float, work: Workload, X: Any, y: Array) -> tuple[Array, Array]:
    from glmnet import GaussNet, LogNet, MultiClassNet  # type: ignore[import-not-found]

    kind = {"squared": GaussNet, "logistic": LogNet, "softmax": MultiClassNet}[work.loss]
    model = kind(lambda_values=work.lambdas.copy(), alpha=work.l1_ratio, standardize=False)
    model.control.thresh = tolerance
    model.fit(X, y)
    return np.moveaxis(model.coefs_, 1, -1), model.intercepts_


def adelie(tolerance: float, work: Workload, X: Any, y: Array) -> tuple[Array, Array]:
    import adelie as ad  # type: ignore[import-not-found]

    family = ad.glm.gaussian(y) if work.loss == "squared" else ad.glm.binomial(y)
    matrix = ad.matrix.sparse(X) if sparse.issparse(X) else X
    state = ad.grpnet(
        matrix,
        family,
        alpha=work.l1_ratio,
        lmda_path=work.lambdas,
        tol=tolerance,
        early_exit=False,
        progress_bar=False,
    )
    return state.betas.toarray(), state.intercepts


def each_fold(peer: Callable[..., tuple[Array, Array]], limit: float, work: Workload, X: Any) -> Solution:
    """Peers fit an intercept, so their columns need scaling but no centring."""
    coefs, intercepts, held_out = [], [], []
    deadline = time.process_time() + limit
    for rows in work.masks:
        if time.process_time() > deadline:
            raise TimeoutError
        own = X[rows]
        scale = deviations(own)
        if sparse.issparse(own):
            own.data /= scale[own.indices]
            own = sparse.csc_matrix(own)
        else:
            own = np.divide(own, scale, order="F")
        coef, intercept = peer(work, own, work.y[rows])
        coefs.append(coef / scale)
        intercepts.append(intercept)
        if not rows.all():
            held_out.append(work.mean_loss(X[~rows], work.y[~rows], coefs[-1], intercept, np.float32))
    return coefs, intercepts, held_out


def measure(
    solver: str,
    shape: str,
    layout: str = "sparse",
    goal: float | None = math.inf,
    limit: float = math.inf,
    **settings: Any,
) -> dict[str, float]:
    """The best times at the loosest tolerance that reaches the objective `goal`, if one is to be checked.

    Empty if a run takes more than `limit` CPU seconds.
    """

    def solve(work: Workload, X: Any, tolerance: float, limit: float) -> tuple[Solution, float, float]:
        cpu, wall = time.process_time(), time.perf_counter()
        peer = {"glmstar": glmstar, "adelie": adelie}.get(solver)
        solution = each_fold(partial(peer, tolerance), limit, work, X) if peer else baseliner(work, X)
        return solution, time.process_time() - cpu, time.perf_counter() - wall

    def table(name: str) -> tuple[Workload, Any]:
        work = generate(name, **settings)
        return work, work.X.toarray() if layout == "dense" and sparse.issparse(work.X) else work.X

    solve(*table("300x4+3"), TOLERANCES[0], math.inf)  # pays for imports and compilation
    work, X = table(shape)
    for tolerance in TOLERANCES:
        try:
            (coefs, intercepts, _), *first = solve(work, X, tolerance, limit)
        except TimeoutError:
            return {}
        objective = math.nan if goal is None else work.objective(coefs, intercepts)
        if goal is None or objective <= goal or first[0] > SLOW_SECONDS:
            break
    times: list[Sequence[float]] = [first]
    while len(times) < REPEATS and sum(cpu for cpu, _ in times) < REPEAT_SECONDS:
        times.append(solve(work, X, tolerance, math.inf)[1:])
    cpu, wall = np.min(times, axis=0).tolist()
    return {"cpu": cpu, "wall": wall, "objective": objective, "tolerance": tolerance}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(**json.loads(sys.argv[1]))))
