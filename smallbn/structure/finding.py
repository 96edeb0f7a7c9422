"""The search stage: shared groundwork, the seeds, a check that they agree, and their conclusion."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smallbn.arrays import Codes, Flags, Floats, Ints
from smallbn.augment.augmenters import Augmented
from smallbn.config import Config
from smallbn.data.table import Table
from smallbn.graph.cpdag import compelled_arcs
from smallbn.knowledge.arcs import ArcRules
from smallbn.parallel import Map
from smallbn.structure.consensus import add_missed_links, consensus, tally_marks, undecided_arcs
from smallbn.structure.groundwork import Groundwork, lay_groundwork, make_scorer
from smallbn.structure.imputation import fill, find_gaps
from smallbn.structure.scoring import score_graph
from smallbn.structure.seeds import Run, extend_seed, move_run, search_seed
from smallbn.structure.task import Clock, Task

log = logging.getLogger(__name__)

AGREEMENT = 0.15
"""Seeds agree when no adjacency's probability has a larger standard error between them."""
MOST_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Found:
    best: Ints
    """The one graph, padded."""
    graphs: Ints
    """The graphs to average over. Axes: draw, child, slot."""
    arcs: Floats
    """Axes: source, target."""
    undecided: Flags
    completions: Codes
    """Values drawn for the missing cells of the real rows. Axes: draw, cell."""
    bic: float
    """Of the one graph, on the real rows as last completed."""
    curves: tuple[Floats, ...]
    disagreement: float | None
    rounds: int

    @property
    def converged(self) -> bool:
        return self.disagreement is None or self.disagreement <= AGREEMENT


def find_graphs(
    real: Table, rules: ArcRules, augmented: Augmented, config: Config, seed: int, map: Map
) -> Found:
    smoother, drawn = augmented.smoother, augmented.drawn
    table = Table(real.variables, np.concatenate((real.codes, drawn)) if len(drawn) else real.codes)
    (ground,) = map(lay_groundwork, [(table, rules, smoother, config, seed)])
    shared = (table, smoother, ground, config)
    runs = map(search_seed, [(*shared, seed, index) for index in range(config.seeds)])
    curves = tuple(run.curve for run in runs)

    rounds, disagreement = 1, None
    if config.posterior:
        while rounds < MOST_ROUNDS and not _settled(runs):
            log.debug("The seeds disagree, so their chains are run on")
            calls = [
                (*shared, run, seed, index, rounds) for index, run in enumerate(_regroup(runs))
            ]
            runs, rounds = map(extend_seed, calls), rounds + 1
        disagreement, runs = _disagreement(runs), [run for run in runs if not _lags(run, runs)]
    else:
        runs = [max(runs, key=lambda run: float(run.curve[-1]))]

    graphs = np.concatenate([run.graphs for run in runs])
    if len(graphs) > config.graphs:
        graphs = graphs[np.linspace(0, len(graphs) - 1, config.graphs).astype(int)]
    completions = np.concatenate([run.completions for run in runs])
    compelled = compelled_arcs(graphs)
    marks = tally_marks(graphs, compelled)
    best = graphs[0]
    if config.posterior:
        best = consensus(graphs, compelled, marks, ground.prior, smoother.sizes)
        codes = fill(table, find_gaps(table), completions[-1])
        scorer = make_scorer(codes, smoother.sizes, ground, config)
        task = Task(scorer, config, np.random.default_rng(seed), Clock(config.deadline))
        best = add_missed_links(best, graphs, task)
    if len(drawn):
        completions = completions[:, find_gaps(table).rows < len(real)]
    return Found(
        best,
        graphs,
        np.mean([run.arcs for run in runs], axis=0),
        undecided_arcs(best, marks, ground.prior),
        completions,
        _bic(real, completions[-1], best, ground, config),
        curves,
        disagreement,
        rounds,
    )


def _bic(table: Table, values: Codes, graph: Ints, ground: Groundwork, config: Config) -> float:
    flat = ground.prior._replace(by_size=0 * ground.prior.by_size, bonus=0 * ground.prior.bonus)
    codes, bic = fill(table, find_gaps(table), values), config.model_copy(update={"score": "bic"})
    return score_graph(make_scorer(codes, table.sizes, replace(ground, prior=flat), bic), graph)


def _disagreement(runs: Sequence[Run]) -> float | None:
    if len(runs) < 2:
        return None
    adjacent = np.array([run.arcs + run.arcs.T for run in runs])
    return float(adjacent.std(axis=0, ddof=1).max() / np.sqrt(len(runs)))


def _settled(runs: Sequence[Run]) -> bool:
    return (_disagreement(runs) or 0) <= AGREEMENT and not any(_lags(run, runs) for run in runs)


def _lags(run: Run, runs: Sequence[Run]) -> bool:
    """Whether a chain is stuck among orders that carry next to none of the posterior."""
    leader = max(runs, key=lambda other: other.level)
    return run.level < leader.level - 3 * max(leader.spread, run.spread) - 3


def _regroup(runs: Sequence[Run]) -> list[Run]:
    """Move each stuck chain to where the leading one stands."""
    leader = max(runs, key=lambda run: run.level)
    return [move_run(run, leader) if _lags(run, runs) else run for run in runs]
