"""The best graph of all, by dynamic programming over subsets (Silander and Myllymäki 2006)."""

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import kernel
from smallbn.errors import InputError
from smallbn.structure.climbing import hill_climbing
from smallbn.structure.enumeration import count_sets, join_useful, parent_bits, useful_sets
from smallbn.structure.menu import index_menu
from smallbn.structure.orders import choose_parents
from smallbn.structure.task import Best, Task

MOST_VARIABLES = 24
MOST_PARENT_SETS = 5_000_000
_SUBSETS_BETWEEN_CHECKS = 2**18


def check_exact(count: int, most_parents: int) -> None:
    if count > MOST_VARIABLES:
        raise InputError(
            f"The exact search takes at most {MOST_VARIABLES} variables, and the table has "
            f"{count}. Use the search `icso`, or ignore some columns."
        )
    sets = count_sets(count, most_parents)
    if sets > MOST_PARENT_SETS:
        raise InputError(
            f"The exact search would score {sets:,} parent sets, and its limit is "
            f"{MOST_PARENT_SETS:,}. Lower `max_parents`."
        )


def exact(task: Task) -> Best:
    if task.restart:  # The first seed finds the best graph, and the others' chains check its chain.
        return hill_climbing(task)
    count = len(task.scorer.columns.sizes)
    depth, each = task.config.max_parents, np.arange(count)[:, None]
    useful = join_useful([useful_sets(task.scorer, child, depth, task.clock) for child in each])
    menu = index_menu(useful.children, useful.parents, useful.scores)
    masks = parent_bits(menu.parents).sum(axis=1)

    totals, lasts = np.zeros(2**count), np.zeros(2**count, np.int8)
    for first in range(1, 2**count, _SUBSETS_BETWEEN_CHECKS):
        task.clock.check()
        stop = min(first + _SUBSETS_BETWEEN_CHECKS, 2**count)
        _best_last_variables(menu.starts, masks, menu.scores, first, stop, totals, lasts)
    order, subset = [], 2**count - 1
    while subset:
        order.append(int(lasts[subset]))
        subset ^= 1 << order[-1]
    return Best(menu.parents[choose_parents(menu, np.array([order[::-1]]))[0]], totals[-1:].copy())


@kernel
def _best_last_variables(
    starts: Ints, masks: Ints, scores: Floats, first: int, stop: int, totals: Floats, lasts: Ints
) -> None:
    """For each subset of the variables, its best total score and the variable to put last."""
    for subset in range(first, stop):
        best = -np.inf
        for last in range(len(starts) - 1):
            if not (subset >> last) & 1:
                continue
            rest = subset ^ (1 << last)
            for entry in range(starts[last], starts[last + 1]):
                if totals[rest] + scores[entry] <= best:
                    break
                if masks[entry] & ~rest == 0:
                    best, lasts[subset] = totals[rest] + scores[entry], last
                    break
        totals[subset] = best
