"""Annealing over orders, with parents that are chosen greedily: for `fast`, and for the pilots.

Given an order, a variable keeps adding the earlier candidate that gains most. Each such step is a
branch of the variable's tree, which is scored when an order first takes it (the grow-shrink trees
of Andrews et al. 2023, without the shrinking). Few branches are ever taken, so this costs little
more than a hill climb, and it can turn whole groups of arcs round at once.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import first_bit, inlined, kernel, section, subroutine, unsigned
from smallbn.graph.padded import find_parent, toggle_parent
from smallbn.structure.climbing import tabu
from smallbn.structure.orders import list_neighbours, reinsert
from smallbn.structure.scoring import Scorer, Scratch, make_scratch, score_families, score_family
from smallbn.structure.task import Best, Task

_HOTTEST, _COLDEST = 2.0, 0.2  # Nats.
_COLD_SWEEPS = 2
_CANDIDATES = (18, 40)  # The fewest and the most for a variable: those that gain most alone.
_HOPES = (6, 4)  # The candidates that go on to be tried as a third parent, and as a later one.
_MANY_ROWS = 2000  # Above this, families are larger, and twice as many go on.
_NODES = 256  # For each variable, on average. Past that, no tree grows further.
_CELLS_BETWEEN_CHECKS = 10**6

_UP, _ADDED, _FIRST, _STOP = range(4)


class _Trees(NamedTuple):
    """Node v is the root of variable v. A node's branches are consecutive nodes, best first."""

    nodes: Ints
    """Columns: the node above, the parent that it adds, and where its branches start and stop."""
    scores: Floats
    used: Ints
    """One number: how many nodes there are."""
    singles: Floats
    """Each root's score with one more parent. Axes: child, parent."""
    near: Flags
    """Whether either of two variables has a branch for the other, or requires it."""
    family: Ints
    wanted: Flags
    extended: Floats
    candidates: Ints
    """Axes: child, rank."""
    hopes: Ints
    """For each node, a bit for each of its child's candidates that is still worth trying."""


class _State(NamedTuple):
    order: Ints
    ranks: Ints
    """Twice each variable's place, so that the mover can stand between two."""
    now: Ints
    """Each variable's node."""
    places: Ints
    passed: Ints
    """Each neighbour's node, if the mover passed it."""
    gains: Floats


