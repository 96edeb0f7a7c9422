"""Chicken swarm optimisation (Meng et al. 2014) and its improved form, ICSO (Chen et al. 2024).

The best birds are roosters, which roam. Hens follow their rooster and steal from a better bird,
and the worst birds are chicks, which follow their mother. Equation numbers are Chen's.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.compiled import kernel, section, subroutine
from smallbn.sorting import sort_places
from smallbn.swarm.core import Moves, Swarm

GUIDANCE = (2.0, 1.8, 1.6)
"""The pull of the best bird on roosters, hens and chicks."""

_REGROUP_EVERY = 10
_LEVY_BETA, _LEVY_SIGMA = 1.5, 0.6966
_TINY = float(np.finfo(float).tiny)


class Flock(NamedTuple):
    roosters: Ints
    hens: Ints
    chicks: Ints
    mates: Ints
    """Each hen's rooster."""
    mothers: Ints
    """Each chick's mother, as a position in `hens`."""
    following: Floats
    """How closely each chick follows."""
    ranking: Ints
    """All the birds, from the best down when they last moved."""


class Luck(NamedTuple):
    """What ICSO draws for some steps. The first axis is the step."""

    inertias: Floats
    pulls: Floats
    """Towards the best bird. Further axes: bird, dimension."""
    flights: Floats
    """Further axes: rooster, dimension."""
    victims: Floats
    """For each hen, how far down the ranking she steals."""
    strides: Floats
    """Further axes: towards the mate or the victim, hen, dimension."""


