"""The default search: ICSO over orders of the variables.

A bird is a vector of random keys, and sorting them gives an order. The order's cost comes from
giving each variable its best allowed parents. A quarter of the birds start from greedily grown
orders. Each step's leading bird is polished by insertion moves, and keeps the polished order.

Many steps run in one kernel, because seeds that took turns at the GIL for each would gain nothing
from threads.
"""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import kernel, section
from smallbn.sorting import sort_places
from smallbn.structure.menu import Menu
from smallbn.structure.orders import (
    Walker,
    choose_into,
    choose_parents,
    make_walker,
    raise_keys,
    required_arcs,
    spanning_orders,
    sweep,
)
from smallbn.structure.task import Best, Task
from smallbn.swarm.chickens import Flock, Luck, draw_luck, flocks, form_flock, icso_points
from smallbn.swarm.core import Swarm

_POLISHING_SWEEPS = 4
_KEYS_AT_ONCE = 10**6


class _Trials(NamedTuple):
    """The birds' next points, and the room to value them. The first axis is the bird."""

    keys: Floats
    scores: Floats
    orders: Ints
    """Always permutations, which sorting only rearranges."""
    chosen: Ints
    no_luck: Floats
    even_keys: Floats
    required: Ints


def icso_orders(task: Task) -> Best:
    menu, config = task.menu, task.config
    assert menu is not None
    shape = (config.birds, len(task.scorer.prior.required))
    keys, even_keys = task.random.uniform(-1, 1, shape), np.linspace(-1, 1, shape[1])
    grown = keys[: config.birds // 4]
    grown[:] = even_keys[spanning_orders(menu, grown + 1).argsort()]
    if task.leads is not None:
        keys[-2:] = even_keys[task.leads[[0, -1]].argsort()]
    trials = _Trials(
        keys,
        np.empty(config.birds),
        np.tile(np.arange(shape[1]), (config.birds, 1)),
        np.empty(shape, np.int64),
        np.full(shape, -1.0),
        even_keys,
        required_arcs(task.scorer.prior.required),
    )
    costs, walker = np.full(config.birds, np.inf), make_walker(menu, _POLISHING_SWEEPS)
    swarm = Swarm(keys.copy(), costs, -np.inf, np.inf, config.iterations, task.random)

    def fly(steps: range, flock: Flock) -> Floats:
        task.clock.check()
        curve, luck = np.empty(max(len(steps), 1)), draw_luck(swarm, flock, steps)
        _fly(menu, walker, trials, swarm.points, costs, flock, luck, curve)
        return curve

    curves = [fly(range(0), form_flock(swarm))]
    curves += [fly(*stretch) for stretch in flocks(swarm, 1 + _KEYS_AT_ONCE // keys.size)]
    chosen = choose_parents(menu, swarm.points[costs.argmin()].argsort()[None])[0]
    return Best(menu.parents[chosen], np.concatenate(curves))


@section
def _value(menu: Menu, walker: Walker, trials: _Trials, top: float) -> None:
    keys, scores, orders, chosen, no_luck, _, required = trials
    raise_keys(keys, required)
    for bird in range(len(keys)):
        sort_places(keys[bird], orders[bird])
    choose_into(menu, orders, no_luck, walker.standing.allowed, chosen)
    leader, most = 0, -np.inf
    for bird in range(len(keys)):
        score = 0.0
        for child in range(keys.shape[1]):
            score += menu.scores[chosen[bird, child]]
        scores[bird] = score
        if score > most and abs(score - top) > 1e-7:  # The best bird's copy is polished already.
            leader, most = bird, score
    scores[leader] = walker.walk.values[sweep(menu, walker, orders[leader]) - 1]


@kernel
def _fly(
    menu: Menu,
    walker: Walker,
    trials: _Trials,
    points: Floats,
    costs: Floats,
    flock: Flock,
    luck: Luck,
    curve: Floats,
) -> None:
    """Make the steps of `luck` or, if it has none, value the `trials` as they are."""
    top = -np.inf
    for bird in range(len(costs)):
        top = max(top, -costs[bird])
    for step in range(len(curve)):
        if len(luck.inertias):
            icso_points(points, costs, flock, luck, step, trials.keys)
        _value(menu, walker, trials, top)
        for bird in range(len(costs)):
            if -trials.scores[bird] < costs[bird]:
                costs[bird], top = -trials.scores[bird], max(top, trials.scores[bird])
                for place in range(points.shape[1]):
                    points[bird, trials.orders[bird, place]] = trials.even_keys[place]
        curve[step] = top
