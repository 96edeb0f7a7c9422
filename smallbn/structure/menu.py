"""The shortlisted parent sets, and what a variable is worth when only some of them are allowed.

A variable's candidates lie in *blocks* of up to 64, so that any choice among them is a word of bits
for each block. Most variables have one block.
"""

import math
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import first_bit, inlined, kernel, unsigned
from smallbn.graph.padded import distinct_families
from smallbn.vectors import load, masked, summed

BLOCK = 64
_WIDEST_GAP = 21.0
"""Nats. With wider gaps between candidates closed up, a block's weights fit a float's range."""


class Menu(NamedTuple):
    """Scored candidate parent sets, grouped by child and best first."""

    children: Ints
    parents: Ints
    """A padded row for each candidate."""
    scores: Floats
    starts: Ints
    """The candidates of variable v are `starts[v]:starts[v + 1]`."""
    blocks: Ints
    """Likewise, its blocks."""
    holds: Ints
    """The candidates that hold a parent. Axes: parent, block. A last row marks all that exist."""
    weights: Floats
    """Axes: block, candidate. Near one another, they are in proportion to exp(score)."""
    shifts: Floats
    """Each candidate's score less the log of its weight."""


def make_menu(children: Ints, parents: Ints, scores: Floats) -> Menu:
    """Index candidates, of which every variable has at least one. Repeats are dropped."""
    distinct, _ = distinct_families(children, parents)
    return index_menu(children[distinct], parents[distinct], scores[distinct])


def index_menu(children: Ints, parents: Ints, scores: Floats) -> Menu:
    """`make_menu` for candidates that are known to be distinct."""
    ranked = np.lexsort((-scores, children))
    lengths = np.bincount(children + 1)
    blocks = (-(-lengths // BLOCK)).cumsum()
    menu = Menu(
        children[ranked],
        parents.take(ranked, axis=0),
        scores[ranked],
        lengths.cumsum(),
        blocks,
        np.zeros((len(lengths), blocks[-1]), np.int64),
        np.zeros((blocks[-1], BLOCK)),
        np.empty(len(scores)),
    )
    _index(menu)
    return menu


@kernel
def _index(menu: Menu) -> None:
    _, parents, scores, starts, blocks, holds, weights, shifts = menu
    for child in range(len(starts) - 1):
        level = 0.0
        for entry in range(starts[child], starts[child + 1]):
            block, bit = (
                blocks[child] + (entry - starts[child]) // BLOCK,
                (entry - starts[child]) % BLOCK,
            )
            level = level - min(scores[entry - 1] - scores[entry], _WIDEST_GAP) if bit else 690.0
            weights[block, bit], shifts[entry] = math.exp(level), scores[entry] - level
            holds[-1, block] |= 1 << bit
            for slot in range(parents.shape[1]):
                if parents[entry, slot] >= 0:
                    holds[parents[entry, slot], block] |= 1 << bit


@inlined
def first_entry(menu: Menu, child: int, block: int, allowed: int) -> int:
    """The best of a block's `allowed` candidates."""
    return int(menu.starts[child] + (block - menu.blocks[child]) * BLOCK + first_bit(allowed))


@inlined
def worth(menu: Menu, child: int, allowed: Ints, adding: bool) -> float:
    """The best score among a child's `allowed` candidates or, `adding`, the log of their weight."""
    value = -np.inf
    for block in range(menu.blocks[child], menu.blocks[child + 1]):
        word = allowed[unsigned(block)]
        if word:
            lead = unsigned(first_entry(menu, child, block, word))
            if not adding:
                return float(menu.scores[lead])
            if menu.scores[lead] < value - _WIDEST_GAP:
                break
            weight = summed(masked(load(menu.weights, block, BLOCK), word))
            part = menu.shifts[lead] + math.log(weight)
            value = part if value == -np.inf else value + math.log(1.0 + math.exp(part - value))
    return value
