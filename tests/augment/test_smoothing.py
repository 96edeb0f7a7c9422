"""The compiled smoother against the same model written out with full kernel matrices."""

import numpy as np
import pytest
from scipy import special, stats

from smallbn.augment import smoothing
from smallbn.augment.smoothing import COMPONENTS, EVEN_WEIGHTS, Smoother, reweigh, smooth
from smallbn.data.families import index_listed


def smoothed(counts, ordered):
    child = counts.ndim - 1
    smoother = Smoother(np.array(counts.shape), np.array(ordered), EVEN_WEIGHTS)
    index = index_listed(counts.shape, [(child, range(child))])
    return smooth(smoother, index, counts.ravel() * 1.0).reshape(counts.shape)


def kernel_matrix(size, ordered):
    distance = np.abs(np.subtract.outer(range(size), range(size)))
    return 0.25 ** (distance if ordered else distance > 0)


def priors_by_component(counts, ordered):
    """For each component, the Dirichlets that it mixes in each row."""
    size = counts.shape[-1]
    rows = counts.reshape(-1, size)
    damped = rows * 3 / (rows.sum(axis=1, keepdims=True) + 2)
    closeness = np.ones((1, 1))
    for length, is_ordered in zip(counts.shape[:-1], ordered, strict=False):
        closeness = np.kron(closeness, kernel_matrix(length, is_ordered))
    pooled = damped.sum(axis=0) - damped + 1.5 / size
    near = (closeness - np.eye(len(rows))) @ damped / 0.25 + 1.5 * pooled / pooled.sum(1)[:, None]
    blur = kernel_matrix(size, True) if ordered[-1] and size > 2 else np.eye(size)
    bases = [None, pooled, near, near @ (blur / blur.sum(axis=1, keepdims=True))]
    for way, strength, rest in COMPONENTS[EVEN_WEIGHTS > 0]:
        if way == smoothing.FLAT:
            yield np.full((1, *rows.shape), strength / size)
        elif way == smoothing.PEAKED:
            yield np.where(np.eye(size)[:, None], strength, rest / (size - 1)) + 0 * rows
        else:
            base = bases[int(way)]
            yield (strength * base / (base.sum(axis=1, keepdims=True) + 0.3 * (strength + 1)))[None]


@pytest.mark.parametrize("shape", [(3,), (2, 2), (3, 4), (4, 2, 3), (2, 3, 3, 5)])
@pytest.mark.parametrize("cases", [0, 12, 400])
def test_the_prior_gives_the_mixtures_posterior_mean(shape, cases):
    random = np.random.default_rng(cases)
    counts = random.multinomial(cases, random.dirichlet([0.4] * np.prod(shape))).reshape(shape)
    ordered, rows = random.random(len(shape)) < 0.6, counts.reshape(-1, shape[-1])
    logs, means = [], []
    for alphas in priors_by_component(counts, ordered):
        each = np.array([stats.dirichlet_multinomial.logpmf(rows, a, rows.sum(1)) for a in alphas])
        logs.append(special.logsumexp(each, axis=0, b=1 / len(alphas)).sum())
        posterior = (rows + alphas) / (rows + alphas).sum(axis=-1, keepdims=True)
        means.append((special.softmax(each, axis=0)[..., None] * posterior).sum(axis=0))
    prior = smoothed(counts, ordered)
    mean = (counts + prior) / (counts + prior).sum(axis=-1, keepdims=True)
    assert prior.min() > 0
    assert mean.reshape(rows.shape) == pytest.approx(
        np.tensordot(special.softmax(logs), means, 1), abs=2e-3
    )


def test_an_empty_row_follows_its_neighbours_on_an_ordered_parent():
    counts = np.array([[10, 0], [9, 1], [8, 2], [5, 5], [2, 8], [0, 0], [0, 10]])
    ordered, unordered = (smoothed(counts, [flag, False])[5] for flag in (True, False))
    assert ordered[1] / ordered.sum() > 0.7 > unordered[1] / unordered.sum()


def test_the_weights_move_to_the_component_that_the_families_favour():
    weights = reweigh(np.full(3, 1 / 3), np.tile([0.0, 30, 0], (45, 1)), np.ones(45))
    assert weights == pytest.approx([1 / 30, 28 / 30, 1 / 30])
