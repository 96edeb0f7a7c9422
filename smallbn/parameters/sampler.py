"""Draw tables from Dirichlet rows that are restricted to a region.

A sweep shifts probability between pairs of states in each row. Such a shift has a truncated Beta
distribution, so it mixes as well with pseudo-counts of 0.01 as with counts of 10,000.

Shifts stall where a relation leaves no room: at an equality, in a narrow band, or where the data
press against a bound. The burn-in finds those tight relations, and each sweep then also moves
along the faces that they form.
"""

import math

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import kernel, subroutine
from smallbn.knowledge.region import Relations
from smallbn.parameters.batch import normalised
from smallbn.parameters.lines import faint_slack, slice_along
from smallbn.parameters.pivots import choose_pivots, direction
from smallbn.parameters.projection import tilt

_MOST_TIGHT = 256
_ROUNDING = 1e-12
"""Bounds are widened by this much, so that rounding cannot block a move."""


def sample_region(
    relations: Relations, alphas: Floats, sweeps: int, kept: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each block's mean over `sweeps` draws, and `kept` of those draws, evenly spaced.

    Axes of `alphas` and of the means: block, row, state. The draws have one more, in front.
    """
    strength = alphas.sum(axis=-1)
    points = tilt(relations, alphas / strength[..., None], strength, depth=0.5)
    flat = (len(alphas), alphas[0].size)
    means, draws = np.zeros(flat), np.zeros((kept, *flat))
    entries = np.argsort(relations.cells, kind="stable")
    columns = np.searchsorted(relations.cells[entries], np.arange(flat[1] + 1))
    owners = relations.owners()
    most = min(len(relations.lower), _MOST_TIGHT)
    room = max(len(relations.lower), flat[1]) + 2 * most + 2
    scratch = np.zeros((9, room)), np.zeros((5, room), np.int64), np.zeros((most, flat[1] + most))
    _walk(
        *relations, columns, entries, owners, np.ascontiguousarray(alphas).reshape(flat),
        alphas.shape[-1], points.reshape(flat), sweeps, means, draws, *scratch, random,
    )  # fmt: skip

    # States of a row that every relation treats alike share their total as the Dirichlet says.
    treatment = relations.coefficients[0] * (1 + random.random(len(relations.lower)))[owners]
    marks = np.bincount(relations.cells, treatment, flat[1]).reshape(alphas.shape[1:])
    alike = (marks[:, :, None] == marks[:, None, :]).astype(np.float64)
    shared = np.einsum("rxy,bry->brx", alike, means.reshape(alphas.shape))
    means = alphas * shared / np.einsum("rxy,bry->brx", alike, alphas)
    return normalised(means), draws.reshape(kept, *alphas.shape)


@kernel
def _walk(
    starts: Ints,
    cells: Ints,
    coefficients: Floats,
    lower: Floats,
    upper: Floats,
    columns: Ints,
    entries: Ints,
    owners: Ints,
    alphas: Floats,
    states: int,
    points: Floats,
    sweeps: int,
    means: Floats,
    draws: Floats,
    floats: Floats,
    integers: Ints,
    tableau: Floats,
    random: np.random.Generator,
) -> None:
    """A cell's entries are `entries[columns[cell]:columns[cell + 1]]`."""
    count, size = len(lower), points.shape[1]
    burn, rows = 4 + sweeps // 8, size // states
    values, changes, slack, centre = floats[0], floats[1], floats[2], floats[3]
    steps, before, lows, highs, spare = floats[4], floats[5], floats[6], floats[7], floats[8]
    moved, touched, stamps = integers[0], integers[1], integers[2]
    pivots, anchors = integers[3], integers[4]
    stamp = 0
    for block in range(len(points)):
        x, alpha, weights = points[block], alphas[block], coefficients[block % len(coefficients)]
        tight = 0
        for sweep in range(burn + sweeps):
            for relation in range(count):
                value = 0.0
                for entry in range(starts[relation], starts[relation + 1]):
                    value += weights[entry] * x[cells[entry]]
                values[relation] = value
                if 0 < sweep <= burn:
                    room = min(value - lower[relation], upper[relation] - value)
                    slack[relation] += (room - slack[relation]) / sweep
            for cell in range(size if sweep <= burn else 0):
                centre[cell] += (x[cell] - centre[cell]) / (sweep + 1)
            if sweep % 4 == 2 and (tight or sweep < burn + 4):
                tight = choose_pivots(
                    starts, cells, weights, slack[:count], centre, alpha, states, tableau, pivots,
                    anchors, lows, highs, random,
                )  # fmt: skip

            shifts = rows * (states - 1)
            offset = 1 + int(random.random() * (states - 1)) * (sweep % 2)
            for move in range(shifts + (size + tight if tight else 0)):
                if move < shifts:
                    row, state = move // (states - 1), move % (states - 1)
                    moved[0], steps[0] = row * states + state, 1.0
                    moved[1], steps[1] = row * states + (state + offset) % states, -1.0
                    length = 2
                else:
                    length = direction(
                        tableau, tight, pivots, anchors, states, size, move - shifts, moved, steps,
                        spare,
                    )  # fmt: skip
                    if length == 0:
                        continue

                # How far the move can go each way.
                back, ahead, hit = math.inf, math.inf, 0
                stamp += 1
                for i in range(length):
                    cell = moved[i]
                    before[i] = x[cell]
                    if steps[i] > 0:
                        back = min(back, x[cell] / steps[i])
                    else:
                        ahead = min(ahead, -x[cell] / steps[i])
                    for at in range(columns[cell], columns[cell + 1]):
                        relation = owners[entries[at]]
                        if stamps[relation] != stamp:
                            stamps[relation], changes[relation], touched[hit] = stamp, 0.0, relation
                            hit += 1
                        changes[relation] += steps[i] * weights[entries[at]]
                free_back, free_ahead = back, ahead
                for i in range(hit):
                    relation = touched[i]
                    change = changes[relation]
                    if abs(change) > 1e-13:
                        below = max(values[relation] - lower[relation] + _ROUNDING, 1e-20)
                        above = max(upper[relation] - values[relation] + _ROUNDING, 1e-20)
                        back = min(back, (below if change > 0 else above) / abs(change))
                        ahead = min(ahead, (above if change > 0 else below) / abs(change))
                if back + ahead < 1e-9 and back < free_back and ahead < free_ahead:
                    continue

                # An exact Beta draw, if it lands in the region; whether it does is independent
                # of where the chain stands, so falling back on a slice move keeps the balance.
                done = False
                if move < shifts:
                    odds = _log_gamma(alpha[moved[0]], random) - _log_gamma(alpha[moved[1]], random)
                    ratio = math.exp(min(max(odds, -600.0), 600.0))
                    second = (before[0] + before[1]) / (1 + ratio)
                    shift = second * ratio - before[0] if ratio < 1 else before[1] - second
                    if -back <= shift <= ahead:
                        x[moved[0]], x[moved[1]] = max(second * ratio, 1e-290), max(second, 1e-290)
                        done = True
                if not done:
                    shift = slice_along(
                        x, alpha, moved, steps, length, back, ahead, lows, highs, random
                    )

                # Within rounding of a bound, look closely, and undo a move that crossed it.
                for i in range(hit):
                    relation = touched[i]
                    value = values[relation] + shift * changes[relation]
                    side = 1.0 if value - lower[relation] < upper[relation] - value else -1.0
                    bound = lower[relation] if side > 0 else upper[relation]
                    if abs(value - bound) < 2 * _ROUNDING and abs(changes[relation]) > 1e-13:
                        first, last = starts[relation], starts[relation + 1]
                        gap = faint_slack(cells[first:last], weights[first:last], bound, x, states)
                        if side * gap < 0:
                            for j in range(length):
                                x[moved[j]] = before[j]
                            shift = 0.0
                            break
                for i in range(hit):
                    values[touched[i]] += shift * changes[touched[i]]

            if sweep >= burn:
                slot = (sweep - burn) * len(draws) // sweeps
                for cell in range(size):
                    means[block, cell] += x[cell] / sweeps
                    draws[slot, block, cell] = x[cell]


@subroutine
def _log_gamma(shape: float, random: np.random.Generator) -> float:
    """The logarithm of a Gamma draw, which for a tiny shape would itself underflow."""
    boost = 1.0 if shape < 1 else 0.0
    draw = math.log(random.standard_gamma(shape + boost))
    return draw + math.log(1 - random.random()) / shape if boost else draw
