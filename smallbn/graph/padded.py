"""Graphs as kernels hold them: a row of parents for each variable, filled up with -1."""

from collections.abc import Sequence

import numpy as np

from smallbn.arrays import Flags, Ints
from smallbn.compiled import kernel, subroutine, wide
from smallbn.graph.dag import Dag


def pad_parents(sets: Sequence[Sequence[int]], width: int) -> Ints:
    rows = [(*own, *(-1,) * (width - len(own))) for own in sets]
    return np.array(rows, np.int16).reshape(len(sets), width)


def unpad_parents(parents: Ints) -> Dag:
    return Dag(tuple(tuple(parent for parent in own if parent >= 0) for own in parents.tolist()))


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, in rising order, and each row's place among those."""
    firsts, places = np.empty((2, len(rows)), np.int64)
    slots = np.zeros(4 << len(rows).bit_length(), np.int32)
    return firsts[: _number_rows(np.ascontiguousarray(rows), slots, firsts, places)], places


def distinct_families(children: Ints, parents: Ints) -> tuple[Ints, Ints]:
    """`distinct_rows`, for the families that these make."""
    return distinct_rows(np.concatenate((children[:, None], parents), axis=1, dtype=np.int16))


def count_arcs(graphs: Ints, counted: Flags | None = None) -> Ints:
    """How many graphs hold each arc, among the `counted` slots. Axes: source, target."""
    counts = np.zeros((graphs.shape[1],) * 2, np.int64)
    _count_arcs(graphs, graphs >= 0 if counted is None else counted, counts)
    return counts


@kernel
def _number_rows(rows: Ints, slots: Ints, firsts: Ints, places: Ints) -> int:
    """`slots` is an empty hash table, whose length is a power of two."""
    found = 0
    for row in range(len(rows)):
        slot = 0
        for column in range(rows.shape[1]):
            slot = (slot + rows[row, column]) * 0x2545F4914F6CDD1D
        slot, differs = slot >> 32, True
        while differs:
            slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                firsts[found], found = row, found + 1
                slots[slot] = found
            places[row], differs = slots[slot] - 1, False
            for column in range(rows.shape[1]):
                differs |= rows[row, column] != rows[firsts[places[row]], column]
    return found


@kernel
def _count_arcs(graphs: Ints, counted: Flags, counts: Ints) -> None:
    for graph in range(len(graphs)):
        for child in range(graphs.shape[1]):
            for slot in range(graphs.shape[2]):  # Padding adds 0 to the last row.
                counts[graphs[graph, child, slot], child] += wide(counted[graph, child, slot])


@subroutine
def copy_graph(parents: Ints, copy: Ints) -> None:
    for child in range(len(parents)):
        for slot in range(parents.shape[1]):
            copy[child, slot] = parents[child, slot]


@subroutine
def find_parent(own: Ints, parent: int) -> int:
    """The slot of `parent` in one variable's row, or -1. A parent of -1 finds the first gap."""
    for slot in range(len(own)):
        if own[slot] == parent:
            return slot
    return -1


@subroutine
def toggle_parent(own: Ints, parent: int) -> None:
    """Remove `parent` from one variable's row, or add it, keeping the row in rising order."""
    slot = find_parent(own, parent)
    if slot >= 0:
        for later in range(slot + 1, len(own)):
            own[later - 1] = own[later]
        own[len(own) - 1] = -1
        return
    slot = len(own) - 1
    while slot > 0 and (own[slot - 1] < 0 or own[slot - 1] > parent):
        own[slot] = own[slot - 1]
        slot -= 1
    own[slot] = parent


@subroutine
def has_detour(parents: Ints, source: int, target: int, work: Ints) -> bool:
    """Whether a path of two arcs or more runs from `source` to `target`. `work` is (2, n)."""
    for variable in range(len(parents)):
        work[0, variable] = 0
    work[1, 0], pending = target, 1
    while pending:
        pending -= 1
        child = work[1, pending]
        for slot in range(parents.shape[1]):
            parent = parents[child, slot]
            if parent < 0:
                break
            if parent == source:
                if child != target:
                    return True
            elif not work[0, parent]:
                work[0, parent], work[1, pending] = 1, parent
                pending += 1
    return False


@subroutine
def sort_topologically(parents: Ints, order: Ints, work: Ints) -> bool:
    """Fill `order` with parents before children; false if there is a cycle. `work` is (2, n)."""
    count, width = parents.shape
    for variable in range(count):
        work[0, variable] = -1  # The next slot to follow: -1 before the visit, width + 1 after.
    placed = 0
    for root in range(count):
        if work[0, root] >= 0:
            continue
        work[0, root], work[1, 0], depth = 0, root, 1
        while depth:
            child = work[1, depth - 1]
            slot = work[0, child]
            if slot == width or parents[child, slot] < 0:
                work[0, child], order[placed] = width + 1, child
                placed += 1
                depth -= 1
                continue
            work[0, child] += 1
            parent = parents[child, slot]
            if work[0, parent] < 0:
                work[0, parent], work[1, depth] = 0, parent
                depth += 1
            elif work[0, parent] <= width:
                return False
    return True
