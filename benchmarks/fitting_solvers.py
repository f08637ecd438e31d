"""Time one solver on one workload, in that solver's environment. `benchmarks.fitting` starts this.

The job is 50 penalties on 5 folds and all rows, each fit standardised on its own rows, and the
held-out loss at every penalty.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.fitting_workloads import FOLDS, Array, Workload, deviations, generate

Solution = tuple[Any, Any, Any]  # coefficients, intercepts and held-out losses, each by fit and penalty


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


def each_fold(peer: Callable[..., tuple[Array, Array]], work: Workload, X: Any) -> Solution:
    """Peers fit an intercept, so their columns need scaling but no centring."""
    coefs, intercepts, held_out = [], [], []
    for rows in work.masks:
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


def measure(solver: str, layout: str, shape: str, tolerance: float, **settings: Any) -> dict[str, float]:
    """The best of up to seven runs, after one on a tiny table that pays for imports and compilation."""
    peers = {"glmstar": glmstar, "adelie": adelie}
    solve = partial(each_fold, partial(peers[solver], tolerance)) if solver in peers else baseliner
    for name in ("300x4+3", shape):
        work = generate(name, **settings)
        X = work.X.toarray() if layout == "dense" and sparse.issparse(work.X) else work.X
        cpu: list[float] = []
        wall: list[float] = []
        while len(cpu) < (7 if name == shape else 1) and sum(cpu) < 3:
            started = time.process_time(), time.perf_counter()
            coefs, intercepts, held_out = solve(work, X)
            cpu.append(time.process_time() - started[0])
            wall.append(time.perf_counter() - started[1])
    best = float(np.mean(held_out, axis=0).min())
    return {
        "cpu": min(cpu),
        "wall": min(wall),
        "objective": work.objective(coefs, intercepts),
        "held_out": best,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(**json.loads(sys.argv[1]))))
