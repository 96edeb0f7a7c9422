"""The report: one HTML file that needs no network. Templates escape all of the user's text."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache

import jinja2
import numpy as np

from smallbn.arrays import Floats
from smallbn.evaluation.summary import Evaluation
from smallbn.model import Model
from smallbn.network.drawing import arc, percent
from smallbn.parameters.estimators import IGNORE_CONSTRAINTS
from smallbn.report import content


def render(model: Model, evaluation: Evaluation | None = None, changes: Sequence[str] = ()) -> str:
    """`changes` are sentences about what differs from the previous run."""
    evaluation = evaluation or Evaluation(skipped="none was asked for.")
    target = evaluation.target.name if evaluation.target else None
    links = content.links(model)
    environment = _environment()
    script = "\n".join(environment.get_template(n).render() for n in ("inference.js", "page.js"))
    in_file = {decision.column: at for at, decision in enumerate(model.decisions)}
    order = sorted(range(len(model.names)), key=lambda v: in_file.get(model.names[v], v))
    return environment.get_template("report.html").render(
        model=model,
        record=model.record,
        evaluation=evaluation,
        changes=changes,
        obeyed=model.record.config.estimator not in IGNORE_CONSTRAINTS,
        target=target,
        order=sorted(order, key=lambda v: model.names[v] != target),
        drawing=model.draw(target),
        links=links,
        findings=content.findings(model, links, target),
        tables=[content.table_view(model, v) for v in range(len(model.variables))],
        curves=_thin(model.record.curves),
        network=content.for_script(model),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _thin(curves: Sequence[Floats]) -> list[list[tuple[int, float]]]:
    """At most 100 steps of each curve, with their finite scores."""
    thinned = []
    for curve in curves:
        steps = np.flatnonzero(np.isfinite(curve))
        if len(steps) > 1:
            steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), 100)).astype(int)]
            thinned.append(list(zip(steps.tolist(), curve[steps].tolist(), strict=True)))
    return thinned


def _sampled(probability: float, certain: bool) -> str:
    """A share of sampled graphs, which cannot show that a link is certain or impossible."""
    return percent(probability if certain else min(max(probability, 0.001), 0.999))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("smallbn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "sampled": _sampled, "of": _count, "shown": format}
    environment.globals |= {"arc": arc, "WELL_SUPPORTED": content.WELL_SUPPORTED}
    return environment
