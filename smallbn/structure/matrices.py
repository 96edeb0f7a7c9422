"""The searches of Chen et al. (2024), which work on adjacency matrices.

A bird is a matrix of numbers between 0 and 1, and an entry above one half asks for an arc. The
repair grants the requests from the highest down, and skips any that would close a cycle, break the
expert's rules or make a family too large.
"""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import kernel, subroutine
from smallbn.graph.padded import copy_graph, find_parent, has_detour, toggle_parent
from smallbn.structure.prior import Prior, has_room
from smallbn.structure.scoring import Scorer, Scratch, make_scratch, score_family
from smallbn.structure.task import Best, Task
from smallbn.swarm.core import Method, minimise

_MEMORY = 2**14


class _Memo(NamedTuple):
    """Recently scored families: a line for each hash, holding the child and its parents."""

    families: Ints
    scores: Floats
    scratch: Scratch
    nobody: Flags
    work: Ints


def _make_memo(scorer: Scorer) -> _Memo:
    count, width = scorer.prior.required.shape
    return _Memo(
        np.full((_MEMORY, width + 1), -1, np.int16),
        np.empty(_MEMORY),
        make_scratch(scorer),
        np.zeros(0, np.bool_),
        np.empty((2, count), np.int64),
    )


def matrix_swarm(method: Method, task: Task) -> Best:
    scorer, config = task.scorer, task.config
    count = len(scorer.columns.sizes)
    memo = _make_memo(scorer)

    def decode(birds: Floats) -> tuple[Ints, Floats]:
        task.clock.check()
        graphs = np.repeat(scorer.prior.required[None], len(birds), axis=0)
        scores = np.empty(len(birds))
        _decode(scorer, memo, birds, np.argsort(-birds, axis=1, kind="stable"), graphs, scores)
        return graphs, scores

    start = task.random.random((config.birds, count * count))
    best = minimise(method, lambda x: -decode(x)[1], start, (0, 1), config.iterations, task.random)
    return Best(decode(best.point[None])[0][0], -best.curve)


def structure_mcmc(task: Task) -> Best:
    """The best graph that a Metropolis chain visits in as many steps as a swarm values graphs."""
    scorer, config = task.scorer, task.config
    graph, best = scorer.prior.required.copy(), scorer.prior.required.copy()
    moves = np.empty((2, 2 * len(graph) ** 2), np.int64)
    memo, curve = _make_memo(scorer), [-np.inf]
    for _ in range(config.iterations):
        task.clock.check()
        luck = task.random.random((config.birds, 2))
        curve.append(_metropolis(scorer, memo, graph, luck, moves, best, curve[-1]))
    return Best(best, np.array(curve[1:]))


@subroutine
def _graph_score(scorer: Scorer, memo: _Memo, graph: Ints) -> float:
    families, scores, scratch, nobody, _ = memo
    total = 0.0
    for child in range(len(graph)):
        line = child + 1
        for slot in range(graph.shape[1]):
            line = (line * 1_000_003 + graph[child, slot] + 1) % 2_147_483_647
        line %= _MEMORY
        known = families[line, 0] == child
        families[line, 0] = child
        for slot in range(graph.shape[1]):
            known &= families[line, slot + 1] == graph[child, slot]
            families[line, slot + 1] = graph[child, slot]
        if not known:
            scores[line] = score_family(scorer, scratch, child, graph[child], nobody, scores)
        total += scores[line]
    return total


@subroutine
def _can_add(prior: Prior, sizes: Ints, graph: Ints, source: int, target: int, work: Ints) -> bool:
    return (
        has_room(prior, sizes, graph[target], source, target)
        and find_parent(graph[source], target) < 0
        and not has_detour(graph, target, source, work)
    )


@kernel
def _decode(
    scorer: Scorer, memo: _Memo, birds: Floats, ranking: Ints, graphs: Ints, scores: Floats
) -> None:
    prior, sizes = scorer.prior, scorer.columns.sizes
    for bird in range(len(birds)):
        for entry in ranking[bird]:
            if birds[bird, entry] <= 0.5:
                break
            source, target = divmod(entry, len(sizes))
            if _can_add(prior, sizes, graphs[bird], source, target, memo.work):
                toggle_parent(graphs[bird, target], source)
        scores[bird] = _graph_score(scorer, memo, graphs[bird])


@subroutine
def _list_moves(prior: Prior, sizes: Ints, graph: Ints, moves: Ints, work: Ints) -> int:
    """List each legal move as twice its arc's entry, plus one for a reversal."""
    count, listed = len(sizes), 0
    for entry in range(count * count):
        source, target = divmod(entry, count)
        held = prior.optional[target, source] and find_parent(graph[target], source) >= 0
        if held or _can_add(prior, sizes, graph, source, target, work):
            moves[listed] = 2 * entry
            listed += 1
        reversible = held and has_room(prior, sizes, graph[source], target, source)
        if reversible and not has_detour(graph, source, target, work):
            moves[listed] = 2 * entry + 1
            listed += 1
    return listed


@subroutine
def _apply(graph: Ints, move: int) -> None:
    """Make a move, or undo it."""
    source, target = divmod(move >> 1, len(graph))
    toggle_parent(graph[target], source)
    if move & 1:
        toggle_parent(graph[source], target)


@kernel
def _metropolis(
    scorer: Scorer, memo: _Memo, graph: Ints, luck: Floats, moves: Ints, best: Ints, top: float
) -> float:
    prior, sizes = scorer.prior, scorer.columns.sizes
    score, side = _graph_score(scorer, memo, graph), 0
    options = _list_moves(prior, sizes, graph, moves[side], memo.work)
    top = max(top, score)
    for step in range(len(luck) if options else 0):
        move = moves[side, int(luck[step, 0] * options)]
        _apply(graph, move)
        tried = _graph_score(scorer, memo, graph)
        ways_back = _list_moves(prior, sizes, graph, moves[1 - side], memo.work)
        if np.log(luck[step, 1] * ways_back / options) >= tried - score:
            _apply(graph, move)
            continue
        score, options, side = tried, ways_back, 1 - side
        if score > top:
            top = score
            copy_graph(graph, best)
    return top
