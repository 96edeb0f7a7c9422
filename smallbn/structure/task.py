"""What every search is given, and what it gives back."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.config import Config
from smallbn.errors import OperationError
from smallbn.structure.menu import Menu
from smallbn.structure.scoring import Scorer


@dataclass(frozen=True)
class Clock:
    """Budgets are counted in steps, so time can fail a search but never change its result."""

    seconds: float | None
    started: float = field(default_factory=time.monotonic)

    def check(self) -> None:
        if self.seconds is not None and time.monotonic() - self.started > self.seconds:
            raise OperationError(
                f"The search passed its deadline of {self.seconds:g} seconds. "
                "Raise `deadline`, or use a quicker preset or fewer columns."
            )


@dataclass(frozen=True, eq=False)
class Task:
    scorer: Scorer
    config: Config
    random: np.random.Generator
    clock: Clock
    menu: Menu | None = None
    """The shortlisted parent sets, for searches over orders."""
    leads: Ints | None = None
    """Orders worth starting from. Only the first seed has them, so that the rest can check it."""
    restart: bool = False
    """Whether this is a later seed, which should start somewhere new."""


class Best(NamedTuple):
    parents: Ints
    """The best graph found, padded."""
    curve: Floats
    """The best score so far, by step."""


Search = Callable[[Task], Best]
