"""From the found graphs to what the estimators take: each distinct family's counts and prior."""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Codes, Flags, Floats, Ints
from smallbn.augment.smoothing import Fit, Smoother, learn_weights
from smallbn.data.counting import count_families, family_starts
from smallbn.data.table import Table
from smallbn.graph.padded import distinct_rows
from smallbn.parallel import in_parts
from smallbn.parameters.family import FamilyCounts
from smallbn.structure.finding import Found
from smallbn.structure.imputation import fill, find_gaps


class Gathered(NamedTuple):
    families: list[FamilyCounts]
    members: Ints
    """Positions in `families`: the best graph, then each distinct draw. Axes: graph, variable."""
    weights: Floats
    """The share of each distinct draw."""


def gather_families(
    table: Table, smoother: Smoother, found: Found, constrained: Flags, threads: int | None
) -> Gathered:
    sizes = smoother.sizes
    firsts, repeats = distinct_rows(found.graphs.reshape(len(found.graphs), -1))
    graphs = np.concatenate((found.best[None], found.graphs[firsts]))
    owners = np.broadcast_to(np.arange(len(sizes), dtype=np.int16)[:, None], (*graphs.shape[:2], 1))
    sets = np.concatenate((owners, graphs), axis=2).reshape(owners.size, -1)
    firsts, members = distinct_rows(sets)
    sets = sets[firsts]
    children, parents = sets[:, 0].astype(np.int64), sets[:, 1:].copy()
    weights, members = np.bincount(repeats) / len(repeats), members.reshape(graphs.shape[:2])

    def prepare(part: Ints) -> tuple[Floats, Fit]:
        counts, worth = _pooled_counts(table, found, children[part], parents[part])
        return worth, Fit.of(smoother, children[part], parents[part], counts)

    large = len(children) * (len(table) + 10_000) > 5e6
    worths, fits = zip(*in_parts(prepare, len(children), threads if large else 1), strict=True)
    use = np.zeros(len(children))
    np.add.at(use, members[1:], weights[:, None])
    likelihoods = np.concatenate([fit.likelihoods for fit in fits])
    priors = [
        fit.prior(learn_weights(smoother, likelihoods, use, constrained[fit.batch.children]))
        for fit in fits
    ]

    # Scaling both leaves each mean as it is, and widens it by what the missing cells hide.
    worth = np.concatenate(worths)
    counts = worth * np.concatenate([fit.batch.counts for fit in fits])
    prior = worth * np.concatenate(priors)
    starts, size_of = family_starts(sizes, children, parents).tolist(), sizes.tolist()
    families = []
    for (child, *padded), first, stop in zip(sets.tolist(), starts, starts[1:], strict=False):
        own = tuple([parent for parent in padded if parent >= 0])
        shape = [size_of[variable] for variable in (*own, child)]
        families.append(
            FamilyCounts(
                child, own, counts[first:stop].reshape(shape), prior[first:stop].reshape(shape)
            )
        )
    return Gathered(families, members, weights)


def _pooled_counts(
    table: Table, found: Found, children: Ints, parents: Ints
) -> tuple[Floats, Floats]:
    """Each cell's mean count over the completions, and what one such case is worth.

    By Rubin's rule, the worth is the variance within a completion over the total variance.
    """
    sizes, gaps = table.sizes, find_gaps(table)

    def count(values: Codes) -> Floats:
        return count_families(fill(table, gaps, values), sizes, children, parents)

    if not len(gaps.rows):
        counts = count(found.completions[0])
        return counts, np.ones(len(counts))

    cells = np.diff(family_starts(sizes, children, parents))
    rows = cells // sizes[children]
    row = np.repeat(np.arange(rows.sum()), np.repeat(sizes[children], rows))
    family = np.repeat(np.arange(len(children)), cells)
    mean, squares, crossed, row_squares = np.zeros((4, len(row)))
    for values in found.completions:
        counts = count(values)
        totals = np.bincount(row, counts)[row]
        mean += counts
        squares += counts**2
        crossed += counts * totals
        row_squares += totals**2
    cases = np.bincount(row, mean)[row]
    share = mean / np.maximum(cases, 1)
    between = np.bincount(family, squares - 2 * share * crossed + share**2 * row_squares)
    within = np.bincount(family, mean * (1 - share))
    worth = (within + 1e-9) / (within + 1e-9 + np.maximum(between, 0))
    return mean / len(found.completions), worth[family]
