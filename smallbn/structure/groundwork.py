"""What all seeds share: a first completion, the priors, and the shortlisted parent sets."""

from dataclasses import dataclass, replace

import numpy as np

from smallbn.arrays import Codes, Floats, Ints
from smallbn.augment.smoothing import Smoother, reweigh
from smallbn.config import Config
from smallbn.data.counting import make_columns
from smallbn.data.table import Table
from smallbn.graph.padded import unpad_parents
from smallbn.knowledge.arcs import ArcRules
from smallbn.parallel import Map, crew, parts, usable_cores
from smallbn.structure import candidates
from smallbn.structure.beliefs import calibrate_beliefs
from smallbn.structure.climbing import hill_climbing
from smallbn.structure.enumeration import (
    MOST_ENUMERATED_VARIABLES,
    count_sets,
    useful_sets,
)
from smallbn.structure.imputation import Gaps, fill, find_gaps, first_values, redraw
from smallbn.structure.menu import Menu
from smallbn.structure.orders import (
    choose_parents,
    raise_keys,
    required_arcs,
    spanning_orders,
)
from smallbn.structure.pilots import annealed_orders, pilot_orders
from smallbn.structure.prior import Prior, learn_density, make_prior
from smallbn.structure.scores import EVEN_LANES, ROOT, make_score
from smallbn.structure.scoring import Scorer, score_families
from smallbn.structure.searches import SEARCHES_OVER_ORDERS
from smallbn.structure.task import Clock, Task

_COMPLETION_ROUNDS = 12
_BATCHES = (4, 2, 2, 2, 2)  # Of extensions, in each round of growth.
_NARROW = 12
"""Among so few variables, good orders are easy to find, and threads cost more than they save."""
_SPANNING_TRIALS = 8


@dataclass(frozen=True, eq=False)
class Groundwork:
    values: Codes
    """A value for each missing cell."""
    lanes: Floats
    """The prior weight of each lane of the averaged score."""
    prior: Prior
    leads: Ints
    """Promising orders, from the first searches and the pilot chains. Axes: order, place."""
    menu: Menu | None = None


def make_scorer(codes: Codes, sizes: Ints, ground: Groundwork, config: Config) -> Scorer:
    """`codes` is complete, with axes variable, row."""
    columns, prior = make_columns(codes, sizes), ground.prior
    return Scorer(columns, make_score(config, columns, ground.lanes, prior), prior)


def lay_groundwork(
    table: Table, rules: ArcRules, smoother: Smoother, config: Config, seed: int
) -> Groundwork:
    random, clock = np.random.default_rng([seed, 1]), Clock(config.deadline)
    sizes, gaps = table.sizes, find_gaps(table)
    prior, no_leads = make_prior(rules, table, config), np.zeros((0, len(sizes)), np.int64)
    ground = Groundwork(first_values(table, gaps, random), EVEN_LANES, prior, no_leads)
    if config.posterior and ground.prior.believed.any():
        ground = replace(ground, prior=calibrate_beliefs(prior, rules, random, clock))
    shortlists = config.posterior or config.search in SEARCHES_OVER_ORDERS
    codes = fill(table, gaps, ground.values)

    # Stochastic EM: each climb starts afresh, so that an arc born of chance does not linger.
    for _ in range(_COMPLETION_ROUNDS if len(gaps.rows) else int(shortlists)):
        scorer = make_scorer(codes, sizes, ground, config)
        graph = hill_climbing(Task(scorer, config, random, clock)).parents
        ground = replace(ground, leads=np.array([unpad_parents(graph).order()]))
        if config.score == "averaged":
            ground = replace(ground, lanes=_learn_lanes(scorer, graph, ground.lanes))
        if len(gaps.rows):
            ground = replace(ground, values=redraw(codes, gaps, graph, smoother, random))
    if not shortlists:
        return ground
    workers = (config.threads or usable_cores()) if len(sizes) > _NARROW else 1
    with crew(workers) as map:
        return _shortlist(codes, gaps, smoother, ground, config, random, clock, map, workers)


