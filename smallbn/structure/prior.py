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
    width = max(most_parents, int(rules.required.sum(axis=0).max()), 1)
    dag = Dag.from_matrix(rules.required)
    required = pad_parents(dag, width)
    cells = np.diff(index_families(sizes, np.arange(count), required).starts)

    # A constant explains nothing, so only a belief can link it.
    believed = ~np.isnan(rules.believed)
    informative = np.outer(sizes > 1, sizes > 1) | believed
    optional = informative & ~(rules.forbidden | rules.required)
    for child in np.flatnonzero(required[:, 0] >= 0).tolist():
        optional[child, list(dag.ancestors([child]))] = False
    bonus = np.zeros((count, count))
    bonus[believed] = np.log(rules.believed[believed] / (1 - rules.believed[believed]))
    by_size = _even_sizes(count, width) if config.score == "averaged" else np.zeros(width + 1)
    return Prior(
        required,
        np.ascontiguousarray(optional.T),
        np.ascontiguousarray((optional & believed).T),
        np.ascontiguousarray((optional & ~believed).T),
        np.ascontiguousarray(bonus.T),
        by_size,
        most_parents,
        most_searched,
        max(most_searched, int(cells.max())),
    )


def _even_sizes(count: int, width: int) -> Floats:
    """1 / C(n - 1, k): every number of parents weighs the same in all."""
    return -np.log([max(math.comb(count - 1, size), 1.0) * 1.0 for size in range(width + 1)])


def free_parents(prior: Prior, children: Ints, parents: Ints) -> Ints:
    """How many of each padded set's parents are free."""
    return np.asarray((prior.free[children[..., None], parents] & (parents >= 0)).sum(axis=-1))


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
    size = free_parents(prior, menu.children, menu.parents)
    lasts = np.append(position, np.full((len(orders), 1), -1), axis=1)[:, menu.parents.T].max(
        axis=1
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
