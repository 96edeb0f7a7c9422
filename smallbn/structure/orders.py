"""Searching and sampling over orders of the variables.

Given an order, each variable chooses among its candidate parent sets that lie wholly before it,
independently of the others, and no cycle can arise. An order's value is therefore a sum over the
variables: of the best candidate's score when searching, and of the log of the summed weights when
sampling (Friedman and Koller 2003).

Both use one move: take a variable out, value every place where it could go back, and choose the
best place or draw one. The value changes only at its *neighbours*, which stand in its candidates or
have it in theirs, so the places between two of them are one *gap*.
"""

import math
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import flag, inlined, kernel, section, subroutine, unsigned
from smallbn.graph.padded import unpad_parents
from smallbn.structure.menu import Menu, first_entry, worth

_NEGLIGIBLE = 14.0  # Nats below the best gap.
_DIGITS = 6


class Walk(NamedTuple):
    orders: Ints
    """The order after each sweep. Axes: sweep, place."""
    values: Floats


class _Standing(NamedTuple):
    """What an order allows. The first four have a word of bits for each block of the menu."""

    allowed: Ints
    nearly: Ints
    """The candidates with exactly one parent that comes too late."""
    tried: Ints
    late: Ints
    """How many of a candidate's parents come too late, in binary. Axes: block, digit."""
    values: Floats
    """Of each variable."""


class Walker(NamedTuple):
    """The room for some sweeps."""

    standing: _Standing
    near: Flags
    places: Ints
    work: Floats
    luck: Floats
    """Axes: sweep, variable."""
    walk: Walk


def make_walker(menu: Menu, sweeps: int, random: np.random.Generator | None = None) -> Walker:
    count = len(menu.holds) - 1
    return Walker(
        _standing(menu),
        np.empty((count, count), np.bool_),
        np.empty(count + 1, np.int64),
        np.empty((2, count + 1)),
        _luck((sweeps, count), random),
        Walk(np.empty((sweeps, count), np.int64), np.empty(sweeps)),
    )


def walk(menu: Menu, order: Ints, sweeps: int, random: np.random.Generator | None = None) -> Walk:
    """Move every variable to a drawn place, `sweeps` times.

    Without `random`, each goes to its best place, and the walk ends early when nothing moves.
    """
    walker = make_walker(menu, sweeps, random)
    made = sweep(menu, walker, order.copy())
    return Walk(walker.walk.orders[:made], walker.walk.values[:made])


def choose_parents(menu: Menu, orders: Ints, random: np.random.Generator | None = None) -> Ints:
    """Each variable's candidate under each order: a drawn one, or without `random` the best."""
    chosen, allowed = np.empty(orders.shape, np.int64), np.empty(len(menu.weights), np.int64)
    choose_into(menu, orders, _luck(orders.shape, random), allowed, chosen)
    return chosen


def spanning_orders(menu: Menu, luck: Floats) -> Ints:
    """Orders grown as Prim grows a tree: next is the variable that gains most from those placed.

    Each row of `luck`, a number for each variable, breaks ties and so picks the roots. Insertion
    moves cannot turn a long chain round, and these orders need no such turn.
    """
    orders = np.empty(luck.shape, np.int64)
    _span(menu, _standing(menu), luck, np.empty(luck.shape[1]), orders)
    return orders


def required_arcs(required: Ints) -> Ints:
    """A row of parent and child for each required arc, with those into a parent before it."""
    if required.max() < 0:
        return np.zeros((0, 2), np.int64)
    dag = unpad_parents(required)
    return np.array([(parent, child) for child in dag.order() for parent in dag.parents[child]])


@kernel
def raise_keys(keys: Floats, arcs: Ints) -> None:
    """Raise rows of random keys, so that each variable sorts after its required parents."""
    for row in range(len(keys)):
        for arc in range(len(arcs)):
            parent, child = keys[row, arcs[arc, 0]], keys[row, arcs[arc, 1]]
            keys[row, arcs[arc, 1]] = max(child, parent + 1e-12 * (1.0 + abs(parent)))


def _luck(shape: tuple[int, ...], random: np.random.Generator | None) -> Floats:
    return np.full(shape, -1.0) if random is None else random.random(shape)


