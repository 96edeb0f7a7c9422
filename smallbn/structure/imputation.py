"""Drawing the missing cells, given a graph.

This is collapsed Gibbs sampling: a cell is drawn from what all the other rows predict, with the
tables integrated out. A drawn value therefore carries the tables' uncertainty and never confirms
itself. It assumes that cells are missing at random.
"""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import MISSING, Codes, Floats, Ints
from smallbn.augment.smoothing import Smoother, smooth
from smallbn.compiled import kernel
from smallbn.data.counting import count_families
from smallbn.data.families import index_families
from smallbn.data.table import Table

_CELL_DRAWS = 20_000  # For one refill; small tables get more sweeps.


class Gaps(NamedTuple):
    """Where the missing cells are."""

    variables: Ints
    rows: Ints


_NO_GAPS = Gaps(np.zeros(0, np.int64), np.zeros(0, np.int64))


def find_gaps(table: Table) -> Gaps:
    if table.complete:
        return _NO_GAPS
    variables, rows = np.nonzero(table.codes.T == MISSING)
    return Gaps(variables.copy(), rows.copy())


def fill(table: Table, gaps: Gaps, values: Codes) -> Codes:
    """The completed table. Axes: variable, row."""
    if not len(values):
        return np.ascontiguousarray(table.codes.T)
    codes = table.codes.T.copy()
    codes[gaps] = values
    return codes


def first_values(table: Table, gaps: Gaps, random: np.random.Generator) -> Codes:
    """Values drawn from each column alone, which suggest no arc."""
    values = np.empty(len(gaps.rows), np.int8)
    counts = np.bincount(gaps.variables)
    for variable in np.flatnonzero(counts).tolist():
        first, count = counts[:variable].sum(), counts[variable]
        column, size = table.codes[:, variable], len(table.variables[variable].states)
        chances = random.dirichlet(np.bincount(column[column != MISSING], minlength=size) + 0.5)
        values[first : first + count] = random.choice(size, count, p=chances)
    return values


def redraw(
    codes: Codes, gaps: Gaps, parents: Ints, smoother: Smoother, random: np.random.Generator
) -> Codes:
    """New values for the gaps of the completed `codes`, which are changed too."""
    sizes, everyone = smoother.sizes, np.arange(len(parents))
    index = index_families(sizes, everyone, parents)
    starts, counts = index.starts, count_families(codes, index)
    mass = counts + smooth(smoother, index, counts)

    # For each variable, the families that it belongs to and how far its state moves their cell.
    members = np.column_stack((parents, everyone))
    reach = np.cumprod(np.append(sizes, 1)[members][:, ::-1], axis=1)[:, ::-1]
    strides = np.column_stack((reach[:, 1:], np.ones(len(members), np.int64)))
    families, slots = np.nonzero(members >= 0)
    by_variable = np.argsort(members[families, slots], kind="stable")
    families, slots = families[by_variable], slots[by_variable]
    tie_starts = np.searchsorted(members[families, slots], np.arange(len(parents) + 1))
    ties = np.column_stack((families, strides[families, slots], np.zeros_like(families)))

    chances = np.empty(sizes.max())
    for _ in range(np.clip(_CELL_DRAWS // len(gaps.rows), 2, 10)):
        luck = random.random(len(gaps.rows))
        _sweep(codes, gaps, sizes, members, strides, starts, tie_starts, ties, mass, luck, chances)
    return np.asarray(codes[gaps])


@kernel
def _sweep(
    codes: Codes,
    gaps: Gaps,
    sizes: Ints,
    members: Ints,
    strides: Ints,
    starts: Ints,
    tie_starts: Ints,
    ties: Ints,
    mass: Floats,
    luck: Floats,
    chances: Floats,
) -> None:
    for gap in range(len(luck)):
        variable, row = gaps.variables[gap], gaps.rows[gap]
        size, old = sizes[variable], codes[variable, row]
        for state in range(size):
            chances[state] = 1.0
        for tie in range(tie_starts[variable], tie_starts[variable + 1]):
            family, stride = ties[tie, 0], ties[tie, 1]
            cell = starts[family]
            for slot in range(members.shape[1]):
                if members[family, slot] >= 0:
                    cell += strides[family, slot] * codes[members[family, slot], row]
            mass[cell] = max(mass[cell] - 1.0, 1e-12)
            ties[tie, 2] = cell = cell - stride * old
            highest = 0.0
            for state in range(size):
                total = 1.0
                if family != variable:
                    first = cell + stride * state - codes[family, row]
                    total = 0.0
                    for other in range(first, first + sizes[family]):
                        total += mass[other]
                chances[state] *= mass[cell + stride * state] / total
                highest = max(highest, chances[state])
            for state in range(size):  # A variable with hundreds of children would underflow.
                chances[state] /= highest
        for state in range(1, size):
            chances[state] += chances[state - 1]
        new = 0
        while new < size - 1 and chances[new] <= luck[gap] * chances[size - 1]:
            new += 1
        codes[variable, row] = new
        for tie in range(tie_starts[variable], tie_starts[variable + 1]):
            mass[ties[tie, 2] + ties[tie, 1] * new] += 1.0
