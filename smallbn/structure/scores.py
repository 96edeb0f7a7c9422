"""Local scores: how well a set of parents explains a child, in nats. Higher is better.

averaged  A Dirichlet marginal likelihood, averaged over the prior's strength in each row and its
          base (uniform, or the child's own frequencies). Each such choice is a *lane*.
bic, aic  Schwarz (1978), Akaike (1974).
k2        Cooper and Herskovits (1992).
bdeu      Heckerman, Geiger and Chickering (1995).
bds       Scutari (2016).
qnml      Silander, Leppä-aho, Jääsaari and Roos (2018).
"""

import math
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Codes, Floats, Ints
from smallbn.compiled import inlined, kernel, section, subroutine, unsigned, wide
from smallbn.config import Config
from smallbn.data.counting import Columns
from smallbn.data.rising import SHORT_RISE, log_rise, stirling
from smallbn.structure.prior import Prior
from smallbn.structure.regret import regrets
from smallbn.vectors import Vector, largest, load, store, summed

AVERAGED, BIC, AIC, K2, BDEU, BDS, QNML = range(7)
SCORES = {
    "averaged": AVERAGED,
    "bic": BIC,
    "aic": AIC,
    "k2": K2,
    "bdeu": BDEU,
    "bds": BDS,
    "qnml": QNML,
}

STRENGTHS = np.array([0.05, 0.25, 1, 4, 200, 0.05, 0.25, 1, 4, 16, 200])
OWN_BASE = np.arange(len(STRENGTHS)) >= 5
LANES = len(STRENGTHS)

# The strongest lanes say that a table's rows are all alike. A root needs one to be uniform, and a
# family with required parents needs one in case they do nothing. Without them, needless parents
# would win by imitation, because a row that holds one case predicts its base.
ROOT, FREE, REQUIRED = range(3)
_OPEN = (STRENGTHS < 200) | np.array([~OWN_BASE, np.zeros(LANES, np.bool_), OWN_BASE])
EVEN_LANES = np.maximum(_OPEN / _OPEN.sum(axis=1, keepdims=True), 1e-300)
"""The prior weight of each lane, for each of the three kinds of family."""

_LANE_TABLE = np.array([STRENGTHS, OWN_BASE])
_PRICED_ROWS = 400  # Past this many occupied rows, a base's price hardly grows.
_TOTAL_SLOTS, _STATE_SLOTS = 2**10, 2**11  # Together they fit a core's own cache.
_COUNT_LOGS = np.arange(1024) * np.log(np.arange(1024).clip(1))


class Score(NamedTuple):
    kind: int
    rows: int
    sample_size: float
    state_starts: Ints
    """Each variable's first line in the next three. Line 0 stands for the total of any row."""
    pseudo: Floats
    """Axes: line, lane."""
    offsets: Floats
    """What turns Stirling's series into a line's `log_rise`."""
    slot_starts: Ints
    """Where a line's rises start in `Rises`, which wraps around."""
    kinds: Ints
    """The kind of each variable's families, when they have parents."""
    log_lanes: Floats
    """Axes: kind, lane."""
    prices: Floats
    """What a lane pays for each free state of its base. Axes: occupied rows, lane."""
    regrets: Floats
    """For qnml, by the number of states."""


class Rises(NamedTuple):
    """The averaged score's latest values of `log_rise`; a thread needs its own."""

    keys: Ints
    """The line and the count that each slot holds."""
    values: Floats
    lanes: Floats
    """One row: each lane's weighted log-likelihood for the last family scored."""


def make_rises() -> Rises:
    slots = _TOTAL_SLOTS + _STATE_SLOTS
    return Rises(np.zeros(slots, np.int64), np.empty((slots, LANES)), np.empty((1, LANES)))


def make_score(config: Config, columns: Columns, lanes: Floats, prior: Prior) -> Score:
    (count, rows), averaged = columns.codes.shape, config.score == "averaged"
    lines = 1 + sum(columns.sizes.tolist()) if averaged else 0
    score = Score(
        SCORES[config.score],
        rows,
        config.equivalent_sample_size,
        np.empty(count, np.int64),
        np.empty((lines, LANES)),
        np.empty((lines, LANES)),
        np.zeros(lines, np.int64),
        np.empty(count, np.int64),
        np.log(lanes),
        np.empty((min(rows, _PRICED_ROWS) + 1, LANES)),
        regrets(rows, prior.most_cells) if config.score == "qnml" else np.empty(0),
    )
    if averaged:
        _lay_lanes(columns.codes, columns.sizes, prior.required, score)
    return score


