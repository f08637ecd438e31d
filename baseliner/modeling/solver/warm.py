"""Compile the kernels ahead of the first training."""

import numpy as np

from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.path import fit_path
from baseliner.modeling.solver.scoring import mean_loss
from baseliner.modeling.solver.sweep import Loss


def warm_up() -> None:
    """Compile every kernel in both precisions, or load it from numba's cache on disk."""
    rows = np.arange(12)
    narrow, wide = (Design(np.sin(rows)[:, None], [rows % 6], [levels]) for levels in (6, 99))
    cases: list[tuple[Design, Loss]] = [(narrow, "logistic"), (narrow, "squared"), (wide, "squared")]
    for design, loss in cases:
        fits = Fits(design, rows % 2, loss, [rows >= 0])
        mean_loss(fits, fit_path(fits, [0.1, 0.0]), 0, rows)
