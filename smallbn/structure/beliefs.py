"""Turning the expert's prior probabilities of arcs into weights.

A belief's odds alone fall short, because the arc also needs its source to come first in the order.
So each weight is adjusted until the sampled prior holds the arc as often as believed.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations, islice, product

import numpy as np

from smallbn.arrays import Flags
from smallbn.graph.padded import count_arcs, pad_parents, unpad_parents
from smallbn.knowledge.arcs import ArcRules
from smallbn.structure.candidates import MENU_LENGTH
from smallbn.structure.menu import Menu, index_menu
from smallbn.structure.orders import choose_parents, walk
from smallbn.structure.prior import Prior
from smallbn.structure.task import Clock

_MOST_BELIEVED_SETS = 256
_MOST_ADJUSTMENT = 3.0  # Nats. Beliefs that crowd each other must not outweigh the data.


def calibrate_beliefs(
    prior: Prior, rules: ArcRules, random: np.random.Generator, clock: Clock
) -> Prior:
    count, menu = len(prior.required), _prior_menu(prior)
    wanted = rules.believed.T[prior.believed]
    # Imaginary draws at the wanted share keep a rare event from being chased.
    imagined = 3 / np.minimum(wanted, 1 - wanted)
    bonus = np.column_stack((prior.bonus, np.zeros(count)))  # The last column is for the padding.
    adjustment = np.full(len(wanted), math.log(2))
    order, sweeps = np.array(unpad_parents(prior.required).order()), max(12_000 // count, 200)
    for step in (1, 1, 0.7, 0.5, 0.3, 0.25, 0.2, 0.2):
        clock.check()
        bonus[:, :count][prior.believed] = prior.bonus[prior.believed] + adjustment
        scores = menu.scores + bonus[menu.children[:, None], menu.parents].sum(axis=1)
        tried = index_menu(menu.children, menu.parents, scores)
        orders = walk(tried, order, sweeps, random).orders
        order = orders[-1]
        held = count_arcs(tried.parents[choose_parents(tried, orders, random)]).T[prior.believed]
        drawn = (held + imagined * wanted) / (sweeps + imagined)
        adjustment += step * np.log(wanted / (1 - wanted) * (1 - drawn) / drawn)
        adjustment = adjustment.clip(0, _MOST_ADJUSTMENT)
    bonus[:, :count][prior.believed] = prior.bonus[prior.believed] + adjustment
    return prior._replace(bonus=bonus[:, :count].copy())


def _prior_menu(prior: Prior) -> Menu:
    """The subsets of the believed parents, each with as many sets of free ones as a shortlist has.

    Free parents matter only in that they favour some orders, such as those that suit the tiers.
    """
    count, width = prior.required.shape
    children, sets, scores = [], [], []
    for child, required in enumerate(unpad_parents(prior.required).parents):
        for believed, free in product(
            _smallest_subsets(prior.believed[child], _MOST_BELIEVED_SETS),
            _smallest_subsets(prior.free[child], MENU_LENGTH),
        ):
            if len(parents := (*required, *believed, *free)) <= width:
                children.append(child)
                sets.append(parents)
                scores.append(-math.log(math.comb(count - 1, len(free))))
    return index_menu(np.array(children), pad_parents(sets, width), np.array(scores))


def _smallest_subsets(members: Flags, most: int) -> Iterator[tuple[int, ...]]:
    items = np.flatnonzero(members).tolist()
    by_size = (combinations(items, size) for size in range(len(items) + 1))
    return islice(chain.from_iterable(by_size), most)
