"""Cross-validation of the whole pipeline: each fold learns its own bins, graphs and tables."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smallbn.arrays import MISSING, Codes, Floats, Ints
from smallbn.config import Config
from smallbn.data.table import Table, encode_rows
from smallbn.data.values import to_text
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.ingest import Problem, ingest
from smallbn.knowledge.arcs import ArcRules
from smallbn.knowledge.file import KnowledgeSource
from smallbn.learning import augment, estimate, learn_problem, search
from smallbn.model import Model
from smallbn.model.record import Arcs
from smallbn.parallel import Map, threads

logger = logging.getLogger(__name__)

MODEL, BASELINE, NO_KNOWLEDGE = "model", "baseline", "no_knowledge"
"""The contenders, beside the estimators' names. The baseline has no arcs, so that its prediction
of a target is the majority-class guess."""


@dataclass(frozen=True, eq=False)
class Trial:
    """What every fold shares."""

    cells: pd.DataFrame
    knowledge: KnowledgeSource
    config: Config
    variables: tuple[Variable, ...]
    pinned: tuple[Variable, ...]
    """Those whose bins are not learned again."""
    target: str | None
    seed: int
    rivals: bool
    """Also try the other estimators, and learning without the knowledge."""
    arcs: Arcs | None = None
    """The whole graph, if it is given."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Answers for the held-out rows, by contender."""

    rows: Ints
    log_likelihoods: dict[str, Floats]
    uniform: Floats
    """Each row's log-likelihood if all states were equally likely."""
    probabilities: dict[str, Floats]
    """Axes: row, state of the target. Empty with no target."""
    actual: Codes | None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Out-of-fold answers for each row of the table, in its order."""

    log_likelihood: Floats
    probabilities: Floats | None
    actual: Codes | None


def out_of_fold(
    cells: pd.DataFrame,
    knowledge: KnowledgeSource,
    config: Config,
    variables: Sequence[Variable],
    *,
    target: str | None = None,
    seed: int = 0,
    map: Map | None = None,
) -> HeldOut:
    """Every row's answers from a model that did not see it, on exactly these states and bins."""
    pinned, name = tuple(variables), None if target is None else to_text(target)
    trial = Trial(cells, knowledge, config, pinned, pinned, name, seed, rivals=False)
    folds = run_folds(trial, split_rows(trial, max(config.folds, 2)), map)
    order = np.concatenate([fold.rows for fold in folds]).argsort()
    likelihood = np.concatenate([fold.log_likelihoods[MODEL] for fold in folds])[order]
    if target is None:
        return HeldOut(likelihood, None, None)
    probabilities = np.concatenate([fold.probabilities[MODEL] for fold in folds])[order]
    return HeldOut(likelihood, probabilities, _target_codes(trial))


def split_rows(trial: Trial, count: int) -> list[Ints]:
    """The rows that each fold holds out: stratified by the target, and blind to the rows' order."""
    if (rows := len(trial.cells)) < 2:
        raise InputError(f"Cross-validation needs at least 2 rows, and the table has {rows}.")
    names = sorted(variable.name for variable in trial.variables if variable.name in trial.cells)
    order = pd.util.hash_pandas_object(trial.cells[names], index=False).to_numpy().argsort()
    order = np.random.default_rng(trial.seed).permutation(order)
    if trial.target is not None:
        order = order[_target_codes(trial)[order].argsort(kind="stable")]
    return [np.sort(order[fold::count]) for fold in range(min(count, rows))]


def run_folds(trial: Trial, held_out: Sequence[Ints], map: Map | None) -> list[Fold]:
    logger.info("Testing on held-out rows (folds: %d)", len(held_out))
    return (map or threads(trial.config.threads))(learn_fold, [(trial, rows) for rows in held_out])


def learn_fold(trial: Trial, rows: Ints) -> Fold:
    """Learn from all but `rows`, and answer for `rows`."""
    training = trial.cells.iloc[np.delete(np.arange(len(trial.cells)), rows)]
    problem = ingest(
        training, trial.knowledge, trial.config,
        like=trial.variables, declared=trial.pinned, arcs=trial.arcs,
    )  # fmt: skip
    models = _contenders(trial, problem)
    table = problem.table
    codes = encode_rows(trial.cells.iloc[rows], table.variables)
    frequencies = _frequencies(table)
    likelihoods = {name: model.log_likelihood_codes(codes) for name, model in models.items()}
    likelihoods[BASELINE] = sum(
        (
            np.append(np.log(shares), 0)[column]
            for shares, column in zip(frequencies, codes.T, strict=True)
        ),
        np.zeros(len(rows)),
    )
    uniform = -((codes != MISSING) @ np.log(table.sizes))
    if trial.target is None:
        return Fold(rows, likelihoods, uniform, {}, None)

    target = table.names.index(trial.target)
    guess = np.tile(frequencies[target], (len(rows), 1))
    probabilities = {}
    for name in (MODEL, NO_KNOWLEDGE):
        if name in models:
            predicted = models[name].predict_codes(codes, target)
            # A model that finds the other cells impossible has nothing to go on but the guess.
            probabilities[name] = np.where(np.isnan(predicted), guess, predicted)
    return Fold(
        rows, likelihoods, uniform, probabilities | {BASELINE: guess}, codes[:, target].copy()
    )


def _contenders(trial: Trial, problem: Problem) -> dict[str, Model]:
    config, seed, serial = trial.config, trial.seed, threads(1)
    augmented = augment(problem, config, seed)
    found = search(problem, augmented, config, seed, serial)
    models = {MODEL: estimate(problem, augmented, found, config, seed)}
    if not trial.rivals:
        return models
    rivals = ["posterior", "adaptive", *(["mle", "cml", "qmap"] if problem.statements else [])]
    for estimator in rivals:
        if estimator != config.estimator:
            other = config.model_copy(update={"estimator": estimator})
            told = replace(problem, statements=()) if estimator == "mle" else problem
            models[estimator] = estimate(told, augmented, found, other, seed)
    if _has_knowledge(problem):
        bare = replace(problem, arcs=ArcRules.free(len(trial.variables)), statements=(), implied=())
        models[NO_KNOWLEDGE] = learn_problem(bare, config, seed, serial)
    return models


def _has_knowledge(problem: Problem) -> bool:
    rules = problem.arcs
    return bool(
        problem.statements
        or rules.required.any()
        or rules.forbidden.sum() > len(rules.forbidden)
        or not np.isnan(rules.believed).all()
    )


def _frequencies(table: Table) -> list[Floats]:
    """Each variable's shares of the rows, with half a row added to each state."""
    counts = [
        np.bincount(column[column != MISSING], minlength=size) + 0.5
        for column, size in zip(table.codes.T, table.sizes, strict=True)
    ]
    return [count / count.sum() for count in counts]


def _target_codes(trial: Trial) -> Codes:
    return encode_rows(trial.cells, [v for v in trial.variables if v.name == trial.target])[:, 0]
