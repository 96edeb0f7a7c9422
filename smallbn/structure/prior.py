"""The prior over parent sets: which are allowed, and what each weighs before the data.

A set's log-weight is a term for the number of its *free* parents, those that the expert neither
required nor believed, plus a bonus for each believed one.
"""

import math
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import inlined, subroutine
from smallbn.config import Config
from smallbn.data.families import index_families
from smallbn.data.table import Table
from smallbn.graph.dag import Dag
from smallbn.graph.padded import pad_parents
from smallbn.knowledge.arcs import ArcRules
from smallbn.structure.menu import Menu

_DENSITY_PSEUDO_VARIABLES = 10.0
_DENSITY_STEPS = 12


class Prior(NamedTuple):
    """The square matrices have a row for each child and a column for each parent."""

    required: Ints
    """Each variable's required parents, padded to the most that any may have."""
    optional: Flags
    believed: Flags
    free: Flags
    bonus: Floats
    by_size: Floats
    most_parents: int
    most_searched: int
    """No search builds a table with more cells, unless the required parents alone do."""
    most_cells: int


def make_prior(rules: ArcRules, table: Table, config: Config) -> Prior:
    sizes, count = table.sizes, len(table.variables)
    most_searched = min(max(64 * len(table), 2**12), 2**15)
    most_parents = min(config.max_parents, count - 1)
    # A constant explains nothing, so only a belief can link it.
    believed, varies = ~np.isnan(rules.believed.T, order="C"), sizes > 1
    optional = (varies & varies[:, None] | believed) & ~np.logical_or(
        rules.forbidden.T, rules.required.T, order="C"
    )
    width, most_cells = max(most_parents, 1), most_searched
    required: Ints = np.full((count, width), -1, np.int16)
    if rules.required.any():
        dag = Dag.from_matrix(rules.required)
        width = max(width, *map(len, dag.parents))
        required = pad_parents(dag.parents, width)
        cells = np.diff(index_families(sizes, np.arange(count), required).starts)
        most_cells = max(most_cells, int(cells.max()))
        for child in np.flatnonzero(required[:, 0] >= 0).tolist():
            optional[list(dag.ancestors([child])), child] = False
    bonus = np.zeros((count, count))
    if believed.any():
        chances = rules.believed.T[believed]
        bonus[believed] = np.log(chances / (1 - chances))
    by_size = _even_sizes(count, width) if config.score == "averaged" else np.zeros(width + 1)
    return Prior(
        required,
        optional,
        optional & believed,
        optional & ~believed,
        bonus,
        by_size,
        most_parents,
        most_searched,
        most_cells,
    )


def _even_sizes(count: int, width: int) -> Floats:
    """1 / C(n - 1, k): every number of parents weighs the same in all."""
    return -np.log([max(math.comb(count - 1, size), 1) * 1.0 for size in range(width + 1)])


def learn_density(prior: Prior, menu: Menu, orders: Ints) -> Prior:
    """Refit `by_size` to the table by empirical Bayes, given some plausible orders.

    EM makes the prior expect as many families of each size as the posterior does. A few imaginary
    variables, which follow the starting prior, hold it back.
    """
    count, width = prior.required.shape
    position = np.argsort(orders, axis=1)
    choices = ((position[:, None, :] < position[:, :, None]) & prior.free).sum(axis=2)
    share = np.bincount(choices.ravel()) / choices.size
    sets = np.array([[math.comb(m, k) for k in range(width + 1)] for m in range(len(share))], float)

    # The evidence for each size, for each variable under each order.
    slots = menu.parents.T.astype(np.int64, order="C")
    size = (prior.free[menu.children, slots] & (slots >= 0)).sum(axis=0)
    lasts = (
        np.append(position, np.full((len(orders), 1), -1), axis=1).take(slots, axis=1).max(axis=1)
    )
    logs = np.where(lasts < position[:, menu.children], menu.scores - prior.by_size[size], -np.inf)
    logs -= np.maximum.reduceat(logs, menu.starts[:-1], axis=1)[:, menu.children]
    cells = (np.arange(len(orders))[:, None] * count + menu.children) * (width + 1) + size
    summed = np.bincount(cells.ravel(), np.exp(logs).ravel(), choices.size * (width + 1))
    evidence = summed.reshape(-1, width + 1).astype(np.float64)

    def expected(terms: Floats, weights: Floats, shares: Floats | float) -> Floats:
        return np.asarray(weights * ((shares / (terms @ weights)) @ terms))

    imagined = _DENSITY_PSEUDO_VARIABLES * expected(sets, np.exp(_even_sizes(count, width)), share)
    weights = np.exp(prior.by_size)
    for _ in range(_DENSITY_STEPS):
        wanted = expected(evidence, weights, 1 / len(orders)) + imagined
        weights = (
            weights * (wanted / wanted.sum() + 1e-12) / (expected(sets, weights, share) + 1e-12)
        )
    return prior._replace(by_size=np.log(weights / weights[0]))


@inlined
def within_limits(prior: Prior, parents: int, cells: int) -> bool:
    return parents <= prior.most_parents and cells <= prior.most_searched


@subroutine
def has_room(prior: Prior, sizes: Ints, own: Ints, parent: int, child: int) -> bool:
    """Whether the rules and the limits let `parent` join the padded parents `own` of `child`."""
    held, cells = 0, sizes[child] * sizes[parent]
    for other in own:
        if other >= 0:
            held, cells = held + 1, cells * sizes[other]
    return bool(within_limits(prior, held + 1, cells) and prior.optional[child, parent])
