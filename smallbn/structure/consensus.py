"""One graph to stand for the sampled ones.

Each pair of variables bears one of four marks in a CPDAG: no edge, an arc either way, or an
undirected edge. The draws give each mark's probability, and so any graph's expected SHD from the
truth. They also give its expected Hamming distance, which tells equivalent graphs apart. The
consensus is the graph with the least sum of the two: the best draws, improved one arc at a time.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import kernel, subroutine
from smallbn.graph.cpdag import label_arcs
from smallbn.graph.padded import (
    count_arcs,
    distinct_families,
    find_parent,
    toggle_parent,
    unpad_parents,
)
from smallbn.structure.climbing import hill_climbing
from smallbn.structure.prior import Prior, has_room
from smallbn.structure.scoring import Scorer, score_families
from smallbn.structure.task import Task

_STARTS = 4
_DECISIVE = 7.0  # Nats, after the prior: odds of a thousand to one.
_ADJACENCY_WEIGHT = 0.1
"""By SHD alone, a sure link of unsure direction is no better drawn than left out."""


class Marks(NamedTuple):
    """Shares of the draws. Axes: source, target."""

    arcs: Floats
    adjacent: Floats
    compelled: Floats


class _Gains(NamedTuple):
    """What an arc saves in expected distance, by its mark. Axes: source, target."""

    compelled: Floats
    reversible: Floats


def tally_marks(graphs: Ints, compelled: Flags) -> Marks:
    arcs = count_arcs(graphs) / len(graphs)
    return Marks(arcs, arcs + arcs.T, count_arcs(graphs, compelled) / len(graphs))


def consensus(graphs: Ints, compelled: Flags, marks: Marks, prior: Prior, sizes: Ints) -> Ints:
    absent = 1 - marks.adjacent
    shared = _ADJACENCY_WEIGHT * (marks.adjacent - absent) - absent + (2 * marks.arcs - 1)
    undirected = marks.adjacent - marks.compelled - marks.compelled.T
    gains = _Gains(marks.compelled + shared, undirected + shared)

    children = np.arange(len(sizes))[:, None]
    saved = np.where(
        compelled, gains.compelled[graphs, children], gains.reversible[graphs, children]
    )
    promise = np.where(graphs >= 0, np.maximum(saved, 0), 0).sum(axis=(1, 2))
    pairs = np.argwhere(marks.adjacent > 0.25).copy()
    labels, work = np.empty(graphs.shape[1:], np.bool_), np.empty((4, len(sizes)), np.int64)
    starts = graphs[np.argsort(-promise, kind="stable")[:_STARTS]]
    # Dropping a draw's doubtful arcs at once spares the climb many steps.
    doubtful = (starts >= 0) & (marks.adjacent[starts, children] <= 0.25)
    starts[doubtful & prior.optional[children, starts]] = -1
    starts.view(np.uint16).sort(axis=2)
    reached = [_improve(start, pairs, gains, prior, sizes, labels, work) for start in starts]
    return np.asarray(starts[np.argmax(reached)])


def add_missed_links(graph: Ints, draws: Ints, task: Task) -> Ints:
    """Add the arcs that the rows demand decisively.

    Among near copies of one column, or the parts of an exclusive or, some links must exist, yet no
    one of them is likely.
    """
    graph = _add_drawn_families(graph, draws, task.scorer)
    prior = task.scorer.prior
    wary = prior._replace(
        required=graph,
        optional=prior.optional & (count_arcs(graph[None]).T == 0),
        bonus=prior.bonus - _DECISIVE,
    )
    return hill_climbing(replace(task, scorer=task.scorer._replace(prior=wary))).parents


def _add_drawn_families(graph: Ints, draws: Ints, scorer: Scorer) -> Ints:
    """Parents that only matter together cannot be added one at a time."""
    everyone = np.arange(len(graph))
    children, parents = np.tile(everyone, len(draws)), draws.reshape(-1, graph.shape[1])
    distinct, _ = distinct_families(children, parents)
    children, parents = children[distinct], parents[distinct]
    lengths, untried = (parents >= 0).sum(axis=1), np.ones(len(children), np.bool_)

    def gains_of(some: Ints) -> Floats:
        held, owners, sets = count_arcs(graph[None]), children[some], parents[some]
        kept = (held[sets, owners[:, None]] * (sets >= 0)).sum(axis=1)
        added, gains = lengths[some] - kept, np.zeros(len(some))
        fits = (added > 1) & (kept == held.sum(axis=0)[owners])
        gains[fits] = score_families(scorer, owners[fits], sets[fits]).own - _DECISIVE * added[fits]
        gains[fits] -= score_families(scorer, everyone, graph).own[owners[fits]]
        return gains

    gains, dag = np.zeros(len(children)), unpad_parents(graph)
    gains[lengths > 1] = gains_of(np.flatnonzero(lengths > 1))
    while gains[best := gains.argmax()] > 0:
        gains[best], untried[best], child = 0, False, int(children[best])
        if child not in dag.ancestors(parents[best, : lengths[best]].tolist()):
            graph = graph.copy()
            graph[child] = parents[best]
            rivals, dag = np.flatnonzero(untried & (children == child)), unpad_parents(graph)
            gains[rivals] = gains_of(rivals)
    return graph


def undecided_arcs(graph: Ints, marks: Marks, prior: Prior) -> Flags:
    """The arcs of `graph` whose direction neither the expert nor the draws settle."""
    held = count_arcs(graph[None]) > 0
    either_way = prior.optional & prior.optional.T
    return np.asarray(held & either_way & (marks.compelled < 0.8 * marks.adjacent))


@subroutine
def _saving(graph: Ints, gains: _Gains, labels: Flags, work: Ints) -> float:
    if not label_arcs(graph, labels, work):
        return -np.inf
    compelled, reversible = gains
    total = 0.0
    for child in range(len(graph)):
        for slot in range(graph.shape[1]):
            parent = graph[child, slot]
            if parent >= 0:
                total += (
                    compelled[parent, child] if labels[child, slot] else reversible[parent, child]
                )
    return total


@kernel
def _improve(
    graph: Ints, pairs: Ints, gains: _Gains, prior: Prior, sizes: Ints, labels: Flags, work: Ints
) -> float:
    """For each ordered pair in turn, try deleting its arc, or adding it in place of its reverse."""
    best, improved = _saving(graph, gains, labels, work), True
    while improved:
        improved = False
        for pair in range(len(pairs)):
            source, target = pairs[pair, 0], pairs[pair, 1]
            held = prior.optional[target, source] and find_parent(graph[target], source) >= 0
            if not held and not has_room(prior, sizes, graph[target], source, target):
                continue
            reverses = find_parent(graph[source], target) >= 0
            for undoing in range(2):
                toggle_parent(graph[target], source)
                if reverses:
                    toggle_parent(graph[source], target)
                saving = -np.inf if undoing else _saving(graph, gains, labels, work)
                if saving > best + 1e-9:
                    best, improved = saving, True
                    break
    return best
