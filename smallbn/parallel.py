"""The `map` argument that every loop over seeds, folds or study cells takes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import numpy as np

from smallbn.arrays import Ints

R = TypeVar("R")


class Map(Protocol):
    """Calls a pure, module-level function with each tuple of frozen arguments, keeping order."""

    def __call__(self, function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads(count: int | None = None) -> Map:
    """A map over `count` threads; by default, one for each core."""

    def run(function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
        workers = min(count or usable_cores(), len(calls))
        if workers <= 1:
            return [function(*call) for call in calls]
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(lambda call: function(*call), calls))

    return run


def in_parts(
    function: Callable[[Ints], R], length: int, count: int | None, each: int = 1
) -> list[R]:
    """Call `function` on consecutive runs of `range(length)`: `each` of them for `count` threads.

    With several runs each, a thread that finishes early takes over from the others.
    """
    workers = count or usable_cores()
    parts = min(workers * each if workers > 1 else 1, length)
    runs = [(np.arange(length * at // parts, length * (at + 1) // parts),) for at in range(parts)]
    return threads(workers)(function, runs)
