"""The `map` argument that every loop over seeds, folds or study cells takes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import numpy as np

from smallbn.arrays import Ints

R = TypeVar("R")


class Map(Protocol):
    """Calls a pure, module-level function with each tuple of frozen arguments, keeping order."""

    def __call__(self, function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def crew(count: int) -> Iterator[Map]:
    """A map that keeps its threads for the whole block. Starting them takes half a millisecond."""
    with ThreadPoolExecutor(count) as pool:

        def run(function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
            return list((pool.map if count > 1 else map)(lambda call: function(*call), calls))

        yield run


def threads(count: int | None = None) -> Map:
    """A map over `count` threads; by default, one for each core."""

    def run(function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
        if len(calls) <= 1:
            return [function(*call) for call in calls]
        with crew(count or usable_cores()) as each:
            return each(function, calls)

    return run


def parts(length: int, count: int) -> list[tuple[Ints]]:
    """Calls for a map: up to `count` consecutive runs of `range(length)`."""
    count = min(count, length)
    return [(np.arange(length * at // count, length * (at + 1) // count),) for at in range(count)]
