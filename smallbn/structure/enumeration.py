"""Scoring every parent set up to some size, where the table is narrow enough for that."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.structure.scoring import Scorer, score_families
from smallbn.structure.task import Clock

MOST_ENUMERATED_VARIABLES = 56
"""Past this, even the pairs are too many. A set's bits must also fit one integer."""


class Useful(NamedTuple):
    """The parent sets that beat all of their subsets."""

    children: Ints
    parents: Ints
    scores: Floats
    gains: Floats
    """By how much each beats the best of them."""


def count_sets(count: int, most_parents: int) -> int:
    return count * sum(math.comb(count - 1, size) for size in range(most_parents + 1))


def parent_bits(parents: Ints) -> Ints:
    """A bit for each parent, and 0 for the padding."""
    return np.asarray((1 << (parents.astype(np.int64) + 1)) >> 1)


def useful_sets(scorer: Scorer, children: Ints, depth: int, clock: Clock) -> Useful:
    """Consider the required parents with up to `depth` others."""
    everyone, required = np.arange(len(scorer.columns.sizes)), scorer.prior.required[children]
    # The sets of one size are the same for every child. Axes: child, set.
    scores = score_families(scorer, children, required).own[:, None]
    best_within, rival = scores, np.full(scores.shape, -np.inf)
    sets, keys, levels = np.zeros((1, 0), np.int16), np.zeros(1, np.int64), []

    def families(held: Flags) -> tuple[Ints, Ints, Ints]:
        owners, places = np.divmod(np.flatnonzero(held), held.shape[1])
        parents = np.concatenate((required.take(owners, axis=0), sets.take(places, axis=0)), axis=1)
        parents.view(np.uint16).sort(axis=1)  # As unsigned numbers, the gaps sort last.
        return children[owners], parents[:, : required.shape[1]].copy(), places

    while True:
        clock.check()
        useful = scores > rival
        levels.append([*families(useful)[:2], scores[useful], scores[useful] - rival[useful]])
        allowed = scores > -np.inf
        if len(levels) > depth or not allowed.any():
            return join_useful(levels)

        # Adding parents in rising order reaches each set once.
        later = everyone > sets.max(axis=1, initial=-1)[:, None]
        owners, parents, places = families(allowed)
        extended = np.full((*scores.shape, len(everyone)), -np.inf)
        extended[allowed] = score_families(scorer, owners, parents, later[places]).extended
        added, bases = later.T.nonzero()  # In this order, the keys rise.
        scores = extended[:, bases, added]
        sets = np.concatenate((sets[bases], added[:, None]), axis=1, dtype=np.int16)
        smaller, keys = keys, keys[bases] + (1 << added)
        rival = best_within[:, smaller.searchsorted(keys - parent_bits(sets.T))].max(axis=1)
        best_within = np.maximum(scores, rival)


def join_useful(parts: Sequence[Sequence[Any]]) -> Useful:
    return Useful(*map(np.concatenate, zip(*parts, strict=True)))
