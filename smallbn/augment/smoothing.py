"""Kernel smoothing, one family at a time.

A row of a probability table with few cases behind it borrows from the other rows. What it borrows
becomes its Dirichlet prior, so it shapes the estimate and never counts as evidence for an arc.
There are several ways to borrow, each at several strengths; a pair of them is a *component*:

FLAT      Nothing: the prior's mean is even.
POOLED    From all other rows alike; a kernel of infinite width.
NEAR      From rows whose parents differ little: the Aitchison-Aitken kernel for an unordered
          parent, and one that decays with distance for an ordered parent.
BLURRED   As NEAR, and also from an ordered child's neighbouring states.
PEAKED    Nothing, but each row is expected to have one dominant state, as in a noisy rule.
PER_CELL  Nothing: each cell gets one count (the uniform prior) or half of one (Jeffreys').

A family weighs the components by how well they predict each row with that row left out.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints
from smallbn.compiled import inlined, kernel, subroutine, wide
from smallbn.data.families import FamilyIndex
from smallbn.data.limits import MAX_STATES
from smallbn.data.rising import log_rise
from smallbn.vectors import Vector, largest, load, store, summed

FLAT, POOLED, NEAR, BLURRED, PEAKED, PER_CELL = range(6)

COMPONENTS = np.array(
    [(FLAT, strength, 0) for strength in (0.05, 0.25, 1, 4, 16)]
    + [(way, s, 0) for way in (POOLED, NEAR, BLURRED) for s in (0.25, 1, 4, 16, 64)]
    + [(PEAKED, peak, rest) for peak, rest in ((4, 0.5), (12, 0.3), (12, 1.2), (40, 1))]
    + [(PER_CELL, 1, 0), (PER_CELL, 0.5, 0)]
)
"""Columns: the way to borrow, its strength, and the pseudo-count that a peak leaves the rest."""

EVEN_WEIGHTS = (COMPONENTS[:, 0] != PER_CELL) / (len(COMPONENTS) - 2)
UNIFORM, JEFFREYS = np.eye(len(COMPONENTS))[-2:]
_WIDTH = len(COMPONENTS)
_FIRST_PEAKED, _PEAKS = 20, 4
_STRENGTH, _REST = 6, 7
_TRAITS = np.vstack((COMPONENTS[:, 0] == np.arange(6)[:, None], COMPONENTS.T[1:])).copy()
"""A column for each component. A row for each way says whether it is that one."""
_UNIFORM_SHARE = 0.9
_DECAY = 0.25  # The kernel's weight at a distance of one state.
_FLOOR = 1.5  # Pseudo-counts that a borrowed base starts from.
_PSEUDO_FAMILIES = 5.0


@dataclass(frozen=True, eq=False)
class Smoother:
    sizes: Ints
    ordered: Flags
    """Whether each variable's kernel decays with distance."""
    weights: Floats
    """The prior weight of each component."""


def smooth(smoother: Smoother, families: FamilyIndex, counts: Floats) -> Floats:
    """Prior pseudo-counts for families that are laid end to end, as `counts` is."""
    return Fit.of(smoother, families, counts).prior(smoother.weights)


def learn_weights(
    smoother: Smoother, likelihoods: Floats, shares: Floats, constrained: Flags
) -> Floats:
    """The components' weights for all families or, if some are `constrained`, for each.

    An expert who bounds a table finds any table within the bounds plausible, while the other
    components would pile up at the edges. So there the uniform prior leads, until the data object.
    """
    free = reweigh(smoother.weights, likelihoods, shares)
    if not constrained.any():
        return free
    bounded = reweigh(free + _UNIFORM_SHARE * (UNIFORM - free), likelihoods, shares)
    return np.where(constrained[:, None], bounded, free)


def reweigh(weights: Floats, likelihoods: Floats, shares: Floats) -> Floats:
    """Empirical Bayes: move the prior `weights` towards what the table's families favour.

    `likelihoods` has a row of logs for each family, which counts as much as its entry of `shares`.
    """
    relative, learned = np.empty(likelihoods.shape), weights.copy()
    _reweigh(weights, likelihoods, shares, relative, np.empty(len(weights)), learned)
    return learned


class Fit(NamedTuple):
    """How well each component predicts each family."""

    families: FamilyIndex
    counts: Floats
    bases: Floats
    """What POOLED, NEAR and BLURRED borrow for each cell, before any strength is applied."""
    likelihoods: Floats
    """Axes: family, component."""
    work: Floats

    @classmethod
    def of(cls, smoother: Smoother, families: FamilyIndex, counts: Floats) -> "Fit":
        bases, likelihoods = np.empty((4, len(counts))), np.empty((len(families.children), _WIDTH))
        fit = cls(families, counts, bases, likelihoods, np.zeros((2, MAX_STATES, _WIDTH)))
        _borrow(families, smoother.ordered, counts, bases)
        _likelihoods(fit)
        return fit

    def prior(self, weights: Floats) -> Floats:
        """The Dirichlet pseudo-counts whose posterior has the mixture's mean and variance."""
        prior = np.empty(len(self.counts))
        _match_moments(self, weights.reshape(-1, _WIDTH), prior)
        return prior


