"""After the warm-up, no table makes a user wait for the compiler."""

import gc

import numpy as np
import pytest
from numba.core.event import install_recorder

from baseliner import linear_path, logistic_path, softmax_path, warm_up
from tests.solver.reference import folds, table


@pytest.mark.parametrize(
    ("loss", "path"), [("squared", linear_path), ("logistic", logistic_path), ("softmax", softmax_path)]
)
def test_the_warm_up_loads_every_kernel(loss, path):
    warm_up()
    assert gc.isenabled()
    with install_recorder("numba:compiler_lock") as recorder:
        for rows, columns in ((200, 1), (200, 5), (40, 80)):
            X, y = table(0, rows, columns, loss)
            X[::9, 0] = np.nan
            for copy in (X, np.asfortranarray(X), X.astype(np.float32)):
                path(copy, y, lambdas=[0.1, 0.05, 0], l1_ratio=0.5, train_rows=folds(rows, 1)[1:])
                path(copy, y, lambdas=[0.1], train_rows=folds(rows, 2))
    assert not recorder.buffer
