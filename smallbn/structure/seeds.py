"""One seed's work: a search, then a Markov chain that starts from what the search found."""

from dataclasses import dataclass, replace

import numpy as np

from smallbn.arrays import Codes, Floats, Ints
from smallbn.augment.smoothing import Smoother
from smallbn.config import Config
from smallbn.data.counting import make_columns
from smallbn.data.table import Table
from smallbn.graph.padded import count_arcs, unpad_parents
from smallbn.structure.groundwork import Groundwork, make_scorer
from smallbn.structure.imputation import fill, find_gaps, redraw
from smallbn.structure.menu import index_menu, make_menu
from smallbn.structure.orders import choose_parents, walk
from smallbn.structure.scoring import score_families
from smallbn.structure.searches import SEARCHES, SEARCHES_OVER_ORDERS
from smallbn.structure.task import Clock, Task

_MOVES_BETWEEN_CHECKS = 50_000
_KEPT_CELLS = 5_000_000  # Drawn values that one seed hands on, over all its completions.


@dataclass(frozen=True, eq=False)
class Run:
    best: Ints
    """The top-scoring graph, padded."""
    curve: Floats
    graphs: Ints
    """The chain's graphs, thinned; without a posterior, the best. Axes: draw, child, slot."""
    arcs: Floats
    """The share of all the chain's graphs that hold each arc. Axes: source, target."""
    completions: Codes
    """Values drawn for the missing cells. Axes: draw, cell."""
    order: Ints
    """Where the chain stopped."""
    level: float = 0.0
    """The mean log-weight of the chain's orders."""
    spread: float = 0.0
    """Its standard deviation."""


def search_seed(
    table: Table, smoother: Smoother, ground: Groundwork, config: Config, seed: int, index: int
) -> Run:
    random, clock = np.random.default_rng([seed, 2, index]), Clock(config.deadline)
    gaps = find_gaps(table)
    codes = fill(table, gaps, ground.values)
    scorer = make_scorer(codes, smoother.sizes, ground, config)
    leads = None if index else ground.leads
    task = Task(scorer, config, random, clock, ground.menu, leads, restart=index > 0)
    best, curve = SEARCHES[config.search](task)
    order = np.array(unpad_parents(best).order()) if config.posterior else np.zeros(0, np.int64)
    run = Run(
        best, curve, best[None], count_arcs(best[None]).astype(float), ground.values[None], order
    )
    if config.posterior:
        return _sample(table, smoother, ground, config, run, 1, random, clock)
    if len(gaps.rows):
        draws = []
        for _ in range(4 + _affordable(100, len(gaps.rows))):
            clock.check()
            draws.append(redraw(codes, gaps, best, smoother, random))
        return replace(run, completions=np.array(draws[4:]))
    return run


def extend_seed(
    table: Table,
    smoother: Smoother,
    ground: Groundwork,
    config: Config,
    run: Run,
    seed: int,
    index: int,
    turn: int,
) -> Run:
    """Go on from where `run` stopped, for as long again as all the earlier turns."""
    random, clock = np.random.default_rng([seed, 2, index, turn]), Clock(config.deadline)
    later = _sample(table, smoother, ground, config, run, 2 ** (turn - 1), random, clock)
    if not len(run.graphs):
        return later
    return replace(
        later,
        graphs=np.concatenate((run.graphs, later.graphs))[1::2],
        arcs=(run.arcs + later.arcs) / 2,
        completions=np.concatenate((run.completions, later.completions))[1::2],
    )


def move_run(run: Run, leader: Run) -> Run:
    """Drop a chain's draws, and stand it where `leader` stopped."""
    return replace(run, graphs=run.graphs[:0], order=leader.order, completions=leader.completions)


def _affordable(wanted: int, cells: int) -> int:
    return int(np.clip(_KEPT_CELLS // cells, 2, wanted))


def _sample(
    table: Table,
    smoother: Smoother,
    ground: Groundwork,
    config: Config,
    run: Run,
    length: int,
    random: np.random.Generator,
    clock: Clock,
) -> Run:
    """Draw graphs given the table; with missing cells, draw those in turn given the graph."""
    menu, order, gaps = ground.menu, run.order, find_gaps(table)
    assert menu is not None
    kept = -(-config.graphs // config.seeds)
    # Sweeps over few variables are cheap, and buy arc probabilities that are good to a percent.
    # An expert reads the probability of a believed arc just as closely.
    believes = ground.prior.believed.any()
    sweeps = length * max(kept, 40_000 // max(len(order), 5) ** 2, 400 * int(believes))
    stages = sweeps * len(order) // _MOVES_BETWEEN_CHECKS + 1
    burn_in = min(sweeps // 10, 20) + 1
    codes = fill(table, gaps, run.completions[-1])
    if len(gaps.rows) or config.search not in SEARCHES_OVER_ORDERS:
        scorer = make_scorer(codes, smoother.sizes, ground, config)
    if config.search not in SEARCHES_OVER_ORDERS:  # Others may find what the shortlist lacks.
        children = np.append(menu.children, np.arange(len(order)))
        sets = np.concatenate((menu.parents, run.best))
        menu = make_menu(children, sets, score_families(scorer, children, sets).own)
    if len(gaps.rows):
        stages = length * _affordable(max(16, 400 // len(order)), len(gaps.rows))
        burn_in = -(-sweeps // stages)
    warming = 3 if len(gaps.rows) else 1

    graphs, values, completions = [], [], []
    for stage in range(-warming, stages):
        clock.check()
        if len(gaps.rows):
            scorer = scorer._replace(columns=make_columns(codes, smoother.sizes))
            scores = score_families(scorer, menu.children, menu.parents).own
            menu = index_menu(menu.children, menu.parents, scores)
        visited = walk(menu, order, burn_in if stage < 0 else -(-sweeps // stages), random)
        order = visited.orders[-1]
        graphs.append(menu.parents[choose_parents(menu, visited.orders, random)])
        values.append(visited.values)
        if len(gaps.rows):
            completions.append(redraw(codes, gaps, graphs[-1][-1], smoother, random))

    drawn, levels = np.concatenate(graphs[warming:]), np.concatenate(values[warming:])
    return replace(
        run,
        graphs=drawn[np.linspace(0, len(drawn) - 1, kept).astype(np.int64)],
        arcs=count_arcs(drawn) / len(drawn),
        completions=np.array(completions[warming:][::-length][::-1] or run.completions),
        order=order,
        level=float(levels.mean()),
        spread=float(levels.std()),
    )