def _standing(menu: Menu) -> _Standing:
    words = np.zeros((3, len(menu.weights)), np.int64)
    late = np.zeros((len(menu.weights), _DIGITS), np.int64)
    return _Standing(words[0], words[1], words[2], late, np.empty(len(menu.holds) - 1))


@subroutine
def list_neighbours(near: Flags, order: Ints, mover: int, places: Ints) -> tuple[int, int]:
    """Take `mover` out of `order`, and fill `places` with where its neighbours then stand.

    Returns their number, and the mover's old place.
    """
    count = here = 0
    while order[here] != mover:
        here += 1
    for place in range(here, len(order) - 1):
        order[unsigned(place)] = order[unsigned(place + 1)]
    for place in range(len(order) - 1):
        places[unsigned(count)] = place
        count += near[unsigned(order[unsigned(place)])]
    places[count] = len(order) - 1
    return count, here


@subroutine
def reinsert(
    order: Ints,
    mover: int,
    here: int,
    places: Ints,
    gains: Floats,
    first: int,
    last: int,
    luck: float,
) -> int:
    """Put `mover` back into one of the gaps `first` to `last`, and return its place.

    Gap g ends at `places[g]`. The place is drawn with the weight exp(`gains[g]`) or, if `luck` is
    negative, is the best one that is nearest to `here`. `gains` is overwritten.
    """
    top, gap = -np.inf, first
    for other in range(first, last + 1):
        if gains[other] > top + (1e-9 if other and places[other - 1] >= here else -1e-9):
            top, gap = gains[other], other
    if luck < 0:
        target = min(max(here, places[gap - 1] + 1 if gap else 0), places[gap])
    else:
        total = 0.0
        for other in range(first, last + 1):
            shortfall = gains[other] - top
            gains[other] = math.exp(shortfall) if shortfall > -_NEGLIGIBLE else 0.0
            total += gains[other] * (places[other] - (places[other - 1] if other else -1))
        total, target = total * luck, -1
        for other in range(first, last + 1):
            start = places[other - 1] + 1 if other else 0
            if gains[other] and total >= 0:
                target = min(start + int(total / gains[other]), places[other])
            total -= gains[other] * (places[other] + 1 - start)
    for place in range(len(order) - 1, target, -1):
        order[unsigned(place)] = order[unsigned(place - 1)]
    order[target] = mover
    return int(target)


@inlined
def _delay(menu: Menu, standing: _Standing, child: int, parent: int, later: bool) -> None:
    """Note that `parent` now comes after `child` or, if not `later`, no longer does."""
    late = standing.late
    for at in range(menu.blocks[child], menu.blocks[child + 1]):
        block = unsigned(at)
        carry, several = menu.holds[parent, block], 0
        for digit in range(_DIGITS):
            late[block, digit] ^= carry
            carry &= ~late[block, digit] if later else late[block, digit]
            several |= late[block, digit] if digit else 0
        standing.nearly[block] = late[block, 0] & ~several
        standing.allowed[block] = menu.holds[-1, block] & ~(late[block, 0] | several)


@section
def _move(
    menu: Menu,
    standing: _Standing,
    near: Flags,
    order: Ints,
    mover: int,
    luck: float,
    places: Ints,
    work: Floats,
) -> None:
    """Value the gaps from the last to the first: the mover loses parents, and becomes one."""
    blocks, holds, (allowed, nearly, tried, _, values) = menu.blocks, menu.holds, standing
    gains, changed, adding = work[0], work[1], luck >= 0
    count, here = list_neighbours(near, order, mover, places)
    for block in range(blocks[mover], blocks[mover + 1]):
        tried[block] = holds[-1, block]
    own = gains[count] = worth(menu, mover, tried, adding)
    first, last, others = count, count, 0.0
    while first and own > -np.inf:
        first -= 1
        other, before, difference = order[places[first]], places[first] < here, 0
        for at in range(blocks[other], blocks[other + 1]):
            block = unsigned(at)
            bits = holds[mover, block] & (nearly[block] if before else allowed[block])
            tried[block], difference = allowed[block] ^ bits, difference | bits
        value = changed[first] = worth(menu, other, tried, adding) if difference else values[other]
        if value == -np.inf:  # It requires the mover.
            last = first
        else:
            others += value - values[other] if before else values[other] - value

        difference = 0
        for at in range(blocks[mover], blocks[mover + 1]):
            block = unsigned(at)
            difference |= tried[block] & holds[other, block]
            tried[block] &= ~holds[other, block]
        own = worth(menu, mover, tried, adding) if difference else own
        gains[first] = others + own

    target = reinsert(order, mover, here, places, gains, first, last, luck)
    for gap in range(first, count):
        later = places[gap] < target
        if later != (places[gap] < here):
            other = order[places[gap] + (not later)]
            _delay(menu, standing, other, mover, later)
            _delay(menu, standing, mover, other, not later)
            values[other] = changed[gap]
    values[mover] = worth(menu, mover, allowed, adding)


