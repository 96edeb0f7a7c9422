"""Variable elimination: the one compiled engine behind every exact answer.

For each row and each member of a mixture:

1. A table whose variables are all observed is one number.
2. An unobserved variable with no observed or wanted descendant sums to one, and is skipped.
3. The other tables fall into groups that share unobserved variables. Each group is eliminated on
   its own, in min-fill order, and members that have the same group share the result.

All values are logarithms, so no product underflows however many tables it spans.
"""

import math
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Codes, Flags, Floats, Ints
from smallbn.compiled import kernel, subroutine, wide

MOST_CELLS = 2**27
"""The intermediate tables of one group may hold this many numbers, which is 1 GiB."""
_TERMS = 128  # The start of `messages` holds one term for each state of the variable at hand.


class Room(NamedTuple):
    """What `eliminate` works in."""

    known_keys: Ints
    """Which group's result each row of `known` is."""
    known: Floats
    by_family: Ints
    by_variable: Ints
    shapes: Ints
    """One group's strides, links and plan."""
    messages: Floats


def make_room(count: int, families: int, members: int, cells: int, needs: int) -> Room:
    """For groups whose tables `needs` this many numbers, and whose result has these `cells`."""
    slots = 1 << (4 * (members - 1)).bit_length()
    return Room(
        np.zeros(slots, np.int64),
        np.zeros((slots, cells)),
        np.empty((2, families), np.int64),
        np.zeros((8, count), np.int64),
        np.empty(3 * (count + 1) * (count + 7), np.int64),
        np.empty(_TERMS + needs + cells),
    )


@kernel
def eliminate(
    sizes: Ints,
    scopes: Ints,
    scope_starts: Ints,
    logs: Floats,
    log_starts: Ints,
    keys: Ints,
    members: Ints,
    codes: Codes,
    targets: Ints,
    maximise: bool,
    room: Room,
    joint: Floats,
    relevant: Flags,
) -> float:
    """Fill `joint[row, member, cell]` with log P(targets = cell, the row's observed cells).

    The targets must be missing in `codes`. `relevant[member, variable]` is set for the tables in
    the targets' group. To `maximise` instead of summing, pass one member: the most probable states
    are written into `codes`. Returns 0 or, if `room` is too small for a group, what it needs.
    """
    known_keys, known, by_family, by_variable, shapes, messages = room
    count, (slots, cells), offsets, blanks = len(sizes), known.shape, by_family[0], by_family[1]
    needed, roots, sums, wanted = by_variable[0], by_variable[1], by_variable[2], by_variable[3]
    group, hidden, places, states = by_variable[4], by_variable[5], by_variable[6], by_variable[7]
    for target in targets:
        wanted[target] = 1

    for row in range(len(codes)):
        for v in range(count):
            states[v] = codes[row, v]
        for family in range(len(keys)):
            offset = unobserved = 0
            for at in range(scope_starts[family], scope_starts[family + 1]):
                state = states[scopes[at]]
                offset = offset * sizes[scopes[at]] + (state if state > 0 else 0)
                unobserved += state < 0
            offsets[family], blanks[family] = log_starts[family] + offset, unobserved

        for member in range(len(members)):
            total, found = 0.0, 0
            for v in range(count):
                family = members[member, v]
                if blanks[family] == 0:
                    total += logs[offsets[family]]
                elif states[v] >= 0 or wanted[v] or maximise:
                    needed[found], roots[v] = v, v
                    found += 1
                else:
                    roots[v] = -1

            # Join each needed table to its unobserved parents' tables, which are then needed too.
            for target in targets:
                roots[target] = targets[0]
            done = 0
            while done < found:
                root = needed[done]
                family, sums[root] = members[member, root], row + 1
                done += 1
                while roots[root] != root:
                    root = roots[root]
                for at in range(scope_starts[family], scope_starts[family + 1] - 1):
                    parent = scopes[at]
                    if states[parent] < 0:
                        if roots[parent] < 0:
                            needed[found], roots[parent] = parent, parent
                            found += 1
                        while roots[parent] != parent:
                            parent = roots[parent]
                        roots[root] = root = parent
            for i in range(found):
                v = root = needed[i]
                while roots[root] != root:
                    root = roots[root]
                roots[v] = root
                sums[root] += keys[members[member, v]]

            target_root = roots[targets[0]] if len(targets) else -1
            for i in range(found):
                root = needed[i]
                if roots[root] == target_root:
                    relevant[member, root] = True
                if roots[root] != root:
                    continue
                slot = sums[root] & (slots - 1)
                if known_keys[slot] != sums[root]:
                    known_keys[slot] = sums[root]
                    tables = free = 0
                    for j in range(found):
                        v = needed[j]
                        if roots[v] == root:
                            group[tables] = members[member, v]
                            tables += 1
                            if states[v] < 0 and not wanted[v]:
                                hidden[free], places[v] = v, free
                                free += 1
                    width = free
                    if root == target_root:
                        for target in targets:
                            hidden[width], places[target] = target, width
                            width += 1
                    refused = _solve(
                        sizes, scopes, scope_starts, logs, offsets, states, group[:tables],
                        hidden[:width], wide(free), places, maximise, codes[row], shapes, messages,
                        known[slot],
                    )  # fmt: skip
                    if refused:
                        return refused
                if root == target_root:
                    for cell in range(cells):
                        joint[row, member, cell] += known[slot, cell]
                else:
                    total += known[slot, 0]
            for cell in range(cells):
                joint[row, member, cell] += total
    return 0.0


