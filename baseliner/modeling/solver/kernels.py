"""How kernels are compiled, and how their rows are shared among threads."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

CHUNK = 1 << 16  # rows in a thread's task; fixed, so that results do not depend on the number of threads

# Reference counting (_nrt) is off: kernels allocate nothing, and counting views would dominate short loops.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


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
