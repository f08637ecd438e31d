"""How the rows of a long table are shared among threads."""

import math
import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import TypeVar

import numba

from baseliner.modeling.solver.kernels import Array

Result = TypeVar("Result")

CHUNK = 1 << 16  # up to this many rows are one task; more are cut into tasks of at most half as many
GRAIN = 1 << 10  # a task starts on a multiple of this, which keeps the kernels' vectors aligned


def over_chunks(work: Callable[[int, int], Result], rows: int) -> Iterator[Result]:
    """The results of `work(start, stop)` on each chunk of rows, in order.

    The chunks are alike and even in number, so that no thread is left alone with the last. They do not depend
    on the number of threads, and so neither do the results.
    """
    count = 1 if rows <= CHUNK else 2 * math.ceil(rows / CHUNK)
    size = GRAIN * max(1, math.ceil(rows / count / GRAIN))
    starts = range(0, rows, size)
    stops = (min(start + size, rows) for start in starts)
    if rows <= CHUNK or (threads := _thread_count()) == 1:
        return map(work, starts, stops)
    return _pool(os.getpid(), threads).map(work, starts, stops)


def sum_chunks(work: Callable[[int, int], Array], rows: int) -> Array:
    return work(0, rows) if rows <= CHUNK else reduce(operator.iadd, over_chunks(work, rows))


def _thread_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix=f"solver-{process}")