@subroutine
def _solve(
    sizes: Ints,
    scopes: Ints,
    scope_starts: Ints,
    logs: Floats,
    offsets: Ints,
    states: Ints,
    group: Ints,
    hidden: Ints,
    free: int,
    places: Ints,
    maximise: bool,
    row: Codes,
    shapes: Ints,
    messages: Floats,
    result: Floats,
) -> float:
    """Eliminate the first `free` of the `hidden` variables; `result` is a table over the others.

    Variables are known by their `places` in `hidden`. The factors are the group's tables, then one
    message for each step. A last step multiplies what is left, over a variable with one state.
    """
    width, tables = len(hidden), len(group)
    line, lines = tables + width + 1, tables + free + width + 2
    for at in range(lines * (width + 1) + 9 * line):
        shapes[at] = 0
    square = shapes[: lines * (width + 1)].reshape(lines, width + 1)
    links, strides = square[: width + 1], square[width + 1 :]
    scratch = shapes[square.size : square.size + 9 * line].reshape(9, line)
    size, order, axes, digits = scratch[0], scratch[1], scratch[2], scratch[3]
    bases, used_by, bucket, cursors = scratch[4], scratch[5], scratch[6], scratch[7]
    for x in range(width):
        size[x] = sizes[hidden[x]]
    for factor in range(tables):
        family, stride, rank = group[factor], 1, 0
        bases[factor] = offsets[family]
        for at in range(scope_starts[family + 1] - 1, scope_starts[family] - 1, -1):
            v = scopes[at]
            if states[v] < 0:
                x = axes[rank] = places[v]
                strides[factor, x] = stride
                for i in range(rank):
                    links[x, axes[i]] = links[axes[i], x] = 1
                rank += 1
            stride *= sizes[v]
    needs = _plan(links, size, free, order, axes, scratch[8])
    if needs > len(messages) - _TERMS - len(result):
        return needs
    size[width], order[free] = 1, width
    for x in range(free, width):
        links[width, x] = 1

    end = _TERMS
    for step in range(free + 1):
        x, message = order[step], tables + step
        factors = rank = 0
        for factor in range(message):
            if used_by[factor] == 0 and (strides[factor, x] or step == free):
                used_by[factor] = step + 1
                bucket[factors], cursors[factors] = factor, bases[factor]
                factors += 1
        cells = 1
        for y in range(width - 1, -1, -1):
            if links[x, y]:
                axes[rank], strides[message, y] = y, cells
                cells *= size[y]
                rank += 1
        bases[message] = end
        for _ in range(cells):
            top = -math.inf
            for state in range(size[x]):
                term = 0.0
                for i in range(factors):
                    at = cursors[i] + state * strides[bucket[i], x]
                    term += logs[at] if bucket[i] < tables else messages[at]
                messages[state] = term
                top = term if term > top else top
            if not maximise and top > -math.inf:
                mass = 0.0
                for state in range(size[x]):
                    gap = messages[state] - top
                    mass += 1.0 if gap == 0 else math.exp(gap) if gap > -40 else 0.0
                top += math.log(mass)
            messages[end] = top
            end += 1
            for axis in range(rank):
                y = axes[axis]
                move = 1 if digits[y] + 1 < size[y] else -digits[y]
                digits[y] += move
                for i in range(factors):
                    cursors[i] += move * strides[bucket[i], y]
                if move == 1:
                    break
    for cell in range(end - bases[tables + free]):
        result[cell] = messages[bases[tables + free] + cell]

    # Backwards, each variable's factors involve only variables that already have a state.
    for step in range(free - 1 if maximise else -1, -1, -1):
        x, top, choice = order[step], -math.inf, 0
        for state in range(size[x]):
            digits[x], term = state, 0.0
            for factor in range(tables + step):
                if used_by[factor] == step + 1:
                    at = bases[factor]
                    for y in range(width):
                        at += digits[y] * strides[factor, y]
                    term += logs[at] if factor < tables else messages[at]
            if term > top:
                top, choice = term, state
        row[hidden[x]] = digits[x] = choice
    return 0.0


@subroutine
def _plan(links: Ints, size: Ints, free: int, order: Ints, near: Ints, costs: Ints) -> float:
    """Order the first `free` variables by min-fill, and return the cells of all their messages.

    Afterwards `links[x]` marks the variables of the message that eliminating `x` leaves.
    """
    width = len(links) - 1
    stale, gone = 0, -1
    needs = 0.0
    for step in range(free):
        best = -1
        for x in range(free):
            if costs[x] == stale:
                degree = fill = states = 0
                for y in range(width):
                    if links[x, y]:
                        for i in range(degree):
                            fill += 1 - links[y, near[i]]
                        near[degree] = y
                        degree += 1
                        states += size[y]
                costs[x] = 1 + (fill << 20) + states
            if costs[x] != gone and (best < 0 or costs[x] < costs[best]):
                best = x
        order[step], costs[best] = best, gone
        degree, cells = 0, 1.0
        for y in range(width):
            if links[best, y]:
                links[y, best], costs[y] = 0, stale
                cells *= size[y]
                for i in range(degree):
                    if not links[y, near[i]]:
                        for z in range(free):
                            if links[y, z] and links[near[i], z]:
                                costs[z] = stale
                        links[y, near[i]] = links[near[i], y] = 1
                near[degree] = y
                degree += 1
        needs += cells
        if needs > MOST_CELLS:
            break
    return needs
