"""Move tables into their region by as little as possible.

Each relation in turn tilts the rows that it touches (Bregman's method for the relative entropy),
so no probability becomes zero by accident, and rows with much data behind them move least.
"""

import math

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import kernel
from smallbn.knowledge.feasibility import nearest_feasible
from smallbn.knowledge.region import Relations

TOLERANCE = 1e-10
_SWEEPS = 400


def project(relations: Relations, blocks: Floats, strength: Floats, depth: float = 1e-6) -> Floats:
    """Feasible blocks near the given ones; NaN for a block whose region is empty.

    Axes of `blocks`: block, row, state. `strength` is the count behind each row. A block that has
    to move aims `depth` standard deviations inside its bounds.
    """
    result = np.array(blocks, dtype=np.float64, order="C")
    broken = (relations.excess(blocks).max(axis=-1) > TOLERANCE).nonzero()[0]
    if len(broken):
        result[broken] = tilt(relations.of(broken), result[broken], strength[broken], depth)
    return result


def tilt(relations: Relations, blocks: Floats, strength: Floats, depth: float) -> Floats:
    """As `project`, but a block that lies on a bound moves inside too."""
    result = np.array(blocks, dtype=np.float64, order="C").clip(1e-12)
    result /= result.sum(axis=-1, keepdims=True)
    softness = np.ascontiguousarray(1 / (strength + 1), dtype=np.float64)
    room = max(len(relations.lower), result[0].size)
    scratch = np.zeros((2, room)), np.zeros((2, room), np.int64)
    _tilt(*relations, result.reshape(len(result), -1), softness, depth, *scratch)
    # Regions with no interior make the tilting crawl; a linear program finishes the move.
    for block in (~(relations.excess(result).max(axis=-1) <= TOLERANCE)).nonzero()[0]:
        nearest = nearest_feasible(relations.of(np.array([block])), blocks[block])
        result[block] = np.nan if nearest is None else nearest
    return result


@kernel
def _tilt(
    starts: Ints,
    cells: Ints,
    coefficients: Floats,
    lower: Floats,
    upper: Floats,
    blocks: Floats,
    softness: Floats,
    depth: float,
    scratch: Floats,
    marks: Ints,
) -> None:
    count, size = len(lower), blocks.shape[1]
    states = size // softness.shape[1]
    pulls, factors, touched, seen = scratch[0], scratch[1], marks[0], marks[1]
    for block in range(len(blocks)):
        x, weights = blocks[block], coefficients[block % len(coefficients)]
        for relation in range(count):
            pulls[relation] = 0.0
        inset = depth
        for sweep in range(_SWEEPS):
            settled = sweep > 0
            for relation in range(count):
                value = 0.0
                for entry in range(starts[relation], starts[relation + 1]):
                    value += weights[entry] * x[cells[entry]]
                if not lower[relation] - 1e-12 <= value <= upper[relation] + 1e-12:
                    settled = False
                elif sweep > 0 and pulls[relation] == 0:
                    continue
                rows = 0
                for entry in range(starts[relation], starts[relation + 1]):
                    factors[cells[entry]] += weights[entry]
                    row = cells[entry] // states
                    if not seen[row]:
                        seen[row], touched[rows] = 1, row
                        rows += 1
                variance, reach = 1e-100, 1e-100
                for i in range(rows):
                    row, mean = touched[i], 0.0
                    for cell in range(row * states, (row + 1) * states):
                        mean += factors[cell] * x[cell]
                    for cell in range(row * states, (row + 1) * states):
                        gap = factors[cell] - mean
                        variance += gap * gap * x[cell] * softness[block, row]
                        reach = max(reach, abs(gap) * softness[block, row])
                # One Newton step on the relation's multiplier, kept short enough not to overshoot.
                margin = min(inset * math.sqrt(variance), (upper[relation] - lower[relation]) / 2)
                step = max(-pulls[relation], (lower[relation] + margin - value) / variance)
                step = min(step, (upper[relation] - margin - value) / variance)
                step = min(max(step, -1 / reach), 1 / reach)
                pulls[relation] += step
                for i in range(rows):
                    row, total = touched[i], 0.0
                    first = factors[row * states]
                    for cell in range(row * states, (row + 1) * states):
                        if factors[cell] != first:
                            x[cell] *= math.exp(
                                step * softness[block, row] * (factors[cell] - first)
                            )
                        total += x[cell]
                        factors[cell] = 0.0
                    for cell in range(row * states, (row + 1) * states):
                        x[cell] /= total
                    seen[row] = 0
            if settled:
                break
            inset *= 0.9
