"""Exact answers from a mixture of networks, for rows of codes."""

from collections.abc import Sequence
from math import prod

import numpy as np

from smallbn.arrays import MISSING, Codes, Flags, Floats, Ints
from smallbn.compiled import kernel
from smallbn.errors import InputError
from smallbn.network.elimination import MOST_CELLS, eliminate, make_room
from smallbn.network.mixture import Mixture

_BATCH_CELLS = 2**18
_FIRST_ROOM = 2**13


class TooLargeError(InputError):
    """An exact answer would not fit in memory."""


def member_joints(
    mixture: Mixture, codes: Codes, targets: Sequence[int] = (), *, maximise: bool = False
) -> tuple[Floats, Flags]:
    """log P(targets, observed cells) by row, member and the targets' cell.

    Also, by member and variable, the tables on which P(targets | observed cells) depends. `codes`
    is C-contiguous with the targets missing; to `maximise` fills in its missing cells.
    """
    cells = prod([int(mixture.sizes[target]) for target in targets])
    _check_room(cells)
    relevant, wanted = np.zeros(mixture.members.shape, np.bool_), np.array(targets, np.int64)
    members, count, room = len(mixture.members), len(mixture.sizes), _FIRST_ROOM
    while True:
        joint = np.zeros((len(codes), members, cells))
        needs = eliminate(
            mixture.sizes, mixture.scopes, mixture.scope_starts, mixture.logs, mixture.log_starts,
            mixture.keys, mixture.members, codes, wanted, maximise,
            make_room(count, len(mixture.keys), members, cells, room), joint, relevant,
        )  # fmt: skip
        if not needs:
            return joint, relevant
        _check_room(needs)
        room = min(16 * int(needs), MOST_CELLS)  # Room that is not used takes no memory.


def log_joint(mixture: Mixture, codes: Codes, targets: Sequence[int] = ()) -> Floats:
    """log P(targets, the other observed cells) of the whole mixture, by row and targets' cell."""
    codes = np.array(codes, np.int8, order="C")
    codes[:, targets] = MISSING
    _, first, copies = np.unique(
        codes.view(f"S{codes.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    cells = len(mixture.members) * prod(mixture.sizes[list(targets)].tolist())
    batches = np.array_split(codes[first], 1 + min(len(first), len(first) * cells // _BATCH_CELLS))
    parts = [_mix(member_joints(mixture, rows, targets)[0], mixture.weights) for rows in batches]
    return np.concatenate(parts)[copies]


def log_likelihood(mixture: Mixture, codes: Codes) -> Floats:
    """Nats for each row, with its missing cells summed out."""
    result = np.empty(len(codes))
    complete = (codes != MISSING).all(axis=1)
    if not complete.all():
        result[~complete] = log_joint(mixture, codes[~complete])[:, 0]
    rows = np.flatnonzero(complete)
    for start in range(0, len(rows), 128):
        batch = rows[start : start + 128]
        columns = np.array(codes[batch].T, np.int64, order="C")
        cells, values = np.zeros(len(batch), np.int64), np.empty((mixture.unit + 1, len(batch)))
        totals = np.zeros((len(mixture.members), len(batch)))
        _add_logs(
            mixture.sizes, mixture.scopes, mixture.scope_starts, mixture.logs, mixture.log_starts,
            mixture.members, columns, cells, values, totals,
        )  # fmt: skip
        result[batch] = _mix(totals[None], mixture.weights)[0]
    return result


def normalise(logs: Floats) -> Floats:
    """Probabilities along the last axis; NaN where every cell is impossible."""
    with np.errstate(invalid="ignore"):
        scaled: Floats = np.exp(logs - logs.max(axis=-1, keepdims=True))
    scaled /= scaled.sum(axis=-1, keepdims=True)
    return scaled


def _check_room(cells: float) -> None:
    if cells > MOST_CELLS:
        raise TooLargeError(
            f"An exact answer needs at least {cells * 8 / 2**30:,.1f} GiB, and the limit is "
            f"{MOST_CELLS * 8 // 2**30} GiB: the unobserved variables are too densely connected. "
            "Observe more of them, or learn with a lower max_parents."
        )


def _mix(logs: Floats, weights: Floats) -> Floats:
    """The log of the weighted sum over the middle axis."""
    if len(weights) == 1:
        return logs[:, 0]
    top = np.nan_to_num(logs.max(axis=1), neginf=0.0)
    with np.errstate(divide="ignore"):
        mixed: Floats = top + np.log(np.einsum("m,rmc->rc", weights, np.exp(logs - top[:, None])))
    return mixed


@kernel
def _add_logs(
    sizes: Ints,
    scopes: Ints,
    scope_starts: Ints,
    logs: Floats,
    log_starts: Ints,
    members: Ints,
    columns: Ints,
    cells: Ints,
    values: Floats,
    totals: Floats,
) -> None:
    """Complete rows need no elimination: look each family up once, and add along the rows."""
    families, rows = values.shape
    for family in range(families):
        for at in range(scope_starts[family], scope_starts[family + 1]):
            v = scopes[at]
            size = sizes[v]
            for row in range(rows):
                cells[row] = cells[row] * size + columns[v, row]
        for row in range(rows):
            values[family, row] = logs[log_starts[family] + cells[row]]
            cells[row] = 0
    for v in range(len(sizes)):
        for member in range(len(members)):
            family = members[member, v]
            for row in range(rows):
                totals[member, row] += values[family, row]
