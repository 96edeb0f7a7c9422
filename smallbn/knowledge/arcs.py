"""What the expert said about the graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from smallbn.arrays import Flags, Floats
from smallbn.data.limits import MAX_PARENTS, MAX_TABLE_CELLS
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.graph.dag import Dag
from smallbn.knowledge.file import Arc, Knowledge, Said, clash

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class ArcRules:
    """Square matrices whose rows are sources and whose columns are targets. Never contradictory."""

    required: Flags
    """Includes the arcs that constraints imply."""
    forbidden: Flags
    """Includes the diagonal and the arcs that the tiers rule out."""
    believed: Floats
    """Prior probabilities strictly between 0 and 1; NaN where the expert gave none."""

    @property
    def fix_the_graph(self) -> bool:
        return bool((self.required | self.required.T | self.forbidden).all())

    @classmethod
    def free(cls, count: int) -> "ArcRules":
        shape = (count, count)
        return cls(np.zeros(shape, np.bool_), np.eye(count, dtype=np.bool_), np.full(shape, np.nan))


def arc_rules(
    knowledge: Knowledge,
    implied: Sequence[Arc],
    graph: Sequence[Arc] | None,
    variables: Sequence[Variable],
) -> ArcRules:
    """`graph`, if given, is the whole graph. Arcs of ignored columns are passed over."""
    positions = {variable.name: position for position, variable in enumerate(variables)}
    rules = ArcRules.free(len(variables))

    def by_pair(arcs: Sequence[Arc]) -> dict[Pair, Arc]:
        known = (a for a in reversed(arcs) if a.source in positions and a.target in positions)
        return {(positions[arc.source], positions[arc.target]): arc for arc in known}

    certain = [arc for arc in knowledge.believe if arc.probability == 1]
    impossible = [arc for arc in knowledge.believe if arc.probability == 0]
    required = by_pair([*knowledge.require, *certain, *implied, *(graph or ())])
    forbidden = by_pair([*knowledge.forbid, *impossible])
    tiers = _tiers(knowledge, positions)
    if tiers:
        ranks = np.full(len(variables), np.nan)
        ranks[list(tiers)] = [rank for rank, _ in tiers.values()]
        rules.forbidden[np.greater.outer(ranks, ranks)] = True
    for pair in forbidden:
        rules.forbidden[pair] = True

    def check_allowed(pair: Pair, arc: Arc, how: str) -> None:
        name = f"{arc.source} -> {arc.target}"
        if pair[0] == pair[1]:
            raise arc.said.error(f"{name} joins a variable to itself. Remove it.")
        if pair in forbidden:
            raise clash(f"{name} is both {how} and forbidden.", [arc.said, forbidden[pair].said])
        if rules.forbidden[pair]:
            entries = [arc.said, tiers[pair[1]][1], tiers[pair[0]][1]]
            raise clash(f"{name} is {how}, but runs to an earlier tier.", entries)

    given = by_pair(graph or ())
    for pair, arc in required.items():
        check_allowed(pair, arc, "required")
        if graph is not None and pair not in given:
            raise arc.said.error(
                f"this needs the arc {arc.source} -> {arc.target}. Add it to the arcs given to fit."
            )
        rules.required[pair] = True
    if required:
        _check_required(Dag.from_matrix(rules.required), required, variables)
    if graph is not None:
        rules.forbidden[:] = ~rules.required
        return rules

    believed = _beliefs(knowledge, by_pair(knowledge.believe), positions)
    for pair, arc in believed.items():
        back = required.get(pair[::-1])
        if arc.probability > 0.5:
            check_allowed(pair, arc, "believed")
            if back:
                raise clash("An arc is believed against a required one.", [arc.said, back.said])
        elif arc.probability < 0.5 and pair in required:
            raise clash("An arc is both required and doubted.", [required[pair].said, arc.said])
        if not (rules.required[pair] or rules.forbidden[pair] or back):
            rules.believed[pair] = arc.probability
    if believed:
        _check_believed_cycles(rules, believed | required)
    return rules


def _check_believed_cycles(rules: ArcRules, arcs: dict[Pair, Arc]) -> None:
    """Some arc of a cycle must be absent, so their doubts must add up to at least 1."""
    import networkx

    doubts = np.where(rules.required, 0, 1 - rules.believed)
    graph = networkx.DiGraph((*pair, {"weight": doubts[pair]}) for pair in arcs if doubts[pair] < 1)
    for source, target in graph.edges:
        # As elsewhere, a faint belief gives way to what is required.
        if 0 < doubts[source, target] < 0.5:
            lengths, paths = networkx.single_source_dijkstra(graph, target, cutoff=1)
            if lengths.get(source, 1) + doubts[source, target] < 1 - 1e-9:
                entries = [arcs[pair].said for pair in pairwise([source, *paths[source]])]
                raise clash("These arcs form a cycle, so they cannot all be this likely.", entries)


def _tiers(knowledge: Knowledge, positions: dict[str, int]) -> dict[int, tuple[int, Said]]:
    tiers: dict[int, tuple[int, Said]] = {}
    for rank, tier in enumerate(knowledge.tiers):
        for name in tier:
            if name.text in positions:
                said = Said(f"{name.text} in tier {rank + 1}", name.line, name.place)
                first_rank, first = tiers.setdefault(positions[name.text], (rank, said))
                if first_rank != rank:
                    raise clash(f"{name.text!r} stands in two tiers.", [first, said])
    return tiers


def _beliefs(
    knowledge: Knowledge, believed: dict[Pair, Arc], positions: dict[str, int]
) -> dict[Pair, Arc]:
    for arc in knowledge.believe:
        source, target = positions[arc.source], positions[arc.target]
        same, back = believed[source, target], believed.get((target, source))
        if same.probability != arc.probability:
            raise clash("One arc has two probabilities.", [same.said, arc.said])
        if back and source != target and arc.probability + back.probability > 1:
            reason = (
                "An arc runs one way only, so these probabilities cannot add up to more than 1."
            )
            raise clash(reason, [arc.said, back.said])
    return believed


def _check_required(dag: Dag, required: dict[Pair, Arc], variables: Sequence[Variable]) -> None:
    try:
        dag.order()
    except CycleError as error:
        cycle = error.args[1]
        path = " -> ".join(variables[v].name for v in cycle)
        entries = [required[pair].said for pair in pairwise(cycle)]
        raise clash(f"The required arcs form the cycle {path}.", entries) from None
    for child, parents in enumerate(dag.parents):
        cells = math.prod(len(variables[v].states) for v in (*parents, child))
        if cells > MAX_TABLE_CELLS:
            raise InputError(
                f"{required[parents[-1], child].said.place}: the {len(parents)} required parents "
                f"of {variables[child].name!r} give it a table of {cells:,} probabilities; the "
                f"limit is {MAX_TABLE_CELLS:,}. Require fewer parents, or use fewer states."
            )
        if len(parents) > MAX_PARENTS:
            raise required[parents[-1], child].said.error(
                f"{variables[child].name!r} has {len(parents)} required parents; the limit is "
                f"{MAX_PARENTS}. Require fewer."
            )
