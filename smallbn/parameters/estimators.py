"""The estimators by name, and a way to run one on a single table."""

import numpy as np

from smallbn.arrays import Floats
from smallbn.errors import choose
from smallbn.knowledge.region import Region
from smallbn.parameters.adaptive import adaptive
from smallbn.parameters.batch import Batch, Estimate, Estimator, as_table, normalised
from smallbn.parameters.cml import cml
from smallbn.parameters.projection import project
from smallbn.parameters.qmap import qmap
from smallbn.parameters.sampler import sample_region

MOST_DRAWS = 200


def mle(batch: Batch, random: np.random.Generator) -> Estimate:
    """Relative frequencies; uniform in a row with no data."""
    return Estimate(normalised(batch.counts + ~batch.counts.any(axis=-1, keepdims=True)))


def dirichlet(batch: Batch, random: np.random.Generator) -> Estimate:
    """The posterior mean under the smoothed prior, with no regard to constraints."""
    return Estimate(normalised(batch.counts + batch.prior))


def posterior(batch: Batch, random: np.random.Generator) -> Estimate:
    """The posterior mean under the smoothed prior, restricted to the expert's region."""
    if batch.relations is None:
        return dirichlet(batch, random)
    alphas = batch.counts + batch.prior
    kept = min(max(batch.sweeps // 2, 1), MOST_DRAWS)
    means, draws = sample_region(batch.relations, alphas, batch.sweeps, kept, random)
    strength = alphas.sum(axis=-1)
    # A state with a tiny count owes its mean to draws too rare for the chain to have met. Left
    # at 1e-100 where 1e-5 is right, one such row would ruin a log-loss.
    if (rare := alphas < min(50 / batch.sweeps, 0.5)).any():
        floor = project(batch.relations, normalised(alphas), strength).clip(max=1e-3) / 2
        means = normalised(np.maximum(means, rare * floor))
    return Estimate(project(batch.relations, means, strength), draws)


ESTIMATORS: dict[str, Estimator] = {
    "mle": mle,
    "dirichlet": dirichlet,
    "cml": cml,
    "qmap": qmap,
    "adaptive": adaptive,
    "posterior": posterior,
}
IGNORE_CONSTRAINTS = ("mle", "dirichlet")
PLAIN_WHEN_FREE = ("dirichlet", "posterior")
"""With no constraints, these give the smoothed counts' shares."""


def estimate_table(
    estimator: str | Estimator,
    counts: Floats,
    prior: Floats | float = 1.0,
    region: Region | None = None,
    *,
    seed: int = 0,
    sweeps: int = 4000,
    sample_weight: float = 1.0,
) -> Estimate:
    """One table, with an axis for each parent and then the child's own."""
    function = (
        choose("estimator", estimator, ESTIMATORS) if isinstance(estimator, str) else estimator
    )
    counts = np.asarray(counts, dtype=np.float64)
    states = counts.shape[-1]
    relations, rows = region or (None, np.arange(counts.size // states)[:, None])
    blocks = (t.reshape(-1, states)[rows] for t in (counts, np.zeros_like(counts) + prior))
    batch = Batch(next(blocks), next(blocks), np.array([0]), relations, sweeps, sample_weight)
    found = function(batch, np.random.default_rng(seed))
    draws = None if found.draws is None else as_table(found.draws, rows, counts.shape)
    return Estimate(as_table(found.cpt, rows, counts.shape), draws, found.weights)
