"""Work on long columns side by side. Polars and NumPy free the GIL while they do it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

_MIN_ROWS = 50_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_columns(work: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list((pool.map if rows > _MIN_ROWS else map)(work, columns))
