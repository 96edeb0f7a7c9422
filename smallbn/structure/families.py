"""From the found graphs to what the estimators take: each distinct family's counts and prior."""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Codes, Flags, Floats, Ints
from smallbn.augment.smoothing import Fit, Smoother, learn_weights
from smallbn.data.counting import count_families
from smallbn.data.families import FamilyIndex, index_families
from smallbn.data.table import Table
from smallbn.graph.padded import distinct_families, distinct_rows
from smallbn.parallel import parts, threads, usable_cores
from smallbn.parameters.family import Counted
from smallbn.structure.finding import Found
from smallbn.structure.imputation import fill, find_gaps

_WORTH_THREADS = 5e6


class Gathered(NamedTuple):
    counted: Counted
    members: Ints
    """Positions in `counted`: the best graph, then each distinct draw. Axes: graph, variable."""
    weights: Floats
    """The share of each distinct draw."""


def gather_families(
    table: Table, smoother: Smoother, found: Found, constrained: Flags, workers: int | None
) -> Gathered:
    children, parents, members, weights = _distinct(found)
    shares = weights.repeat(members.shape[1])
    use = np.bincount(members[1:].ravel(), shares, len(children)).astype(float)
    families = index_families(smoother.sizes, children, parents)

    def prepare(part: Ints) -> tuple[Fit, Floats | float]:
        some = index_families(smoother.sizes, children[part], parents[part])
        counts, worth = _pooled_counts(table, found, some)
        return Fit.of(smoother, some, counts), worth

    large = len(children) * (len(table) + 10_000) > _WORTH_THREADS
    count = (workers or usable_cores()) if large else 1
    fits = threads(count)(prepare, parts(len(children), count))
    likelihoods = np.concatenate([fit.likelihoods for fit, _ in fits])
    counts, priors = [], []
    for fit, worth in fits:
        learned = learn_weights(smoother, likelihoods, use, constrained[fit.families.children])
        # Scaling both leaves each mean as it is, and widens it by what the missing cells hide.
        counts.append(worth * fit.counts)
        priors.append(worth * fit.prior(learned))
    counted = Counted(families, np.concatenate(counts), np.concatenate(priors))
    return Gathered(counted, members, weights)


def _distinct(found: Found) -> tuple[Ints, Ints, Ints, Floats]:
    """The distinct families' children and parents, then the `members` and their `weights`."""
    draws, count, width = found.graphs.shape
    everyone = np.arange(count)
    if draws == 1 and found.graphs.tobytes() == found.best.tobytes():  # No posterior.
        return everyone, found.best, np.array([everyone, everyone]), np.ones(1)
    firsts, repeats = distinct_rows(found.graphs.reshape(draws, -1))
    parents = np.concatenate((found.best[None], found.graphs[firsts])).reshape(-1, width)
    children = np.tile(everyone, 1 + len(firsts))
    firsts, members = distinct_families(children, parents)
    return (
        children[firsts],
        parents[firsts],
        members.reshape(-1, count),
        np.bincount(repeats) / draws,
    )


def _pooled_counts(
    table: Table, found: Found, families: FamilyIndex
) -> tuple[Floats, Floats | float]:
    """Each cell's mean count over the completions, and what one such case is worth.

    By Rubin's rule, the worth is the variance within a completion over the total variance.
    """
    gaps = find_gaps(table)

    def count(values: Codes) -> Floats:
        return count_families(fill(table, gaps, values), families)

    if not len(gaps.rows):
        return count(found.completions[0]), 1.0

    row = np.arange(families.row_starts[-1]).repeat(families.row_lengths())
    family = np.arange(len(families.children)).repeat(np.diff(families.starts))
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
