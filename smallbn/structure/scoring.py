"""The one scorer behind every search: a family's local score plus its log prior."""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import kernel, subroutine
from smallbn.data.counting import Columns, Tally, make_tally, tally_extension, tally_family
from smallbn.structure.prior import Prior, within_limits
from smallbn.structure.scores import LANES, Rises, Score, local_score, make_rises
from smallbn.vectors import load, store


class Scorer(NamedTuple):
    columns: Columns
    score: Score
    prior: Prior


class Scratch(NamedTuple):
    """The room that one thread needs for scoring."""

    tally: Tally
    rises: Rises


class Scored(NamedTuple):
    own: Floats
    """Each family's score."""
    lanes: Floats
    """Axes: family, lane. Only the averaged score fills it."""
    extended: Floats
    """Each family's score with one more parent; -inf if barred. Axes: family, parent."""


def make_scratch(scorer: Scorer) -> Scratch:
    return Scratch(make_tally(scorer.columns, scorer.prior.most_cells), make_rises())


def score_families(
    scorer: Scorer, children: Ints, parents: Ints, wanted: Flags | None = None
) -> Scored:
    """Score padded parent sets and, for each, its extension by every `wanted` parent."""
    if wanted is None:
        wanted = np.zeros((len(children), 0), np.bool_)
    scored = Scored(
        np.empty(len(children)), np.empty((len(children), LANES)), np.empty(wanted.shape)
    )
    _score_each(
        scorer, make_scratch(scorer), np.ascontiguousarray(children), parents, wanted, scored
    )
    return scored


def score_graph(scorer: Scorer, parents: Ints) -> float:
    return float(score_families(scorer, np.arange(len(parents)), parents).own.sum())


@kernel
def _score_each(
    scorer: Scorer, scratch: Scratch, children: Ints, parents: Ints, wanted: Flags, scored: Scored
) -> None:
    own, lanes, extended = scored
    for family in range(len(children)):
        own[family] = score_family(
            scorer, scratch, children[family], parents[family], wanted[family], extended[family]
        )
        store(lanes, family, load(scratch.rises.lanes, 0, LANES))


@subroutine
def score_family(
    scorer: Scorer, scratch: Scratch, child: int, parents: Ints, wanted: Flags, extended: Floats
) -> float:
    """Return the family's score, and fill `extended` for as many parents as `wanted` lists."""
    (columns, score, prior), (tally, rises) = scorer, scratch
    size, last = columns.sizes[child], len(wanted)
    seen, possible, occupied = tally_family(columns, child, parents, last > 0, tally)
    held, free, bonus = 0, 0, 0.0
    for parent in range(last):
        extended[parent] = 0.0 if wanted[parent] & prior.optional[child, parent] else -np.inf
    for parent in parents:
        if parent >= 0:
            held += 1
            free += prior.free[child, parent]
            bonus += prior.bonus[child, parent]
            if last:
                extended[parent] = -np.inf

    # The last turn is the family's own, so that the score is compiled once.
    value = 0.0
    for parent in range(last + 1):
        counts, split, weight = tally.counts, 1, prior.by_size[free] + bonus
        if parent < last:
            split = columns.sizes[parent]
            if extended[parent] or not within_limits(prior, held + 1, possible * split * size):
                extended[parent] = -np.inf
                continue
            tally_extension(columns, parent, seen * size, occupied, tally)
            counts, weight = tally.extended, prior.by_size[free + prior.free[child, parent]]
            weight += bonus + prior.bonus[child, parent]
        value = weight + local_score(
            score, rises, child, counts, seen * split, possible * split, size
        )
        if parent < last:
            extended[parent] = value
    return value
