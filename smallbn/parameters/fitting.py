"""Estimate the tables of every graph of a model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from smallbn.arrays import Floats, Ints, starts
from smallbn.data.variable import Variable
from smallbn.knowledge.region import shapes_of
from smallbn.knowledge.statements import Statement
from smallbn.parameters.adaptive import sample_weight
from smallbn.parameters.ancestry import parent_joints
from smallbn.parameters.batch import Batch, Estimate
from smallbn.parameters.constrained import Ensemble
from smallbn.parameters.estimators import ESTIMATORS, IGNORE_CONSTRAINTS, PLAIN_WHEN_FREE
from smallbn.parameters.family import Counted, Families
from smallbn.parameters.feedback import Feedback, give_feedback

_DRAWS = 40
"""Enough to see that a statement was not needed."""


@dataclass(frozen=True, eq=False)
class Fitted:
    families: Families
    members: Ints
    """Axes: graph, variable. Positions in `families`."""
    feedback: tuple[Feedback, ...]
    metrics: dict[str, float]
    """The adaptive blend's weights, averaged over the best network's (constrained) tables."""


def fit_tables(
    counted: Counted,
    members: Ints,
    variables: Sequence[Variable],
    statements: Sequence[Statement],
    estimator: str,
    seed: int,
) -> Fitted:
    """`members[graph, variable]` is a family of `counted`. Graph 0 is the one best network."""
    index, counts, prior = counted
    lengths, alphas = index.row_lengths(), counts + prior
    firsts = starts(lengths)[:-1]
    rows, strengths = np.add.reduceat(counts, firsts), np.add.reduceat(alphas, firsts)
    free = Families(index, alphas / strengths.repeat(lengths), rows, strengths)
    if estimator in PLAIN_WHEN_FREE and not statements:
        return Fitted(free, members, (), {})

    random = np.random.default_rng(seed)
    most_parents = int((index.parents[members[0]] >= 0).sum(axis=1).max())
    sufficiency = sample_weight(float(free[members[0, 0]].rows.sum()), len(variables), most_parents)

    def estimate(batch: Batch) -> Estimate:
        return ESTIMATORS[estimator](replace(batch, sample_weight=sufficiency), random)

    cpts, by_family = _fit_freely(counted, estimate)
    free = replace(free, cpts=cpts)
    weights = {name: values[members[0]].tolist() for name, values in by_family.items()}
    if not statements:
        return Fitted(free, members, (), _metrics(weights))

    sizes, unbound = index.sizes.tolist(), list(free)
    each = [*map(counted.family, range(len(free)))]
    families, final = unbound, members
    if estimator not in IGNORE_CONSTRAINTS:
        ensemble = Ensemble(each, unbound, members, shapes_of(statements, sizes), estimate)
        ensemble.constrain()
        families, final, weights = ensemble.families, ensemble.members, ensemble.weights

    joints = parent_joints(families, final, {final[0, s.child]: [0] for s in statements})
    estimates = {}
    for child, number in Counter(statement.child for statement in statements).items():
        own = unbound[members[0, child]]
        draws = own.sample(_DRAWS if number > 1 else 0, random)
        estimates[child] = np.concatenate([[families[final[0, child]].cpt, own.cpt], draws])
    feedback = [
        give_feedback(
            s,
            variables[s.child].name,
            each[members[0, s.child]],
            estimates[s.child],
            joints[final[0, s.child]],
        )
        for s in statements
    ]
    return Fitted(Families.of(sizes, families), final, tuple(feedback), _metrics(weights))


def _metrics(weights: Mapping[str, Sequence[float]]) -> dict[str, float]:
    return {f"adaptive_{name}_weight": fmean(values) for name, values in weights.items()}


def _fit_freely(
    counted: Counted, estimate: Callable[[Batch], Estimate]
) -> tuple[Floats, dict[str, Floats]]:
    """Without constraints rows are independent, so tables of one width are estimated together."""
    index, counts, prior = counted
    widths, cpts = index.sizes[index.children], np.empty(len(counts))
    weights: dict[str, Floats] = defaultdict(lambda: np.zeros(len(widths)))
    for width in sorted(set(widths.tolist())):
        alike = widths == width
        cells, rows = alike.repeat(np.diff(index.starts)), np.diff(index.row_starts)[alike]
        seen, pseudo = (values[cells].reshape(-1, 1, width) for values in (counts, prior))
        found = estimate(Batch(seen, pseudo, starts(rows)[:-1]))
        cpts[cells] = found.cpt.ravel()
        for name, values in found.weights.items():
            weights[name][alike] = values
    return cpts, dict(weights)
