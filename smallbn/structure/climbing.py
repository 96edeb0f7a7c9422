"""Hill climbing and tabu search, by adding, deleting or reversing one arc at a time."""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import kernel, section, wide
from smallbn.graph.padded import copy_graph, has_detour, toggle_parent
from smallbn.structure.scoring import Scorer, Scratch, make_scratch, score_family
from smallbn.structure.task import Best, Task

_GAIN = 1e-7  # Smaller differences are rounding between equivalent graphs.
_WORK_BETWEEN_CHECKS = 2 * 10**9


class _Climb(NamedTuple):
    parents: Ints
    best: Ints
    held: Flags
    """Axes: child, parent. A spare last column takes the padding."""
    stale: Flags
    own: Floats
    gains: Floats
    """The change in a child's score when a parent is added or removed. Axes: child, parent."""
    most: Floats
    """Each child's largest gain."""
    barred_until: Ints
    """The step at which a pair of variables may be changed again."""
    progress: Ints
    """The steps made, and the step that found the best graph."""
    top: Floats
    everyone: Flags
    work: Ints


def hill_climbing(task: Task) -> Best:
    """Make the best move until none improves the score."""
    return _climb(task, None, patience=0)


def tabu(task: Task, start: Ints | None = None) -> Best:
    """Climb, then walk on past the top without undoing recent moves, in case it was a foothill."""
    return _climb(task, start, patience=10)


def _climb(task: Task, start: Ints | None, patience: int) -> Best:
    scorer = task.scorer
    count, rows = scorer.columns.codes.shape
    parents = (scorer.prior.required if start is None else start).copy()
    held = np.zeros((count, count + 1), np.bool_)
    held[np.arange(count)[:, None], parents] = True
    climb = _Climb(
        parents,
        parents.copy(),
        held,
        np.ones(count, np.bool_),
        np.empty(count),
        np.empty((count, count)),
        np.empty(count),
        np.zeros((count, count), np.int64),
        np.zeros(2, np.int64),
        np.full(1, -np.inf),
        np.ones(count, np.bool_),
        np.empty((2, count), np.int64),
    )
    scratch = make_scratch(scorer)
    # A later seed is held off half of the pairs at first, which leads it up another hill.
    if task.restart and start is None:
        barred = np.triu(task.random.integers(2, size=(count, count))) * (count // 2 + 1)
        climb.barred_until[:] = barred + barred.T
    steps = min(1 + _WORK_BETWEEN_CHECKS // (count * (rows + 1)), 8 * count + patience)
    curves: list[Floats] = []
    while not curves or len(curves[-1]) == steps:
        task.clock.check()
        curve = np.empty(steps)
        curves.append(curve[: _advance(scorer, scratch, climb, patience, curve)])
    return Best(climb.best, np.concatenate((*curves, climb.top)))


@section
def _rescore(scorer: Scorer, scratch: Scratch, climb: _Climb, child: int) -> None:
    own, gains = climb.parents[child], climb.gains[child]
    value = score_family(scorer, scratch, child, own, climb.everyone, gains)
    most = -np.inf
    for parent in range(len(gains)):
        if climb.held[child, parent] and scorer.prior.optional[child, parent]:
            toggle_parent(own, parent)
            gains[parent] = score_family(scorer, scratch, child, own, climb.everyone[:0], gains)
            toggle_parent(own, parent)
        gains[parent] -= value
        most = max(most, gains[parent])
    climb.own[child], climb.most[child], climb.stale[child] = value, most, False


@kernel
def _advance(scorer: Scorer, scratch: Scratch, climb: _Climb, patience: int, curve: Floats) -> int:
    """Make up to `len(curve)` moves, and return how many were made."""
    parents, best, held, stale, own, gains, most, barred_until, progress, top, _, work = climb
    count = len(own)
    for made in range(len(curve)):
        step, total = progress[0], 0.0
        for child in range(count):
            if stale[child]:
                _rescore(scorer, scratch, climb, child)
            total += own[child]
        if total > top[0] + _GAIN:
            top[0], progress[1] = total, step
            copy_graph(parents, best)
        curve[made] = top[0]

        exploring = step - progress[1] < patience
        leading, source, target, reverse = -np.inf if exploring else top[0] - total, -1, -1, False
        for child in range(count):
            # With nothing to gain by itself, a child can only give an arc away.
            hopeful = most[child] > leading + _GAIN
            for slot in range(count if hopeful else parents.shape[1]):
                parent = slot if hopeful else wide(parents[child, slot])
                if parent < 0:
                    break
                gain = gains[child, parent]
                if gain <= leading + _GAIN and not held[child, parent]:
                    continue
                # A barred move is still made if it beats the best graph so far.
                bar = leading
                if barred_until[child, parent] > step:
                    bar = max(leading, top[0] - total) if patience and step > count else np.inf
                if held[child, parent]:
                    if gain > bar + _GAIN:
                        leading, bar, source, target, reverse = gain, gain, parent, child, False
                    gain += gains[parent, child]
                    if gain > bar + _GAIN and not has_detour(parents, parent, child, work):
                        leading, source, target, reverse = gain, parent, child, True
                elif gain > bar + _GAIN and not held[parent, child]:  # noqa: SIM102
                    if not has_detour(parents, child, parent, work):
                        leading, source, target, reverse = gain, parent, child, False
        if source < 0:
            if step > count // 2:
                return made
            progress[0] = count // 2 + 1  # Lift a restart's bars before giving up.
            continue

        barred_until[source, target] = barred_until[target, source] = (
            step + 1 + patience if leading <= _GAIN else 0
        )
        for _ in range(2 if reverse else 1):
            toggle_parent(parents[target], source)
            held[target, source], stale[target] = not held[target, source], True
            source, target = target, source
        progress[0] += 1
    return len(curve)
