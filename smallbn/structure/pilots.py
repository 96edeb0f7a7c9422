"""Short searches that show the shortlist where the plausible orders lie.

A set that the shortlist lacks can never be drawn, and all seeds share it. Were the pilots stuck
among poor orders, the seeds would agree on a poor answer.
"""

from dataclasses import replace

import numpy as np

from smallbn.arrays import Ints
from smallbn.graph.padded import unpad_parents
from smallbn.parallel import Map
from smallbn.structure.annealing import annealing
from smallbn.structure.menu import Menu, index_menu
from smallbn.structure.orders import Walk, choose_parents, walk
from smallbn.structure.task import Task

_PILOTS, _SWEEPS = 2, 12
_HEATS = (4.0, 2.0)  # What divides the scores, as a chain cools.


def annealed_orders(task: Task, map: Map) -> Ints:
    """Orders that owe nothing to the shortlist."""
    calls = [(replace(task, random=stream),) for stream in task.random.spawn(_PILOTS)]
    found = map(annealing, calls)
    return np.array([unpad_parents(best.parents).order() for best in found])


def pilot_orders(
    menu: Menu, starts: Ints, heated: bool, random: np.random.Generator, map: Map
) -> Ints:
    """The orders that short chains visit from the best of `starts`; the better chain's last."""
    values = menu.scores[choose_parents(menu, starts)].sum(axis=1)
    leaders = starts[np.argsort(-values, kind="stable")[:_PILOTS]]

    def cool(order: Ints, heats: tuple[float, ...], stream: np.random.Generator) -> Walk:
        for heat in heats:
            flatter = index_menu(menu.children, menu.parents, menu.scores / heat)
            order = walk(flatter, order, _SWEEPS, stream).orders[-1]
        orders, levels = walk(menu, order, _SWEEPS, stream)
        return Walk(orders[_SWEEPS // 3 :], levels[_SWEEPS // 3 :])

    def pilot(order: Ints, stream: np.random.Generator) -> Walk:
        # Heat frees a stuck order, but breaks a long chain into pieces that run opposite ways.
        cold = cool(order, (), stream)
        return max(cold, cool(order, _HEATS, stream), key=_level) if heated else cold

    chains = map(pilot, list(zip(leaders, random.spawn(_PILOTS), strict=True)))
    return np.concatenate([chain.orders for chain in sorted(chains, key=_level)])


def _level(chain: Walk) -> float:
    return float(chain.values.mean())