@kernel
def sweep(menu: Menu, walker: Walker, order: Ints) -> int:
    """Fill `walker.walk`, leave `order` where it ends, and return how many sweeps were made."""
    standing, near, places, work, luck, out = walker
    count, values, total = len(order), standing.values, 0.0
    for block in range(len(standing.late)):
        for digit in range(_DIGITS):
            standing.late[block, digit] = 0
    for child in range(count):
        for parent in range(count):
            held = 0
            for block in range(menu.blocks[child], menu.blocks[child + 1]):
                held |= menu.holds[parent, block]
            near[child, parent] = near[parent, child] = held != 0 or (
                parent < child and near[child, parent]
            )
    for place in range(count):
        child = order[place]
        # No candidate holds its own child, which only sets the words up.
        for after in range(place, count):
            if after == place or near[child, order[after]]:
                _delay(menu, standing, child, order[after], flag(True))
        values[child] = worth(menu, child, standing.allowed, luck[0, 0] >= 0)
        total += values[child]

    for turn in range(len(luck)):
        before, total = total, 0.0
        for mover in range(count):
            _move(menu, standing, near[mover], order, mover, luck[turn, mover], places, work)
        for place in range(count):
            out.orders[turn, place] = order[place]
            total += values[place]
        out.values[turn] = total
        if luck[turn, 0] < 0 and total < before + 1e-9:
            return turn + 1
    return len(luck)


@kernel
def _span(menu: Menu, standing: _Standing, luck: Floats, plain: Floats, orders: Ints) -> None:
    count, best = orders.shape[1], standing.values
    for draw in range(len(orders)):
        # The first `count` turns make every variable late, and the rest place them.
        for turn in range(2 * count):
            chosen, most = turn, -1.0
            for variable in range(count if turn >= count else 0):
                plain[variable] = best[variable] if turn == count else plain[variable]
                gain = best[variable] - plain[variable] + luck[draw, variable]
                if gain > most:  # NaN while a required parent is still to come.
                    chosen, most = variable, gain
            if turn >= count:
                orders[draw, turn - count], plain[chosen] = chosen, np.nan
            for child in range(count):
                first, stop = menu.blocks[child], menu.blocks[child + 1]
                if not turn or stop > first + 1 or menu.holds[chosen, first]:
                    _delay(menu, standing, child, chosen, turn < count)
                    best[child] = worth(menu, child, standing.allowed, flag(False))


@kernel
def choose_into(menu: Menu, orders: Ints, luck: Floats, allowed: Ints, chosen: Ints) -> None:
    """The kernel of `choose_parents`."""
    holds = menu.holds
    for draw in range(len(orders)):
        for block in range(len(allowed)):
            allowed[block] = holds[-1, block]
        for place in range(orders.shape[1] - 1, -1, -1):
            child = orders[draw, place]
            left, entry = luck[draw, child], -1
            value = worth(menu, child, allowed, left >= 0)
            for block in range(menu.blocks[child], menu.blocks[child + 1]):
                word = allowed[block]
                while word and (left >= 0 or entry < 0):
                    entry, word = first_entry(menu, child, block, word), word & word - 1
                    # The small excess keeps rounding from running on to the worst candidate.
                    left -= math.exp(menu.scores[entry] - value) + 1e-7 if left >= 0 else 0.0
            chosen[draw, child] = entry
            for block in range(len(allowed)):
                allowed[block] &= ~holds[child, block]
