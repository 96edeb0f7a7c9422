"""The last stage: how well a model does on rows it has not seen, and how near the truth it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, log

import numpy as np

from smallbn.arrays import MISSING
from smallbn.config import Config
from smallbn.data.files import Data, read_cells
from smallbn.data.values import to_text
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.evaluation import measures
from smallbn.evaluation.distances import compare
from smallbn.evaluation.folds import (
    BASELINE,
    MODEL,
    NO_KNOWLEDGE,
    Fold,
    Trial,
    run_folds,
    split_rows,
)
from smallbn.evaluation.measures import Band, Estimate
from smallbn.ingest import ingest
from smallbn.knowledge.file import Knowledge, KnowledgeSource, read_knowledge
from smallbn.knowledge.language import parse_constraint
from smallbn.knowledge.statements import thresholds
from smallbn.model import Model
from smallbn.model.record import Arcs
from smallbn.network.drawing import percent
from smallbn.network.network import Network
from smallbn.parallel import Map

ENOUGH_ROWS = 1000
"""The main job stops adding folds once it has held out this many rows."""

_TITLES = {
    MODEL: "This model",
    NO_KNOWLEDGE: "Without the expert's knowledge",
    BASELINE: "With no links",
    "posterior": "Same links, tables by the posterior mean",
    "adaptive": "Same links, tables by the adaptive blend",
    "mle": "Same links, tables by maximum likelihood (MLE)",
    "cml": "Same links, tables by constrained maximum likelihood (CML)",
    "qmap": "Same links, tables by qualitative MAP (QMAP)",
    "dirichlet": "Same links, tables by the Dirichlet mean",
}


@dataclass(frozen=True)
class TargetScores:
    """How well one variable is predicted from the others, in the rows that record it."""

    name: str
    rows: int
    scores: dict[str, dict[str, Estimate]]
    """By contender: log_loss, accuracy, brier and calibration_error."""
    gains: dict[str, Estimate]
    """How much lower the model's log-loss is than each other contender's, row by row."""
    calibration: tuple[Band, ...]
    calibrated_state: str | None
    """The rarer of two states; with more states, the forecasts of all are pooled."""

    @staticmethod
    def title(contender: str) -> str:
        return "Guessing the most common value" if contender == BASELINE else _TITLES[contender]

    @property
    def verdict(self) -> str:
        model, guess = (self.scores[name]["accuracy"].mean for name in (MODEL, BASELINE))
        rates = (
            f"It is right in {percent(model)} of rows it has not seen; "
            f"always guessing the most common value is right in {percent(guess)}."
        )
        if self.gains[BASELINE].clearly_positive and model > guess:
            return f"The model predicts {self.name} better than guessing. {rates}"
        if self.gains[BASELINE].clearly_positive:
            return (
                f"The model gives better probabilities for {self.name} than guessing, but does "
                f"not beat guessing at picking one value. {rates}"
            )
        if self.gains[BASELINE].mean > 0 and model > guess:
            return (
                f"The model does not beat guessing for {self.name} by more than chance could "
                f"explain. {rates}"
            )
        return f"The model does not beat guessing for {self.name}. {rates}"


@dataclass(frozen=True)
class Evaluation:
    folds: int = 0
    rows: int = 0
    """The rows that were held out."""
    log_likelihoods: dict[str, Estimate] = field(default_factory=dict)
    """Nats for each held-out row, by contender. Estimators are compared on the same graphs."""
    gains: dict[str, Estimate] = field(default_factory=dict)
    """How much higher the model's log-likelihood is than each other contender's, row by row."""
    target: TargetScores | None = None
    distances: dict[str, float] = field(default_factory=dict)
    """To the true network."""
    skipped: str = ""
    """Why no rows were held out."""

    @staticmethod
    def title(contender: str) -> str:
        return _TITLES[contender]

    @property
    def beats_baseline(self) -> bool:
        """Judged on the target, if there is one."""
        return bool(self.folds) and (self.target or self).gains[BASELINE].clearly_positive

    @property
    def verdict(self) -> str:
        """One or two plain sentences."""
        if self.target:
            return self.target.verdict
        if not self.folds:
            return f"The model was not tested on held-out rows: {self.skipped}"
        if self.beats_baseline:
            return "The model describes rows it has not seen better than a model with no links."
        return "On rows it has not seen, the model does not clearly beat a model with no links."

    @property
    def metrics(self) -> dict[str, float]:
        """Flat, and named without the user's words, so that MLflow accepts them."""
        by_measure = {"held_out_log_likelihood": self.log_likelihoods}
        for contender, scores in self.target.scores.items() if self.target else ():
            for measure, score in scores.items():
                by_measure.setdefault(f"target_{measure}", {})[contender] = score
        metrics = dict(self.distances)
        for measure, contenders in by_measure.items():
            for contender, score in contenders.items():
                name = measure if contender == MODEL else f"{measure}_{contender}"
                metrics |= {name: score.mean, f"{name}_se": score.error}
        return metrics


