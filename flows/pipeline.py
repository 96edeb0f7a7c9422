"""The stages of a job in order, for the flow and for `smallbn learn` alike. Imports no Prefect."""

import logging
import operator
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from smallbn.config import Config
from smallbn.data.files import read_cells
from smallbn.errors import OperationError
from smallbn.evaluation.distances import check_comparable
from smallbn.evaluation.summary import Evaluation, evaluate
from smallbn.flows.job import Job
from smallbn.ingest import ingest
from smallbn.knowledge.file import Knowledge, read_knowledge
from smallbn.learning import augment, check_settings, estimate, search
from smallbn.model import Model
from smallbn.model.storage import check_destination
from smallbn.network.formats import read_network
from smallbn.network.network import Network
from smallbn.parallel import Map
from smallbn.report.output import write_output
from smallbn.report.page import render

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The content of a job's files. Each is read once, so that all stages see the same."""

    cells: pd.DataFrame
    knowledge: Knowledge
    config: Config
    truth: Network | None


@dataclass(frozen=True, eq=False)
class Learned:
    model: Model
    evaluation: Evaluation

    @property
    def metrics(self) -> dict[str, float]:
        record = self.model.record
        sizes = {"rows": record.rows, "variables": len(self.model.variables)}
        agreement = (
            {} if record.disagreement is None else {"seed_disagreement": record.disagreement}
        )
        return {**sizes, **agreement, **record.metrics, **self.evaluation.metrics}


def read(job: Job) -> Inputs:
    config = check_settings(job.read_config(), job.seed)
    check_destination(job.folder())
    truth = read_network(job.truth) if job.truth else None
    if job.sample:
        network = read_network(job.data)
        cells, truth = network.sample(job.sample, job.seed), truth or network
    else:
        cells = _diabetes() if job.data == "diabetes" else read_cells(job.data, config)
    return Inputs(cells, read_knowledge(job.knowledge), config, truth)


def learn_and_evaluate(
    job: Job, inputs: Inputs, map: Map, stage: Callable[..., Any] = operator.call
) -> Learned:
    """`stage(function, *arguments)` runs one stage."""
    cells, knowledge, config, truth = inputs.cells, inputs.knowledge, inputs.config, inputs.truth
    keep, declared = (job.target,) if job.target else (), truth.variables if truth else ()
    problem = stage(ingest, cells, knowledge, config, keep=keep, declared=declared)
    if truth:
        check_comparable(problem.table.names, truth)
    rows, variables = problem.table.codes.shape
    logger.info("Learning from %d rows of %d variables", rows, variables)
    with _progress("searching"):
        augmented = stage(augment, problem, config, job.seed)
        found = stage(search, problem, augmented, config, job.seed, map)
    with _progress("estimating the tables"):
        model = stage(estimate, problem, augmented, found, config, job.seed)
    with _progress("evaluating"):
        judged = {"target": job.target, "truth": truth}
        evaluation = stage(evaluate, model, cells, knowledge, **judged, map=map)
    return Learned(model, evaluation)


def save(folder: Path, learned: Learned, changes: Sequence[str] = ()) -> str:
    """Returns the report that it wrote."""
    report = render(learned.model, learned.evaluation, changes)
    try:
        write_output(folder, learned.model, report)
    except OSError as error:
        raise OperationError(
            f"Cannot write the model to {folder}: {error.strerror}. An earlier model there is "
            "unharmed. Free some space or choose another --out, and run again."
        ) from None
    return report


@contextmanager
def _progress(activity: str) -> Iterator[None]:
    """Compiled kernels cannot speak, so a thread says that the work goes on."""
    done, start = threading.Event(), time.monotonic()

    def speak() -> None:
        while not done.wait(15):
            logger.info("Still %s, after %d s", activity, time.monotonic() - start)

    threading.Thread(target=speak, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _diabetes() -> pd.DataFrame:
    """Efron, Hastie, Johnstone and Tibshirani (2004), unscaled, as scikit-learn ships it."""
    from sklearn.datasets import load_diabetes

    names = ["age", "sex", "bmi", "pressure", "cholesterol", "ldl", "hdl", "cholesterol_to_hdl"]
    names += ["log_triglycerides", "glucose", "progression"]
    frame: pd.DataFrame = load_diabetes(as_frame=True, scaled=False).frame
    return frame.set_axis(names, axis="columns")