def _learn_lanes(scorer: Scorer, graph: Ints, lanes: Floats) -> Floats:
    """Roots are weighed apart: even marginals must not suggest that weak arcs are common."""
    logs = score_families(scorer, np.arange(len(graph)), graph).lanes
    kinds = np.where(graph[:, 0] >= 0, scorer.score.kinds, ROOT)
    logs -= np.log(lanes[kinds])
    counted = (scorer.columns.sizes > 1) & (kinds == np.arange(len(lanes))[:, None])
    return np.array(
        [reweigh(even, logs, 1.0 * own) for even, own in zip(EVEN_LANES, counted, strict=True)]
    )


def _shortlist(
    codes: Codes,
    gaps: Gaps,
    smoother: Smoother,
    ground: Groundwork,
    config: Config,
    random: np.random.Generator,
    clock: Clock,
    map: Map,
    workers: int,
) -> Groundwork:
    """Grow the pool under random orders, then under those that short pilot chains visit."""
    count, rows = codes.shape
    broad = count > _NARROW
    scorer = make_scorer(codes, smoother.sizes, ground, config)
    # Many rows make the posterior narrow, and the pilots need longer to close in on it.
    rounds = _BATCHES if rows > 1000 else _BATCHES[: 4 if broad else 3]
    pool = candidates.start_pool(scorer, sum(rounds))
    required = required_arcs(ground.prior.required)

    def grow(positions: Floats, batches: int, depth: int = 0) -> None:
        raise_keys(positions, required)
        words = candidates.trial_words(positions)

        def grow_part(children: Ints) -> None:
            for few in np.array_split(children, 1 + len(children) * count * rows // 10**8):
                clock.check()
                candidates.grow(scorer, pool, words, batches, few)
            if depth:  # Growth would miss parents that only matter together, as in an exclusive or.
                candidates.add_sets(pool, children, useful_sets(scorer, children, depth, clock))
                candidates.grow(scorer, pool, words, 0, children)

        # With several parts each, a thread that finishes early takes over from the others.
        map(grow_part, parts(count, workers if depth else 5 * workers - 4))

    if broad:
        annealed = annealed_orders(Task(scorer, config, random, clock), map)
        ground = replace(ground, leads=np.concatenate((ground.leads, annealed)))
    visited, positions = ground.leads, random.random((candidates.TRIALS, count))
    positions[: len(visited)] = np.argsort(visited, axis=1)
    grow(positions, rounds[0], _enumeration_depth(count))
    for batches in rounds[1:]:
        menu = candidates.shortlist(pool)
        spanning = spanning_orders(menu, 2 * random.random((_SPANNING_TRIALS, count)))
        visited = pilot_orders(menu, np.concatenate((visited, spanning)), broad, random, map)

        if config.score == "averaged" and rows:
            prior = learn_density(ground.prior, menu, visited[::2])
            candidates.shift_scores(pool, prior.free, prior.by_size - ground.prior.by_size)
            ground, scorer = replace(ground, prior=prior), scorer._replace(prior=prior)
        if len(gaps.rows):
            graph = menu.parents[choose_parents(menu, visited[-1:], random)[0]]
            ground = replace(ground, values=redraw(codes, gaps, graph, smoother, random))
            scorer = make_scorer(codes, smoother.sizes, ground, config)
            held = candidates.held_entries(pool, np.arange(count))
            pool.scores[held] = score_families(scorer, held[0], pool.parents[held]).own

        # The trial orders run from the chains' own to nearly random ones.
        steady = np.argsort(np.concatenate((visited, spanning)), axis=1)
        shaking = np.geomspace(1, count, candidates.TRIALS - len(steady))[:, None]
        shaken = np.resize(steady, (len(shaking), count))
        grow(np.concatenate((steady, random.normal(shaken, shaking))), batches)
    leads = np.concatenate((ground.leads, visited))
    return replace(ground, leads=leads, menu=candidates.shortlist(pool))


def _enumeration_depth(count: int) -> int:
    """Every set of up to this many parents is scored: all on a narrow table, pairs on most."""
    if count > MOST_ENUMERATED_VARIABLES:
        return 0
    return max(depth for depth in range(2, 13) if depth == 2 or count_sets(count, depth) <= 6000)