def form_flock(swarm: Swarm) -> Flock:
    random, birds = swarm.random, len(swarm.costs)
    top, bottom = max(round(0.15 * birds), 2), birds - max(round(0.15 * birds), 1)
    ranking = swarm.costs.argsort(kind="stable")
    roosters, hens, chicks = ranking[:top], ranking[top:bottom], ranking[bottom:]
    mothers = random.permutation(len(hens))[: max(len(hens) // 2, 1)]
    return Flock(
        roosters,
        hens,
        chicks,
        roosters[random.integers(top, size=len(hens))],
        mothers[random.integers(len(mothers), size=len(chicks))],
        random.uniform(0.5, 0.9, len(chicks)),
        ranking.copy(),
    )


def flocks(swarm: Swarm, at_once: int = 1) -> Iterator[tuple[range, Flock]]:
    """Up to `at_once` consecutive steps, and their pecking order."""
    for first in range(0, swarm.steps, _REGROUP_EVERY):
        flock, stop = form_flock(swarm), min(first + _REGROUP_EVERY, swarm.steps)
        for step in range(first, stop, at_once):
            yield range(step, min(step + at_once, stop)), flock


def cso_points(swarm: Swarm, flock: Flock) -> Floats:
    """Equations 3 to 8. A rooster that is worse than a random rival roams less."""
    random, points, count = swarm.random, swarm.points.copy(), len(flock.roosters)
    own = swarm.costs[flock.roosters]
    rival = own[(np.arange(count) + random.integers(1, count, count)) % count]
    with np.errstate(over="ignore"):
        variance = np.exp(np.minimum(rival - own, 0) / (np.abs(own) + _TINY))
    roosters = points[flock.roosters]
    points[flock.roosters] += roosters * random.normal(0, variance[:, None] ** 0.5, roosters.shape)
    hens = len(flock.hens)
    victims, strides = random.random(hens), random.random((2, hens, points.shape[1]))
    _cso_step(swarm.points, swarm.costs, flock, victims, strides, points)
    return points


def cso(swarm: Swarm) -> Moves:
    for _, flock in flocks(swarm):
        yield from swarm.offer(cso_points(swarm, flock))


def icso(swarm: Swarm, guidance: tuple[float, float, float] = GUIDANCE) -> Moves:
    points = np.empty(swarm.points.shape)
    for steps, flock in flocks(swarm):
        luck = draw_luck(swarm, flock, steps, guidance)
        _icso_step(swarm.points, swarm.costs, flock, luck, points)
        yield from swarm.offer(points)


def inertia(progress: float) -> float:
    """Equation 16 without its noise: from 0.9 down towards 0.4."""
    return float(0.4 * (0.9 / 0.4) ** (1 / (1 + 15 * progress)))


def levy_steps(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Equations 11 to 14: Mantegna's method."""
    reach = random.normal(0, _LEVY_SIGMA, shape)
    return reach / np.abs(random.normal(size=shape)) ** (1 / _LEVY_BETA)


def draw_luck(
    swarm: Swarm, flock: Flock, steps: range, guidance: tuple[float, float, float] = GUIDANCE
) -> Luck:
    random, count, (birds, width) = swarm.random, len(steps), swarm.points.shape
    pull = np.empty((birds, 1))
    pull[flock.roosters], pull[flock.hens], pull[flock.chicks] = guidance
    return Luck(
        random.normal(1, 0.1, count) * [inertia(step / swarm.steps) for step in steps],
        pull * random.random((count, birds, width)),
        levy_steps((count, len(flock.roosters), width), random),
        random.random((count, len(flock.hens))),
        random.random((count, 2, len(flock.hens), width)),
    )


@section
def icso_points(
    here: Floats, costs: Floats, flock: Flock, luck: Luck, step: int, points: Floats
) -> None:
    """Equations 17 to 19: Lévy flights, decaying inertia and the best bird's guidance."""
    leader, width = 0, here.shape[1]
    for bird in range(len(here)):
        leader = bird if costs[bird] < costs[leader] else leader
    for bird in range(len(here)):
        for at in range(width):
            guided = luck.pulls[step, bird, at] * (here[leader, at] - here[bird, at])
            points[bird, at] = luck.inertias[step] * here[bird, at] + guided
    for rooster in range(len(flock.roosters)):
        bird = flock.roosters[rooster]
        for at in range(width):
            points[bird, at] += here[bird, at] * luck.flights[step, rooster, at]
    _follow(here, costs, flock, luck.victims[step], luck.strides[step], points)


@kernel
def _icso_step(here: Floats, costs: Floats, flock: Flock, luck: Luck, points: Floats) -> None:
    icso_points(here, costs, flock, luck, 0, points)


@subroutine
def _follow(
    here: Floats, costs: Floats, flock: Flock, victims: Floats, strides: Floats, points: Floats
) -> None:
    """Add equations 5 to 8. A hen steals from a bird that is no worse, so no weight overflows."""
    ranking = flock.ranking
    sort_places(costs, ranking)
    for hen in range(len(flock.hens)):
        bird, mate, no_worse, stop = flock.hens[hen], flock.mates[hen], 0, len(ranking)
        while no_worse < stop:
            middle = (no_worse + stop) // 2
            if costs[ranking[middle]] <= costs[bird]:
                no_worse = middle + 1
            else:
                stop = middle
        victim = ranking[int(victims[hen] * no_worse)]
        to_mate = math.exp(min((costs[bird] - costs[mate]) / (abs(costs[bird]) + _TINY), 10.0))
        to_victim = math.exp(costs[victim] - costs[bird])
        for at in range(here.shape[1]):
            stride = to_mate * strides[0, hen, at] * (here[mate, at] - here[bird, at])
            stride += to_victim * strides[1, hen, at] * (here[victim, at] - here[bird, at])
            points[bird, at] += stride
    for chick in range(len(flock.chicks)):
        bird, mother = flock.chicks[chick], flock.hens[flock.mothers[chick]]
        for at in range(here.shape[1]):
            points[bird, at] += flock.following[chick] * (here[mother, at] - here[bird, at])


@kernel
def _cso_step(
    here: Floats, costs: Floats, flock: Flock, victims: Floats, strides: Floats, points: Floats
) -> None:
    _follow(here, costs, flock, victims, strides, points)
