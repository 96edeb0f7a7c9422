"""The end of the main job: what changed since the last run, the MLflow run, and the aliases."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mlflow.entities import Dataset, DatasetInput
from prefect.runtime import flow_run

from smallbn.data.variable import Variable
from smallbn.evaluation.folds import HeldOut, out_of_fold
from smallbn.flows.job import Job
from smallbn.flows.pipeline import Inputs, Learned
from smallbn.model import Model
from smallbn.tasks.changes import describe_changes
from smallbn.tasks.codec import digest
from smallbn.tasks.contest import Verdict, contest, no_contest
from smallbn.tasks.registry import FINGERPRINT, Registry, Version, fingerprint_model
from smallbn.tasks.rows import find_turnover, fingerprint_rows, remember_rows
from smallbn.tasks.stages import Stages
from smallbn.tasks.store import Store
from smallbn.tasks.tracking import Run, tracked_run, tracking_client


@dataclass(frozen=True)
class Published:
    version: str
    standing: str
    """Whether the version is the champion, and why."""


def compare(job: Job, inputs: Inputs, model: Model, store: Store) -> list[str]:
    """What changed since the job's last finished run; nothing if this is its first."""
    with tracking_client() as client:
        experiment = client.get_experiment_by_name(job.name)
        finished = f"attributes.status = 'FINISHED' and tags.`{FINGERPRINT}` != ''"
        runs = experiment and client.search_runs(
            [experiment.experiment_id], finished, max_results=1
        )
        if not runs:
            return []
        last = runs[0].data
        if last.tags[FINGERPRINT] == fingerprint_model(model, job.target):
            return ["The model is the same as in the last run."]
        registry = Registry(client, job.name)
        version = registry.find(last.tags[FINGERPRINT])
        before = version and registry.download(version)
    if not version or not before:
        return ["The last run's model is no longer in MLflow, so the two cannot be compared."]

    turnover = find_turnover(store, version.fingerprint, before, inputs.cells)
    changes = describe_changes(before, model, turnover)
    if last.params.get("knowledge_fingerprint") != _fingerprint_knowledge(job, inputs):
        changes.append("The knowledge file changed.")
    return changes


def track(job: Job, inputs: Inputs, learned: Learned, report: str, stages: Stages) -> Published:
    """Log a run, and register its model unless that is there already."""
    model = learned.model
    fingerprint = fingerprint_model(model, job.target)
    remember_rows(stages.store, fingerprint, model, inputs.cells)
    with tracked_run(job.name, flow_run.name) as run:
        registry = Registry(run.client, job.name)
        version = registry.find(fingerprint) or registry.register(run, model, job.target)
        _log(run, job, inputs, learned)
        run.client.log_text(run.id, report, "report.html")
        run.client.set_tag(run.id, FINGERPRINT, fingerprint)
        run.client.set_tag(run.id, "smallbn.model_version", version.number)
        run.client.set_tag(run.id, "prefect.flow_run", flow_run.id)

        champion, by_hand = registry.champion(), f"smallbn promote {job.name} {version.number}"
        if champion is None:
            registry.set_alias("champion", version.number)
            standing = "It is the champion, since there was none."
        elif version.judged or champion.number == version.number:
            standing = "It was registered before. The champion is version " + champion.number
            standing += "." if champion == version else f". To promote this one: {by_hand}"
        else:
            registry.set_alias("challenger", version.number)
            verdict = _challenge(registry, champion, job, inputs, model, stages)
            run.log(metrics=verdict.metrics)
            if verdict.promote:
                registry.set_alias("champion", version.number)
                standing = f"It replaces version {champion.number} as champion. {verdict.reason}"
            else:
                standing = (
                    f"It is the challenger, and version {champion.number} stays champion. "
                    f"{verdict.reason} To promote it by hand: {by_hand}"
                )
        if not version.judged:
            registry.record_verdict(version, standing)
    return Published(version.number, standing)


def _log(run: Run, job: Job, inputs: Inputs, learned: Learned) -> None:
    record = learned.model.record
    columns = sorted(inputs.cells.columns)
    data = digest((columns, np.sort(fingerprint_rows(inputs.cells, columns))))
    parameters = dict(inputs.config) | job.model_dump(exclude={"name", "settings"})
    parameters["data_fingerprint"] = data
    parameters["knowledge_fingerprint"] = _fingerprint_knowledge(job, inputs)
    curves = {f"convergence/seed_{at}": curve.tolist() for at, curve in enumerate(record.curves)}
    run.log(parameters, learned.metrics, curves)
    source = Dataset(job.name, data, "local", json.dumps({"uri": job.data}))
    run.client.log_inputs(run.id, [DatasetInput(source)])


def _fingerprint_knowledge(job: Job, inputs: Inputs) -> str | None:
    return digest(inputs.knowledge) if job.knowledge else None


def _challenge(
    registry: Registry, champion: Version, job: Job, inputs: Inputs, model: Model, stages: Stages
) -> Verdict:
    def held_out(variables: Sequence[Variable]) -> HeldOut:
        given = inputs.cells, inputs.knowledge, inputs.config, variables
        return out_of_fold(*given, target=job.target, seed=job.seed, map=stages)

    if (holder := registry.download(champion)) is None:
        return no_contest("the champion's files cannot be read")
    turnover = find_turnover(stages.store, champion.fingerprint, holder, inputs.cells)
    return contest(holder, turnover, model, inputs.cells, job.target, held_out)
