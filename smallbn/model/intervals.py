"""Credible intervals that cover the uncertainty of both the graph and its tables.

Each draw takes a graph by its probability given the evidence, and then fresh tables for it. Only
the tables on which the answer depends are drawn: the others average out exactly, and drawing them
would only add noise to the weights. A draw's weight is how much better than the mean tables it
explains the evidence.
"""

import numpy as np

from smallbn.arrays import Codes, Flags, Floats, Ints, starts
from smallbn.network import inference
from smallbn.network.mixture import Mixture, draw_keys
from smallbn.parameters.family import Families

DRAWS = 1000
LEARNED_WORTH = 0.85
"""What a row is worth to a table when the same rows chose the graph, which misses weak links."""

_NEAR_END = 0.02
_BATCH_CELLS = 2**21


def credible_interval(
    families: Families,
    mixture: Mixture,
    relevant: Flags,
    posterior: Floats,
    codes: Codes,
    target: int,
    level: float,
    worth: float,
) -> tuple[Floats, Floats]:
    """Equal-tailed bounds for each state. `posterior` weighs the members given the evidence."""
    random = np.random.default_rng(0)
    bounds = posterior.cumsum()
    picks = np.searchsorted(bounds, (np.arange(DRAWS) + 0.5) / DRAWS * bounds[-1])
    members = np.where(relevant, mixture.members, mixture.unit)[picks]
    expected = inference.member_joints(mixture._replace(members=members), codes, [target])[0][0]

    batches = 1 + np.diff(mixture.log_starts)[members].sum() // _BATCH_CELLS
    redrawn = (
        _redraw(families, mixture, m, worth, random) for m in np.array_split(members, batches)
    )
    logs = np.concatenate([inference.member_joints(m, codes, [target])[0][0] for m in redrawn])
    evidence = np.logaddexp.reduce(logs, axis=1)
    weights = inference.normalise(evidence - np.logaddexp.reduce(expected, axis=1))
    answers = np.exp(logs[weights > 0] - evidence[weights > 0, None])
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(
        answers, tails, axis=0, weights=weights[weights > 0], method="inverted_cdf"
    )
    if families.draws and np.isin(members, list(families.draws)).any():
        return lower, upper  # A constraint may rule 0 and 1 out.
    # Equal tails never reach 0 or 1, though a state that no row has may well be impossible.
    near = _NEAR_END * (upper - lower)
    return np.where(lower < near, 0.0, lower), np.where(upper > 1 - near, 1.0, upper)


def _redraw(
    families: Families,
    mixture: Mixture,
    members: Ints,
    worth: float,
    random: np.random.Generator,
) -> Mixture:
    """A mixture in which every use of a family has a freshly drawn table of its own."""
    uses = np.flatnonzero(members != mixture.unit)
    uses = uses[np.argsort(members.flat[uses], kind="stable")]
    sources = np.append(members.flat[uses], mixture.unit)
    counts = np.bincount(sources[:-1]).tolist()
    tables = [families[f].sample(n, random, worth).ravel() for f, n in enumerate(counts) if n]
    with np.errstate(divide="ignore"):
        logs = np.log(np.concatenate([*tables, [1.0]]))

    ranks = np.diff(mixture.scope_starts)[sources]
    scope_starts = starts(ranks)
    shifts = np.repeat(mixture.scope_starts[sources] - scope_starts[:-1], ranks)
    renumbered = np.full(members.shape, len(uses))
    renumbered.flat[uses] = np.arange(len(uses))
    return Mixture(
        sizes=mixture.sizes,
        scopes=mixture.scopes[np.arange(len(shifts)) + shifts],
        scope_starts=scope_starts,
        logs=logs,
        log_starts=starts(np.diff(mixture.log_starts)[sources]),
        keys=draw_keys(len(sources)),
        members=renumbered,
        weights=np.full(len(members), 1 / len(members)),
    )
