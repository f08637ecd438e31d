"""How the rows of a long table are shared among threads."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import TypeVar

import numba

from baseliner.modeling.solver.kernels import Array

Result = TypeVar("Result")

CHUNK = 1 << 16  # rows in a thread's task; fixed, so that results do not depend on the number of threads


def over_chunks(work: Callable[[int, int], Result], rows: int) -> Iterator[Result]:
    """The results of `work(start, stop)` on each chunk of rows, in order."""
    starts = range(0, rows, CHUNK)
    stops = (min(start + CHUNK, rows) for start in starts)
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
