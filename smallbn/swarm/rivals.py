"""The methods that Chen et al. (2024) compare ICSO with.

ADLCSO and SA-ICSO are reconstructions from the mechanisms that their abstracts name. Their
constants are ours, so their results say nothing certain about the originals.
"""

import numpy as np

from smallbn.swarm.chickens import cso_points, flocks
from smallbn.swarm.core import Moves, Swarm

_STALL, _ANNEALING_MOVES = 10, 5


def pso(swarm: Swarm) -> Moves:
    """Particle swarm, with Clerc and Kennedy's constriction."""
    here, velocity = swarm.points.copy(), np.zeros(swarm.points.shape)
    for _ in range(swarm.steps):
        own, shared = swarm.random.random((2, *here.shape)) * 1.49618
        leader = swarm.points[swarm.costs.argmin()]
        velocity = 0.7298 * velocity + own * (swarm.points - here) + shared * (leader - here)
        moved = (here + velocity).clip(swarm.low, swarm.high)
        here, velocity = moved, moved - here
        yield from swarm.offer(here)


def bpso(swarm: Swarm) -> Moves:
    """Binary particle swarm (Kennedy and Eberhart 1997), for points in the unit cube."""
    here, velocity = swarm.points.round(), np.zeros(swarm.points.shape)
    for _ in range(swarm.steps):
        own, shared, luck = swarm.random.random((3, *here.shape))
        best = swarm.points.round()
        pulls = own * (best - here) + shared * (best[swarm.costs.argmin()] - here)
        velocity = (0.8 * velocity + 2 * pulls).clip(-4, 4)
        here = (luck < 1 / (1 + np.exp(-velocity))).astype(float)
        # Set bits get random heights, so that a repair which drops low ones favours no position.
        yield from swarm.offer(here * swarm.random.uniform(0.51, 1, here.shape))


def de(swarm: Swarm) -> Moves:
    """Differential evolution, rand/1/bin with F = 0.5 and CR = 0.9 (Storn and Price 1997)."""
    points, random = swarm.points, swarm.random
    birds = np.arange(len(points))
    for _ in range(swarm.steps):
        ring = random.permutation(birds)
        shifts = random.choice(birds[1:], 3, replace=False)
        base, plus, minus = points[ring[(np.argsort(ring) + shifts[:, None]) % len(birds)]]
        crossed = random.random(points.shape) < 0.9
        crossed[birds, random.integers(points.shape[1], size=len(birds))] = True
        yield from swarm.offer(np.where(crossed, base + 0.5 * (plus - minus), points))


def adlcso(swarm: Swarm) -> Moves:
    """After Gu, Lu, Xiang and Shen (2020): opposite points, and hens that react to crowding."""
    here = swarm.points
    for (step,), flock in flocks(swarm):
        points = cso_points(swarm, flock)
        steps = points - here
        spread = swarm.costs.max() - swarm.costs.min()
        similarity = 1 - (swarm.costs.mean() - swarm.costs.min()) / spread if spread else 1.0
        points[flock.roosters] -= (step / swarm.steps) ** 2 * steps[flock.roosters]
        points[flock.hens] += (similarity - 0.5) * steps[flock.hens]
        yield from swarm.offer(points)
        opposite = here.min(axis=0) + here.max(axis=0) - here[flock.roosters]
        yield from swarm.offer(opposite, flock.roosters)


def sa_icso(swarm: Swarm) -> Moves:
    """After Li, Wang and Jiang (2017): freer chicks, and annealing when the flock stalls."""
    here, random = swarm.points, swarm.random
    record, stalled = np.inf, 0
    for (step,), flock in flocks(swarm):
        points, chicks = cso_points(swarm, flock), here[flock.chicks]
        points[flock.chicks] += (random.uniform(0.4, 0.9, (len(chicks), 1)) - 1) * chicks
        points[flock.chicks] += 0.4 * (here[flock.mates[flock.mothers]] - chicks)
        yield from swarm.offer(points)
        stalled = 0 if swarm.costs.min() < record else stalled + 1
        record = swarm.costs.min()
        if stalled == _STALL:
            stalled = 0
            yield from _anneal(swarm, 0.1 * (1 - step / swarm.steps) * (swarm.high - swarm.low))


def _anneal(swarm: Swarm, reach: float) -> Moves:
    leader = swarm.costs.argmin()
    point, cost, heat = swarm.points[leader], swarm.costs[leader], swarm.costs.std()
    for _ in range(_ANNEALING_MOVES):
        tried = (point + swarm.random.normal(0, reach, (1, len(point)))).clip(swarm.low, swarm.high)
        (tried_cost,) = yield tried
        if tried_cost - cost <= heat * swarm.random.exponential():
            point, cost = tried[0], tried_cost
        if cost < swarm.costs[leader]:
            swarm.points[leader], swarm.costs[leader] = point, cost
        heat *= 0.5