@kernel
def _lay_lanes(codes: Codes, sizes: Ints, required: Ints, score: Score) -> None:
    strengths, own = load(_LANE_TABLE, 0, LANES), load(_LANE_TABLE, 1, LANES)
    rows, line, slot = score.rows, 1, 0
    store(score.pseudo, 0, strengths)
    for variable in range(len(sizes)):
        size, score.state_starts[variable] = sizes[variable], line
        score.kinds[variable] = REQUIRED if required[variable, 0] >= 0 else FREE
        for state in range(size):
            count = 0
            for row in range(rows):
                count += codes[variable, row] == state
            base = own * ((count + 0.5) / (rows + size / 2)) + (1.0 - own) / size
            store(score.pseudo, line, strengths * base)
            score.slot_starts[line] = slot
            line, slot = line + 1, slot + count + 1
    for line in range(len(score.pseudo)):
        pseudo = load(score.pseudo, line, LANES)
        known = log_rise(pseudo, float(SHORT_RISE))
        store(score.offsets, line, known - stirling(pseudo + SHORT_RISE))
    # The child's frequencies come from the same rows, so by Laplace's method they pay for as many
    # cases as the prior draws from them.
    for occupied in range(len(score.prices)):
        drawn = strengths * occupied
        store(
            score.prices, occupied, 0.5 * own * math.log(1.0 + rows * drawn / (rows + drawn + 1e-9))
        )


@inlined
def _rise(
    pseudo: Floats, offsets: Floats, rises: Rises, line: int, count: int, slot: int
) -> Vector:
    key = (count << 20) + line + 1
    if rises.keys[unsigned(slot)] != key:
        rises.keys[unsigned(slot)], base = key, load(pseudo, line, LANES)
        if count > SHORT_RISE:
            store(rises.values, slot, stirling(base + count) + load(offsets, line, LANES))
        else:
            store(rises.values, slot, log_rise(base, float(count)))
    return load(rises.values, slot, LANES)


@section
def _averaged(
    score: Score, rises: Rises, child: int, counts: Ints, seen: int, possible: int, size: int
) -> float:
    lanes = load(score.log_lanes, score.kinds[child] if possible > 1 else ROOT, LANES)
    pseudo, offsets, first, occupied = score.pseudo, score.offsets, score.state_starts[child], 0
    for row in range(seen):
        total = 0
        for state in range(size):
            count, line = wide(counts[unsigned(row * size + state)]), first + state
            slot = _TOTAL_SLOTS + (score.slot_starts[unsigned(line)] + count & _STATE_SLOTS - 1)
            lanes += _rise(pseudo, offsets, rises, line, count, slot)
            total += count
        lanes -= _rise(pseudo, offsets, rises, wide(0), total, total & _TOTAL_SLOTS - 1)
        occupied += total > 0
    lanes -= (size - 1) * load(score.prices, min(occupied, _PRICED_ROWS), LANES)
    store(rises.lanes, 0, lanes)
    best = largest(lanes)
    return float(best + math.log(summed(math.exp(lanes - best))))


@subroutine
def _dirichlet(counts: Ints, seen: int, size: int, pseudo: float) -> float:
    value = 0.0
    for row in range(seen):
        total = 0
        for cell in range(row * size, row * size + size):
            if counts[cell]:
                total += counts[cell]
                value += log_rise(pseudo, float(counts[cell]))
        if total:
            value -= log_rise(pseudo * size, float(total))
    return value


@inlined
def _count_log(count: int) -> float:
    return (
        float(_COUNT_LOGS[unsigned(count)]) if count < len(_COUNT_LOGS) else count * math.log(count)
    )


@section
def _likelihood(counts: Ints, seen: int, size: int) -> tuple[float, int]:
    """The maximised log-likelihood, and the number of rows that hold data."""
    value, occupied = 0.0, 0
    for row in range(seen):
        total = 0
        for state in range(size):
            count = wide(counts[unsigned(row * size + state)])
            value, total = value + _count_log(count), total + count
        value, occupied = value - _count_log(total), occupied + (total > 0)
    return value, occupied


@section
def local_score(
    score: Score, rises: Rises, child: int, counts: Ints, seen: int, possible: int, size: int
) -> float:
    """Score `seen` rows of `size` counts, out of `possible` parent configurations."""
    kind = score.kind
    if kind == AVERAGED:
        return _averaged(score, rises, child, counts, seen, possible, size)
    if kind == K2:
        return _dirichlet(counts, seen, size, 1.0)
    if kind == BDEU:
        return _dirichlet(counts, seen, size, score.sample_size / (possible * size))
    likelihood, occupied = _likelihood(counts, seen, size)
    if kind == BDS:
        return _dirichlet(counts, seen, size, score.sample_size / (max(occupied, 1) * size))
    if kind == QNML:
        return likelihood - float(score.regrets[possible * size] - score.regrets[possible])
    price = 0.5 * math.log(max(score.rows, 1)) if kind == BIC else 1.0
    return likelihood - price * possible * (size - 1)