def annealing(task: Task) -> Best:
    scorer = task.scorer
    (count, rows), required = scorer.columns.codes.shape, scorer.prior.required
    task.clock.check()
    roots = score_families(scorer, np.arange(count), required, scorer.prior.optional)
    kept = min(max(count // 3, _CANDIDATES[0]), _CANDIDATES[1])
    trees = _Trees(
        np.empty((count * _NODES, 4), np.int64),
        np.empty(count * _NODES),
        np.array([count]),
        roots.extended,
        np.zeros((count, count), np.bool_),
        required[0].copy(),
        np.empty(count, np.bool_),
        np.empty(count),
        (-roots.extended).argsort(kind="stable")[:, :kept].copy(),
        np.empty(count * _NODES, np.int64),
    )
    trees.scores[:count] = roots.own
    room = np.empty((5, count), np.int64)
    state = _State(room[0], room[1], room[2], room[3], room[4], np.empty(count))
    heats = _heats(12 + min(count // 10, 20))
    luck, curve = task.random.random((len(heats) + 1, count)), np.empty(len(heats))
    _start(required, trees, state, luck[-1])

    graph, scratch = np.empty_like(required), make_scratch(scorer)
    step = len(heats) if count * rows < _CELLS_BETWEEN_CHECKS else 1
    for first in range(0, len(heats), step):
        task.clock.check()
        _anneal(scorer, scratch, trees, state, heats[: first + step], first, luck, curve, graph)
    # A parent that matters only beside another may have been no candidate, or gain nothing alone.
    climbed = tabu(task, graph)
    return Best(climbed.parents, np.concatenate((curve, climbed.curve.clip(curve[-1]))))


@cache
def _heats(warm: int) -> Floats:
    """A heat of zero takes the best place."""
    return np.append(np.geomspace(_HOTTEST, _COLDEST, warm), np.zeros(_COLD_SWEEPS))


@kernel
def _start(required: Ints, trees: _Trees, state: _State, luck: Floats) -> None:
    """Plant the roots, and grow an order as Prim grows a tree, so that chains run one way."""
    order, ranks, pull, count = state.order, state.ranks, state.gains, len(luck)
    for child in range(count):
        trees.nodes[child, _UP] = trees.nodes[child, _FIRST] = ranks[child] = -1
        pull[child] = 0.0
    for place in range(count):
        leader, most = -1, -1.0
        for child in range(count):
            ready = ranks[child] < 0
            for slot in range(required.shape[1] if required[child, 0] >= 0 else 0):
                parent = required[child, slot]
                if parent >= 0:
                    trees.near[child, parent] = trees.near[parent, child] = True
                    ready &= ranks[parent] >= 0
            if ready and pull[child] + luck[child] > most:
                leader, most = child, pull[child] + luck[child]
        order[place], ranks[leader] = leader, 2 * place
        for child in range(count):
            pull[child] = max(pull[child], trees.singles[child, leader] - trees.scores[child])


@subroutine
def _family(required: Ints, nodes: Ints, child: int, node: int, family: Ints) -> None:
    for slot in range(len(family)):
        family[slot] = required[child, slot]
    while node != child:
        toggle_parent(family, nodes[node, _ADDED])
        node = nodes[node, _UP]


@section
def _branch(scorer: Scorer, scratch: Scratch, trees: _Trees, child: int, node: int) -> None:
    """Give `node` a branch for each candidate that gains."""
    nodes, scores, used, singles, near, family, wanted, extended, candidates, hopes = trees
    left, kept = (1 << candidates.shape[1]) - 1, candidates.shape[1]
    for parent in range(len(wanted)):
        extended[parent], wanted[parent] = singles[child, parent], False
    if node != child:
        left = hopes[node]
        kept = _HOPES[0] if nodes[node, _UP] == child else _HOPES[1]
        kept *= 2 if scorer.score.rows > _MANY_ROWS else 1
        for rank in range(candidates.shape[1]):
            wanted[candidates[child, rank]] = left >> rank & 1
        _family(scorer.prior.required, nodes, child, node, family)
        score_family(scorer, scratch, child, family, wanted, extended)

    first, stop, hope = used[0], used[0], 0
    for _ in range(kept):
        best, score, rest = -1, -np.inf, left
        while rest:
            rank, rest = first_bit(rest), rest & rest - 1
            if extended[candidates[child, rank]] > score:
                best, score = rank, extended[candidates[child, rank]]
        if best < 0:
            break
        left, hope, parent = left ^ 1 << best, hope | 1 << best, candidates[child, best]
        if score > scores[node] + 1e-9 and stop < len(scores):
            nodes[stop, _UP], nodes[stop, _FIRST], nodes[stop, _ADDED] = node, -1, parent
            scores[stop], hopes[stop], stop = score, hope, stop + 1
            near[child, parent] = near[parent, child] = True
    for branch in range(first, stop):  # No order that leads there allows a better sibling's parent.
        hopes[branch] ^= hope
    nodes[node, _FIRST], nodes[node, _STOP], used[0] = first, stop, stop


@inlined
def _descend(nodes: Ints, ranks: Ints, child: int) -> int:
    """The node that the earlier variables lead to. It may still lack its branches."""
    node, branch = child, nodes[unsigned(child), _FIRST]
    while 0 <= branch < nodes[unsigned(node), _STOP]:
        if ranks[unsigned(nodes[unsigned(branch), _ADDED])] < ranks[unsigned(child)]:
            node, branch = branch, nodes[unsigned(branch), _FIRST]
        else:
            branch += 1
    return node


@subroutine
def _grow(scorer: Scorer, scratch: Scratch, trees: _Trees, ranks: Ints, child: int) -> int:
    """`_descend`, making the branches that are lacking."""
    while True:
        node = _descend(trees.nodes, ranks, child)
        if trees.nodes[node, _FIRST] >= 0:
            return node
        _branch(scorer, scratch, trees, child, node)


@section
def _choose(scorer: Scorer, scratch: Scratch, trees: _Trees, ranks: Ints, child: int) -> int:
    node = _descend(trees.nodes, ranks, child)
    if trees.nodes[unsigned(node), _FIRST] < 0:
        node = _grow(scorer, scratch, trees, ranks, child)
    return node


@section
def _move(
    scorer: Scorer,
    scratch: Scratch,
    trees: _Trees,
    state: _State,
    mover: int,
    heat: float,
    luck: float,
) -> None:
    """Value the gaps between the mover's neighbours from the last to the first, and take one."""
    required, scores = scorer.prior.required, trees.scores
    order, ranks, now, places, passed, gains = state
    count, here = list_neighbours(trees.near[mover], order, mover, places)
    first, last, others, ranks[mover] = count, count, 0.0, 2 * len(order)
    while True:
        gains[first] = (others + scores[_choose(scorer, scratch, trees, ranks, mover)]) / heat
        other = order[places[first - 1]] if first else -1
        if other < 0 or (required[mover, 0] >= 0 and find_parent(required[mover], other) >= 0):
            break
        first -= 1
        before = places[first] < here
        if required[other, 0] >= 0 and find_parent(required[other], mover) >= 0:
            last = first
        else:
            ranks[mover] = ranks[other] + (-1 if before else 1)
            passed[first] = _choose(scorer, scratch, trees, ranks, other)
            change = scores[passed[first]] - scores[now[other]]
            others += change if before else -change
        ranks[mover] = ranks[other] - 1

    target = reinsert(order, mover, here, places, gains, first, last, luck)
    for gap in range(first, count):
        before = places[gap] < target
        if before != (places[gap] < here):
            now[order[places[gap] + (not before)]] = passed[gap]
    for place in range(min(here, target), max(here, target) + 1):
        ranks[unsigned(order[unsigned(place)])] = 2 * place
    now[mover] = _choose(scorer, scratch, trees, ranks, mover)


@kernel
def _anneal(
    scorer: Scorer,
    scratch: Scratch,
    trees: _Trees,
    state: _State,
    heats: Floats,
    first: int,
    luck: Floats,
    curve: Floats,
    graph: Ints,
) -> None:
    """Make a sweep at each heat from the `first` on, and keep the best `graph` that one ends in."""
    now = state.now
    for child in range(len(graph) if first == 0 else 0):
        now[child] = _grow(scorer, scratch, trees, state.ranks, child)
    for sweep in range(first, len(heats)):
        for mover in range(len(graph)):
            heat, chance = (heats[sweep], luck[sweep, mover]) if heats[sweep] else (1.0, -1.0)
            _move(scorer, scratch, trees, state, mover, heat, chance)
        total = 0.0
        for child in range(len(graph)):
            total += trees.scores[now[child]]
        curve[sweep] = max(total, curve[sweep - 1]) if sweep else total
        for child in range(len(graph) if total == curve[sweep] else 0):
            _family(scorer.prior.required, trees.nodes, child, now[child], graph[child])