def evaluate(
    model: Model,
    data: Data,
    knowledge: KnowledgeSource,
    *,
    target: str | None = None,
    truth: Network | None = None,
    map: Map | None = None,
) -> Evaluation:
    """Judge the pipeline that made `model`. A test that cannot be run never costs the model."""
    config, rows = model.record.config, model.record.rows
    if target is not None:
        model.position(target)
    if config.folds < 2:
        evaluation = Evaluation(skipped="the setting `folds` is below 2.")
    elif rows < 2:
        evaluation = Evaluation(skipped="there are too few rows.")
    else:
        # Further seeds check convergence, but hardly move a held-out score.
        config = config.model_copy(update={"seeds": 1})
        most = ceil(ENOUGH_ROWS * config.folds / rows)
        arcs = model.record.required if model.record.graph_given else None
        try:
            evaluation = cross_validate(
                data, knowledge, config, target=target, seed=model.record.seed, truth=truth,
                arcs=arcs, most_folds=most, map=map,
            )  # fmt: skip
        except InputError as error:  # Such as knowledge that only the whole table can meet.
            evaluation = Evaluation(skipped=f"a part of the table failed. {error}")
    return replace(evaluation, distances=compare(model, truth)) if truth else evaluation


def cross_validate(
    data: Data,
    knowledge: KnowledgeSource,
    config: Config,
    *,
    target: str | None = None,
    seed: int = 0,
    truth: Network | None = None,
    arcs: Arcs | None = None,
    most_folds: int | None = None,
    map: Map | None = None,
) -> Evaluation:
    """Split the rows into `config.folds` parts, and test on each. `arcs` fixes the graph."""
    if config.folds < 2:
        raise InputError(f"Cross-validation needs 2 folds or more, not {config.folds}.")
    cells, told = read_cells(data, config), read_knowledge(knowledge)
    keep, declared = [] if target is None else [target], truth.variables if truth else ()
    problem = ingest(cells, told, config, keep=keep, declared=declared, arcs=arcs)
    variables = problem.table.variables
    wanted = None if target is None else variables[problem.table.names.index(to_text(target))]
    named = _with_named_bins(told)
    pinned = [variable for variable in variables if variable.name in named]
    name = wanted.name if wanted else None
    trial = Trial(cells, told, config, variables, (*declared, *pinned), name, seed, True, arcs)
    folds = run_folds(trial, split_rows(trial, config.folds)[:most_folds], map)

    floor = np.concatenate([fold.uniform for fold in folds]) + log(measures.FLOOR)
    by_row = {
        n: np.maximum(np.concatenate([fold.log_likelihoods[n] for fold in folds]), floor)
        for n in folds[0].log_likelihoods
    }
    by_row[config.estimator] = by_row[MODEL]
    return Evaluation(
        folds=len(folds),
        rows=len(floor),
        log_likelihoods={name: Estimate.of(values) for name, values in by_row.items()},
        gains={n: Estimate.of(by_row[MODEL] - v) for n, v in by_row.items() if n != MODEL},
        target=_score(wanted, folds) if wanted else None,
    )


def _with_named_bins(told: Knowledge) -> set[str]:
    """`Age=65` in a statement names a bin, and would mean something else on other bins."""
    events = (event for said in told.constraints for event in parse_constraint(said).events)
    return {event.name for event in events if event.test in ("=", "!=") or not thresholds(event)}


def _score(target: Variable, folds: Sequence[Fold]) -> TargetScores | None:
    actuals = [fold.actual for fold in folds if fold.actual is not None]
    recorded = np.concatenate([actual[actual != MISSING] for actual in actuals])
    if len(recorded) < 2:
        return None
    binary = len(target.states) == 2 and not target.cuts
    state = int(np.bincount(recorded, minlength=2).argmin()) if binary else None
    scores, losses, bands = {}, {}, {}
    for name in folds[0].probabilities:
        predictions = [
            (fold.probabilities[name][actual != MISSING], actual[actual != MISSING])
            for fold, actual in zip(folds, actuals, strict=True)
        ]
        losses[name] = measures.log_losses(predictions)
        bands[name], gaps = measures.calibrate(predictions, state)
        scores[name] = {
            "log_loss": Estimate.of(losses[name]),
            "accuracy": Estimate.of(measures.hits(predictions)),
            "brier": Estimate.of(measures.brier_scores(predictions)),
            "calibration_error": Estimate.of(gaps),
        }
    gains = {n: Estimate.of(loss - losses[MODEL]) for n, loss in losses.items() if n != MODEL}
    label = None if state is None else target.states[state]
    return TargetScores(target.name, len(recorded), scores, gains, bands[MODEL], label)
