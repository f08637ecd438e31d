"""Trees as plain arrays, and the compiled loop that walks them."""

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from baseliner.modeling.features import Features, Floats

# A row goes to `left` if its input is at most the threshold, to `right` if it is more, and to `blank` if it
# is missing. A leaf points at itself three times, and `leaf` is its row among the leaves' values.
NODE = np.dtype(
    [
        ("input", "<u4"),
        ("threshold", "<f4"),
        ("left", "<u4"),
        ("right", "<u4"),
        ("blank", "<u4"),
        ("leaf", "<u4"),
    ]
)
LANES = 32
LARGEST_INPUT = 1e30


def tree_inputs(
    features: Features, centre: Floats, scale: Floats, ranks: NDArray[np.float32], frame: pl.DataFrame
) -> NDArray[np.float32]:
    """One column for each term and each category. Scaled, since single precision cannot hold 1e9 + 0.1."""
    terms = len(features.terms)
    values = np.empty((terms + len(features.categories), frame.height))
    for place, term in enumerate(features.terms):
        values[place] = term.values(frame)
    values[:terms] -= centre[:, None]
    values[:terms] /= scale[:, None]
    start = 1
    for place, category in enumerate(features.categories, start=terms):
        values[place] = ranks.take(category.codes(frame).astype(np.intp) + start)
        start += category.size + 1
    return np.ascontiguousarray(values.clip(-LARGEST_INPUT, LARGEST_INPUT, out=values).T, np.float32)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def add_leaves(
    inputs: NDArray[np.float32],
    roots: NDArray[np.int32],
    outputs: NDArray[np.int32],
    nodes: NDArray[np.void],
    leaves: Floats,
    sums: Floats,
) -> None:
    """Rows descend each tree side by side and without branches, so that their waits for memory overlap."""
    at = np.empty(LANES, np.uint32)
    links = nodes.view(np.uint32)
    for first in range(0, len(inputs), LANES):
        block = inputs[first : first + LANES]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            moved = True
            while moved:
                moved = False
                for lane in range(len(block)):
                    here = at[lane]
                    value = block[lane, nodes[here]["input"]]
                    way = 2 + (value > nodes[here]["threshold"]) + 2 * (value != value)
                    at[lane] = links[np.uint64(6 * here + way)]
                    moved |= at[lane] != here
            for lane in range(len(block)):
                for output in range(leaves.shape[1]):
                    sums[first + lane, outputs[tree] + output] += leaves[nodes[at[lane]]["leaf"], output]
