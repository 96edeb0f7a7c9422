"""The first stage: a table and a knowledge file become one checked problem."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smallbn.config import Config, read_config
from smallbn.data.columns import Declaration, decide_columns
from smallbn.data.files import Data, describe, read_columns
from smallbn.data.table import Table
from smallbn.data.values import quote, to_text
from smallbn.data.variable import Variable
from smallbn.errors import InputError, suggest
from smallbn.graph.dag import Dag
from smallbn.knowledge.arcs import ArcRules, arc_rules
from smallbn.knowledge.feasibility import check_statements
from smallbn.knowledge.file import Arc, Knowledge, KnowledgeSource, read_graph, read_knowledge
from smallbn.knowledge.language import Constraint, parse_constraint
from smallbn.knowledge.statements import (
    Statement,
    resolve_statements,
    thresholds,
)
from smallbn.parameters.estimators import IGNORE_CONSTRAINTS

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Problem:
    table: Table
    """Variables sorted by name and rows sorted, so that shuffling cannot change a model."""
    arcs: ArcRules
    statements: tuple[Statement, ...] = ()
    implied: tuple[tuple[str, str], ...] = ()
    """The required arcs that come from constraints alone."""


def read_table(
    data: Data,
    knowledge: KnowledgeSource = None,
    *,
    header: bool = True,
    sheet: str | int | None = None,
    **settings: Any,
) -> Table:
    """Read a table and decide what becomes of each column. Rows and columns keep their order.

    The further settings are those of a config: `skip_rows`, `separator`, `decimal`, `encoding`,
    `binning` and `bins`.
    """
    config = read_config({"header": header, "sheet": sheet, **settings})
    told = read_knowledge(knowledge)
    return _table(data, told, [*map(parse_constraint, told.constraints)], config)


def ingest(
    data: Data,
    knowledge: KnowledgeSource,
    config: Config,
    *,
    keep: Sequence[str] = (),
    declared: Sequence[Variable] = (),
    like: Sequence[Variable] = (),
    arcs: Iterable[tuple[str, str]] | None = None,
) -> Problem:
    """Check everything that the user gave, so that the later stages can trust it.

    Columns in `keep` are never left out. `declared` variables are taken as they are, states and
    cuts. `like` holds the whole table's variables when `data` is a fold of it: the fold gets the
    same ones, with the bins learned afresh. `arcs`, if given, is the whole graph.
    """
    told = read_knowledge(knowledge)
    constraints = [parse_constraint(said) for said in told.constraints]
    graph = None if arcs is None else read_graph(arcs)
    table = _table(data, told, constraints, config, keep, declared, like, graph or ())
    if not table.variables:
        raise InputError(
            f"{describe(data)} has no column to learn from: "
            + "; ".join(f"{quote(d.column)} is {d.kind}" for d in table.decisions[:8])
            + ". If it was misread, give --separator; to keep a column, declare its `states`."
        )
    table = _canonical(table)
    statements = resolve_statements(constraints, table.variables, told.variables)
    implied = [Arc(parent, c.child, c.said) for c in constraints for parent in c.parents]
    rules = arc_rules(told, implied, graph, table.variables)
    if statements:
        check_statements(statements, table, Dag.from_matrix(rules.required).order())
        if config.estimator in IGNORE_CONSTRAINTS and not like:
            log.warning("The estimator %s does not apply the constraints.", config.estimator)
    stated = {(arc.source, arc.target) for arc in (*told.require, *(graph or ()))}
    pairs = sorted({(arc.source, arc.target) for arc in implied} - stated)
    return Problem(table, rules, statements, tuple(pairs))


def _table(
    data: Data,
    told: Knowledge,
    constraints: Sequence[Constraint],
    config: Config,
    keep: Sequence[str] = (),
    declared: Sequence[Variable] = (),
    like: Sequence[Variable] = (),
    graph: Sequence[Arc] = (),
) -> Table:
    cells, columns = read_columns(data, config)
    place = describe(cells)
    asked = [*map(to_text, keep), *(variable.name for variable in (*declared, *like))]
    needed = [*((name, place) for name in asked), *_needed(told, constraints, graph)]
    named = _check_names(columns, cells.attrs.get("left_out", ()), told, needed)
    if like:
        columns = {name: column for name, column in columns.items() if name in asked}

    declarations = defaultdict(Declaration, told.variables)
    for event in (event for constraint in constraints for event in constraint.events):
        said = declarations[event.name]
        declarations[event.name] = replace(said, thresholds=(*said.thresholds, *thresholds(event)))
    earlier = data if isinstance(data, Table) else Table((), np.zeros((0, 0), np.int8))
    given = [v for v in earlier.variables if v.name not in told.variables]
    for variable in (*given, *(v for v in like if not v.cuts), *declared):
        declarations[variable.name] = replace(declarations[variable.name], variable=variable)
    for variable in like:
        declarations[variable.name] = replace(declarations[variable.name], fallback=variable.cuts)
    table = decide_columns(columns, len(cells), declarations, named, config, place)
    fresh = {d.column: d for d in table.decisions if d.column in told.variables}
    decisions = tuple(fresh.get(decision.column, decision) for decision in earlier.decisions)
    return replace(table, decisions=decisions) if decisions else table


def _check_names(
    columns: Collection[str],
    gone: Collection[str],
    told: Knowledge,
    needed: Sequence[tuple[str, str]],
) -> set[str]:
    """Every name that was given, each of which must be a column."""
    for name, place in needed:
        if (said := told.variables.get(name)) and said.ignore:
            raise InputError(f"{place}: {name!r} is needed, but ignored at {said.source}.")
    named = [*needed, *(pair for pair in _mentioned(told) if pair[0] not in gone)]
    for name, place in named:
        if name not in columns:
            hint = suggest(name, columns)
            raise InputError(f"{place}: there is no column {quote(name)}. {hint}")
    return {name for name, _ in named}


def _needed(
    told: Knowledge, constraints: Sequence[Constraint], graph: Sequence[Arc]
) -> Iterator[tuple[str, str]]:
    """Names that must become variables, each with the place that says so."""
    for arc in (*told.require, *told.believe, *graph):
        yield from ((name, arc.said.place) for name in (arc.source, arc.target))
    for constraint in constraints:
        yield from ((n, constraint.said.place) for n in (constraint.child, *constraint.parents))


def _mentioned(told: Knowledge) -> Iterator[tuple[str, str]]:
    yield from ((name, said.source) for name, said in told.variables.items())
    yield from ((name.text, name.place) for tier in told.tiers for name in tier)
    yield from ((name, a.said.place) for a in told.forbid for name in (a.source, a.target))


def _canonical(table: Table) -> Table:
    names = table.names
    order = sorted(range(len(names)), key=names.__getitem__)
    codes = np.ascontiguousarray(table.codes.T.take(order, axis=0).T)
    codes.view(f"S{len(order)}").sort(axis=0)
    return Table(
        tuple([table.variables[v] for v in order]), np.asfortranarray(codes), table.decisions
    )