@kernel
def _reweigh(
    weights: Floats, logs: Floats, shares: Floats, relative: Floats, sums: Floats, learned: Floats
) -> None:
    families, width = logs.shape
    for family in range(families):
        top = -np.inf
        for way in range(width):
            top = max(top, logs[family, way])
        for way in range(width):
            # The floor keeps some share when a family's best component has no weight.
            relative[family, way] = math.exp(max(logs[family, way] - top, -600.0))
    for _ in range(6):
        for way in range(width):
            sums[way] = _PSEUDO_FAMILIES * weights[way]
        for family in range(families):
            evidence = 0.0
            for way in range(width):
                evidence += relative[family, way] * learned[way]
            share = shares[family] / evidence
            for way in range(width):
                sums[way] += share * relative[family, way] * learned[way]
        total = 0.0
        for way in range(width):
            total += sums[way]
        for way in range(width):
            learned[way] = sums[way] / total


@subroutine
def _spread(values: Floats, out: Floats, size: int, stride: int, ordered: bool) -> None:
    """Apply one variable's kernel along its axis, whose states lie `stride` cells apart."""
    for block in range(0, len(values), size * stride):
        for first in range(block, block + stride):
            carried = 0.0
            for state in range(size):
                cell = first + state * stride
                out[cell] = values[cell] + _DECAY * carried
                carried = out[cell] if ordered else carried + values[cell]
            carried = 0.0
            for state in range(size - 1, -1, -1):
                cell = first + state * stride
                out[cell] += _DECAY * carried
                carried = values[cell] + (_DECAY * carried if ordered else carried)


@kernel
def _borrow(families: FamilyIndex, ordered: Flags, all_counts: Floats, bases: Floats) -> None:
    sizes, children, parents, starts, _ = families
    for family in range(len(children)):
        first, stop, size = starts[family], starts[family + 1], sizes[children[family]]
        counts, damped = all_counts[first:stop], bases[FLAT, first:stop]
        pooled, near = bases[POOLED, first:stop], bases[NEAR, first:stop]
        blurred = bases[BLURRED, first:stop]

        # Rows differ, so even a full one tells the others only as much as three cases would.
        for row in range(0, len(counts), size):
            total = 0.0
            for cell in range(row, row + size):
                total += counts[cell]
            for cell in range(row, row + size):
                near[cell] = damped[cell] = counts[cell] * 3 / (total + 2)
        stride = len(counts)
        for parent in parents[family]:
            if parent >= 0:
                stride //= sizes[parent]
                _spread(near, blurred, sizes[parent], stride, ordered[parent])
                for cell in range(len(counts)):
                    near[cell] = blurred[cell]
        for state in range(size):
            total = _FLOOR / size
            for cell in range(state, len(counts), size):
                total += damped[cell]
            for cell in range(state, len(counts), size):
                pooled[cell] = total - damped[cell]

        blurs = ordered[children[family]] and size > 2
        for row in range(0, len(counts), size):
            total = 0.0
            for cell in range(row, row + size):
                total += pooled[cell]
            for state in range(size):
                cell = row + state
                near[cell] = max(near[cell] - damped[cell], 0.0) / _DECAY
                near[cell] += _FLOOR * pooled[cell] / total
                blurred[cell] = near[cell]
                if blurs:  # Dividing by the kernel's sum makes blurring keep the total.
                    reach = 1 + _DECAY - _DECAY ** (state + 1) - _DECAY ** (size - state)
                    damped[cell] = near[cell] * (1 - _DECAY) / reach
        if blurs:
            _spread(damped, blurred, size, wide(1), blurs)


@inlined
def _borrowed(pooled: float, near: float, blurred: float) -> Vector:
    borrowed = load(_TRAITS, POOLED, _WIDTH) * pooled + load(_TRAITS, NEAR, _WIDTH) * near
    return borrowed + load(_TRAITS, BLURRED, _WIDTH) * blurred


