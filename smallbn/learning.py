"""The stages in order. The flow calls the same functions, through tasks."""

import numbers
from collections.abc import Iterable

import numpy as np

from smallbn.arrays import Flags
from smallbn.augment.augmenters import AUGMENTERS, Augmented
from smallbn.config import Config, ConfigSource, read_config
from smallbn.data.files import Data
from smallbn.errors import InputError, choose
from smallbn.ingest import Problem, ingest
from smallbn.knowledge.file import KnowledgeSource
from smallbn.model import Model, Record
from smallbn.parallel import Map, threads
from smallbn.parameters.estimators import ESTIMATORS
from smallbn.parameters.fitting import fit_tables
from smallbn.structure.exact import check_exact
from smallbn.structure.families import gather_families
from smallbn.structure.finding import Found, find_graphs
from smallbn.structure.scores import SCORES
from smallbn.structure.searches import SEARCHES


def learn(
    data: Data, knowledge: KnowledgeSource = None, *, config: ConfigSource = None, seed: int = 0
) -> Model:
    """Learn a graph and its tables from `data`: a path, a DataFrame or a `Table`.

    `knowledge` is a knowledge file or a mapping of the same shape. `config` is a preset's name, a
    file or a mapping of settings. The same inputs and seed give the same model.
    """
    settings = check_settings(read_config(config), seed)
    return learn_problem(ingest(data, knowledge, settings), settings, seed)


def fit(
    data: Data,
    arcs: Iterable[tuple[str, str]],
    knowledge: KnowledgeSource = None,
    *,
    config: ConfigSource = None,
    seed: int = 0,
) -> Model:
    """Estimate the tables of the graph that has exactly these `arcs`; otherwise as `learn`."""
    settings = check_settings(read_config(config), seed)
    return learn_problem(ingest(data, knowledge, settings, arcs=arcs), settings, seed)


def check_settings(config: Config, seed: int) -> Config:
    """Refuse unknown methods before any work is done."""
    choose("augmenter", config.augmenter, AUGMENTERS)
    choose("score", config.score, SCORES)
    choose("search", config.search, SEARCHES)
    choose("estimator", config.estimator, ESTIMATORS)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return config


def learn_problem(problem: Problem, config: Config, seed: int, map: Map | None = None) -> Model:
    augmented = augment(problem, config, seed)
    found = search(problem, augmented, config, seed, map or threads(config.threads))
    return estimate(problem, augmented, found, config, seed)


def augment(problem: Problem, config: Config, seed: int) -> Augmented:
    augmenter = AUGMENTERS[check_settings(config, seed).augmenter]
    return augmenter(problem.table, config, np.random.default_rng([seed, 0]))


def search(problem: Problem, augmented: Augmented, config: Config, seed: int, map: Map) -> Found:
    rules = problem.arcs
    if rules.fix_the_graph:
        only_one_graph = {"search": "hill_climbing", "score": "bic", "seeds": 1, "posterior": False}
        config = config.model_copy(update=only_one_graph)
    elif config.search == "exact":
        check_exact(len(rules.required), config.max_parents)
    believed = np.fmax(rules.believed, 0).sum(axis=0)
    expected = believed + rules.required.sum(axis=0)
    for child in ((believed > 0.5) & (expected > config.max_parents)).nonzero()[0].tolist():
        raise InputError(
            f"The knowledge expects {problem.table.names[child]!r} to have {expected[child]:.1f} "
            f"parents, and `max_parents` is {config.max_parents}. Raise that setting."
        )
    return find_graphs(problem.table, rules, augmented, config, seed, map)


def estimate(
    problem: Problem, augmented: Augmented, found: Found, config: Config, seed: int
) -> Model:
    table, names = problem.table, problem.table.names
    constrained = np.zeros(len(names), np.bool_)
    for statement in problem.statements:
        constrained[statement.child] = True
    counted, members, weights = gather_families(
        table, augmented.smoother, found, constrained, config.threads
    )
    fitted = fit_tables(
        counted, members, table.variables, problem.statements, config.estimator, seed
    )

    def named(arcs: Flags) -> tuple[tuple[str, str], ...]:
        sources, targets = ([names[v] for v in ends.tolist()] for ends in arcs.nonzero())
        return tuple(zip(sources, targets, strict=True))

    metrics = {
        "search_score": max(float(curve[-1]) for curve in found.curves),
        "bic": found.bic,
        "arcs": float(np.count_nonzero(found.best >= 0)),
    }
    record = Record(
        rows=len(table),
        seed=int(seed),
        config=config,
        required=named(problem.arcs.required),
        graph_given=problem.arcs.fix_the_graph,
        implied=problem.implied,
        undecided=named(found.undecided),
        curves=found.curves,
        disagreement=found.disagreement,
        converged=found.converged,
        rounds=found.rounds,
        feedback=fitted.feedback,
        metrics=metrics | fitted.metrics,
    )
    best, members = fitted.members[0], fitted.members[1:]
    return Model(
        table.variables,
        fitted.families,
        best,
        members,
        weights,
        found.arcs,
        table.decisions,
        record,
    )
