"""A stopwatch that keeps each feature's time."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Watch:
    def __init__(self, title: str) -> None:
        self._title = title
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, feature: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[feature] = time.perf_counter() - started
        print(f"{self._title}: {feature}, {self.seconds[feature]:.3f} s", file=sys.stderr)
