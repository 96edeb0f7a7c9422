"""Forward sampling, one variable at a time for all rows."""

from collections.abc import Sequence

import numpy as np

from smallbn.arrays import Codes, Floats, Ints
from smallbn.compiled import kernel
from smallbn.graph.dag import Dag


def draw_columns(dag: Dag, cpts: Sequence[Floats], rows: int, random: np.random.Generator) -> Codes:
    """Axes: variable, row."""
    columns = np.empty((len(dag), rows), np.int8)
    uniforms, cells = np.empty(rows), np.empty(rows, np.uint32)
    for v in dag.order():
        bounds = cpts[v].reshape(-1, cpts[v].shape[-1]).cumsum(axis=1)
        bounds /= bounds[:, -1:]  # Rounding must leave no room for an impossible last state.
        parents, shape = np.array(dag.parents[v], np.int64), np.array(cpts[v].shape, np.int64)
        _draw(columns, parents, shape, bounds, random.random(out=uniforms), cells, columns[v])
    return columns


@kernel
def _draw(
    columns: Codes,
    parents: Ints,
    shape: Ints,
    bounds: Floats,
    uniforms: Floats,
    cells: Ints,
    drawn: Codes,
) -> None:
    rows = len(cells)
    for row in range(rows):
        cells[row] = drawn[row] = 0
    for axis in range(len(parents)):
        parent, size = parents[axis], shape[axis]
        for row in range(rows):
            cells[row] = cells[row] * size + columns[parent, row]
    for bound in range(bounds.shape[1] - 1):
        for row in range(rows):
            drawn[row] += uniforms[row] >= bounds[cells[row], bound]
