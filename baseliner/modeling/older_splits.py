"""The forward splits of trainings from before validation had a version, which must keep their folds."""

import numpy as np

from baseliner.modeling.features import Floats
from baseliner.modeling.splits import Mask, Rows, Splitter


class OlderSplitter(Splitter):
    """Leaves no gap, scores all but the first window, and scores a group in the window of one of its rows."""

    def _fold_cuts(self, count: int) -> list[Floats]:
        return [np.arange(1, count + 1) / (count + 1)]

    def _forward(self, rows: Rows, windows: Rows) -> list[tuple[Mask, Mask]]:
        home = windows
        if self.grouped:
            groups = np.unique(self.units[rows], return_inverse=True)[1]
            order = np.random.default_rng(self.seed).permutation(len(rows))
            home = windows[order[np.unique(groups[order], return_index=True)[1]]][groups]
        last = max(1, int(windows.max(initial=0)))
        return [((windows < k) & (home != k), (windows == k) & (home == k)) for k in range(1, last + 1)]
