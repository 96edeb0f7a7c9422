"""The penalty of the score qnml: the log of a multinomial's NML normaliser."""

import math
from functools import lru_cache

import numpy as np

from smallbn.arrays import Floats

_MOST_EXACT_ROWS, _MOST_EXACT_STATES = 1000, 100
"""Past either, it is approximated, as in bnlearn."""


@lru_cache(maxsize=4)
def regrets(rows: int, most_states: int) -> Floats:
    """An entry for each number of states, from 0."""
    found = np.zeros(most_states + 1)
    states = np.arange(2.0, most_states + 1)
    if rows == 1:
        found[2:] = np.log(states)
    elif rows:
        found[2:] = _expansion(rows, states)
        if rows <= _MOST_EXACT_ROWS:
            found[2 : _MOST_EXACT_STATES + 1] = _series(rows, states[: _MOST_EXACT_STATES - 1])
    return found


def _series(rows: int, states: Floats) -> Floats:
    """Mononen and Myllymäki's."""
    steps = np.arange(rows)
    ratios = (rows - steps) * (states[:, None] - 1 + steps) / (rows * (steps + 1))
    return np.asarray(np.log1p(ratios.cumprod(axis=1).sum(axis=1)))


def _expansion(rows: int, states: Floats) -> Floats:
    """Szpankowski's suits few states, and his and Weinberger's suits many."""
    half, ratio = states / 2, states / rows
    log_gammas = np.array([math.lgamma(twice / 2) for twice in range(1, len(states) + 2)])
    gamma = states * np.exp(np.diff(log_gammas)) / (3 * math.sqrt(rows))
    few = (half - 0.5) * math.log(rows / 2) + 0.5 * math.log(math.pi) - log_gammas[1:]
    few += gamma * (math.sqrt(2) - gamma)
    few += (3 + states * (states - 2) * (2 * states + 1)) / (36 * rows)
    root = 0.5 + 0.5 * np.sqrt(1 + 4 / ratio)
    many = rows * (np.log(ratio) + (ratio + 2) * np.log(root) - 1 / root)
    return np.asarray(np.minimum(few, many - 0.5 * np.log(root + 2 / ratio)))