@subroutine
def _row_priors(bases: Floats, row: int, size: int, pseudo: Floats) -> tuple[Vector, Vector]:
    """Fill one row's `pseudo` counts, without any peak. Returns the peak, and the total with it."""
    strength = load(_TRAITS, _STRENGTH, _WIDTH)
    even = strength * (load(_TRAITS, FLAT, _WIDTH) * (1 / size) + load(_TRAITS, PER_CELL, _WIDTH))
    even += load(_TRAITS, _REST, _WIDTH) * (1 / (size - 1))
    pooled = near = blurred = 0.0
    for cell in range(row, row + size):
        pooled, near = pooled + bases[POOLED, cell], near + bases[NEAR, cell]
        blurred += bases[BLURRED, cell]
    known = _borrowed(pooled, near, blurred)
    # A base that rests on few cases cannot be leaned on at full strength.
    scale = strength / (known + 0.3 * (strength + 1.0))
    for cell in range(row, row + size):
        borrowed = _borrowed(bases[POOLED, cell], bases[NEAR, cell], bases[BLURRED, cell])
        store(pseudo, cell - row, even + scale * borrowed)
    peak = load(_TRAITS, PEAKED, _WIDTH) * (strength - even)
    return peak, even * size + scale * known + peak


@subroutine
def _peaks(counts: Floats, row: int, size: int, chances: Floats) -> Vector:
    """Fill the `chances` that each state is the dominant one; return the log of their evidence."""
    peak = load(_TRAITS[_STRENGTH, _FIRST_PEAKED:], 0, _PEAKS)
    rest = load(_TRAITS[_REST, _FIRST_PEAKED:], 0, _PEAKS) * (1 / (size - 1))
    highest = total = peak * 0.0
    for state in range(size):
        count, lift = counts[row + state], peak * 0.0
        if count:
            lift = log_rise(peak, count) - log_rise(rest, count)
        store(chances[state, _FIRST_PEAKED:], 0, lift)
        highest = max(highest, lift)
    for state in range(size):
        own = chances[state, _FIRST_PEAKED:]
        store(own, 0, math.exp(load(own, 0, _PEAKS) - highest))
        total += load(own, 0, _PEAKS)
    for state in range(size):
        own = chances[state, _FIRST_PEAKED:]
        store(own, 0, load(own, 0, _PEAKS) / total)
    return highest + math.log(total / size)


@kernel
def _likelihoods(fit: Fit) -> None:
    (sizes, children, _, starts, _), counts, bases, likelihoods, work = fit
    pseudo, chances = work[0], work[1]
    for family in range(len(children)):
        size, likelihood = sizes[children[family]], load(_TRAITS, FLAT, _WIDTH) * 0.0
        of_peaks = load(_TRAITS, FLAT, _PEAKS) * 0.0
        for row in range(starts[family], starts[family + 1] if size > 1 else 0, size):
            cases = 0.0
            for cell in range(row, row + size):
                cases += counts[cell]
            if cases:
                likelihood -= log_rise(_row_priors(bases, row, size, pseudo)[1], cases)
                of_peaks += _peaks(counts, row, size, chances)
                for state in range(size):
                    if counts[row + state]:
                        likelihood += log_rise(load(pseudo, state, _WIDTH), counts[row + state])
        store(likelihoods, family, likelihood)
        peaked = likelihoods[family, _FIRST_PEAKED:]
        store(peaked, 0, load(peaked, 0, _PEAKS) + of_peaks)


@kernel
def _match_moments(fit: Fit, weights: Floats, prior: Floats) -> None:
    (sizes, children, _, starts, _), counts, bases, likelihoods, work = fit
    pseudo, chances = work[0], work[1]
    for family in range(len(children)):
        size, logs = sizes[children[family]], load(likelihoods, family, _WIDTH)
        shares = load(weights, min(family, len(weights) - 1), _WIDTH) * math.exp(
            logs - largest(logs)
        )
        shares /= summed(shares)
        for row in range(starts[family], starts[family + 1], size):
            if size == 1:
                prior[row] = 1.0
                continue
            peak, totals = _row_priors(bases, row, size, pseudo)
            _peaks(counts, row, size, chances)
            for cell in range(row, row + size):
                totals += counts[cell]
            to_square = shares / (totals * (totals + 1.0))
            to_mean = to_square * (totals + 1.0)
            squares = mean_squares = least = 0.0
            for state in range(size):
                low = counts[row + state] + load(pseudo, state, _WIDTH)
                lift = load(chances, state, _WIDTH) * peak
                prior[row + state] = mean = summed(to_mean * (low + lift))
                squares += summed(to_square * (low * (low + 1.0) + lift * (2.0 * low + peak + 1.0)))
                mean_squares += mean * mean
                least = max(least, counts[row + state] / mean)

            # `prior` holds the mean for now. No total may be too small to cover the counts.
            total = max((1 - squares) / max(squares - mean_squares, 1e-300), least + 0.01)
            total = min(total, least + 100.0)
            for cell in range(row, row + size):
                prior[cell] = prior[cell] * total - counts[cell]
