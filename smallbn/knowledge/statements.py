"""Statements about probabilities, as linear relations between rows of one variable's table."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smallbn.arrays import MISSING, Flags, Floats
from smallbn.data.columns import Declaration
from smallbn.data.limits import MAX_CONSTRAINED_CELLS
from smallbn.data.ordering import rising_states
from smallbn.data.values import format_number, parse_number, quote
from smallbn.data.variable import Variable
from smallbn.errors import InputError, choose
from smallbn.knowledge.file import Said, clash, read_knowledge
from smallbn.knowledge.language import Comparison, Constraint, Event, Influence, parse_constraint

_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True, eq=False)
class Statement:
    """For each relation, `lower <= sum(weights[condition] @ P(child | condition)) <= upper`."""

    said: Said
    child: int
    parents: tuple[int, ...]
    """The parents that the statement names, ascending."""
    conditions: Flags
    """The named parents' states that each condition allows. Axes: condition, each named parent."""
    weights: Floats
    """Axes: relation, condition, the child's state."""
    lower: Floats
    upper: Floats
    quantities: tuple[str, ...]
    """What each relation bounds, in words."""
    everywhere: bool
    """Holds for each configuration of further parents, rather than for their average."""

    @property
    def text(self) -> str:
        return self.said.text


def parse_statements(texts: Iterable[str], variables: Sequence[Variable]) -> tuple[Statement, ...]:
    """Statements from their text alone, for work on a single table."""
    constraints = read_knowledge({"constraints": list(texts)}).constraints
    return resolve_statements([parse_constraint(said) for said in constraints], variables, {})


def resolve_statements(
    constraints: Sequence[Constraint],
    variables: Sequence[Variable],
    declarations: Mapping[str, Declaration],
) -> tuple[Statement, ...]:
    positions = {variable.name: position for position, variable in enumerate(variables)}
    influences: dict[tuple[str, str], Influence] = {}
    spanned: dict[int, set[int]] = defaultdict(set)
    statements = []
    for constraint in constraints:
        try:
            child = choose("variable", constraint.child, positions)
            named = tuple(sorted(choose("variable", p, positions) for p in constraint.parents))
            if child in named:
                raise InputError(f"{constraint.child!r} cannot be its own parent.")
            family = [_Axis(variables[v], declarations) for v in (*named, child)]
            spanned[child].update(named)
            _check_size([variables[v] for v in (*spanned[child], child)])
            if isinstance(constraint, Comparison):
                statements.append(_comparison(constraint, child, named, family))
                continue
            statements.append(_influence(constraint, child, named, family))
        except InputError as error:
            raise constraint.said.error(str(error)) from None
        first = influences.setdefault((constraint.cause, constraint.child), constraint)
        if first.sign != constraint.sign:
            raise clash("An influence cannot run both ways.", [first.said, constraint.said])
    return tuple(statements)


def _check_size(family: Sequence[Variable]) -> None:
    """`family` ends with the child."""
    cells = math.prod(len(variable.states) for variable in family)
    if cells > MAX_CONSTRAINED_CELLS:
        raise InputError(
            f"the constraints on {family[-1].name!r} span a table of {cells:,} probabilities; "
            f"the limit is {MAX_CONSTRAINED_CELLS:,}. Name fewer parents, or use fewer states."
        )


def thresholds(event: Event) -> list[float]:
    """The cut points that an event such as `Age >= 60` or `Age = 40 to <60` presupposes."""
    if event.test in _TESTS:
        parts: Sequence[str] = [event.state]
    else:
        label = re.fullmatch(r"(?:<|>=) ?(\S+)|(\S+) to <(\S+)", event.state)
        parts = [part for part in label.groups() if part] if label else []
    return [n.value for n in map(parse_number, parts) if n and math.isfinite(n.value)]


@dataclass(frozen=True)
class _Axis:
    variable: Variable
    declarations: Mapping[str, Declaration]

    def __len__(self) -> int:
        return len(self.variable.states)

    def rising(self) -> list[int]:
        name, states = self.variable.name, self.variable.states
        said = self.declarations.get(name, Declaration())
        if set(said.states) == set(states):  # A true network may list them in another order.
            order = None if said.ordered is False else [states.index(s) for s in said.states]
        else:
            order = rising_states(self.variable)
        if order is None:
            shown = ", ".join(states[:6]) + ", ..." * (len(states) > 6)
            raise InputError(
                f"the states of {name!r} have no known order. List them from lowest to highest "
                f"under `variables`, as in `{name}: {{states: [{shown}]}}`."
            )
        return order

    def select(self, event: Event) -> Flags:
        """The states that an event allows."""
        variable, positions = self.variable, np.arange(len(self))
        if variable.cuts and (cuts := thresholds(event)):
            if event.test in _TESTS and event.state.startswith("<"):
                raise InputError(f"{event} has two signs. Compare {variable.name!r} with a number.")
            edges = np.array([-math.inf, *variable.cuts, math.inf])
            if event.test in ("<=", ">") or not set(cuts) <= set(variable.cuts):
                points = ", ".join(map(format_number, variable.cuts))
                raise InputError(
                    f"{event} would split a bin. {variable.name!r} is cut at {points}, and a bin "
                    "includes its lower edge: use < or >= with a cut point."
                )
            below = "<" in (event.test, event.state[0])
            low, high = (-math.inf, cuts[0]) if below else (*cuts, math.inf)[:2]
            return np.asarray(((edges[:-1] >= low) & (edges[1:] <= high)) ^ (event.test == "!="))
        state = variable.code(event.state)
        if state == MISSING:
            raise InputError(
                f"{quote(event.state)} marks a missing {variable.name!r}, not a state."
            )
        if event.test in _TESTS:
            ranks = np.argsort(self.rising())
            return np.asarray(_TESTS[event.test](ranks, ranks[state]))
        return np.asarray((positions == state) ^ (event.test == "!="))


def _comparison(
    comparison: Comparison, child: int, named: tuple[int, ...], family: list[_Axis]
) -> Statement:
    *parents, own = family
    shape = [len(axis) for axis in parents]
    names = [axis.variable.name for axis in parents]
    conditions: dict[bytes, Flags] = {}
    places = {}
    for term in comparison.terms:
        allowed = np.ones(shape, dtype=np.bool_)
        for event in term.given:
            axis = names.index(event.name)
            allowed.swapaxes(axis, 0)[~parents[axis].select(event)] = False
        if not allowed.any():
            raise InputError(f"the condition of {term} can never hold.")
        conditions[allowed.tobytes()] = allowed
        places[term] = list(conditions).index(allowed.tobytes())
    weights: Floats = np.zeros((len(comparison.relations), len(conditions), len(own)))
    for row, relation in zip(weights, comparison.relations, strict=True):
        for term, factor in relation.factors.items():
            row[places[term]] += factor * own.select(term.event)
    masks = np.array(list(conditions.values()))
    bounds = np.array([(r.lower, r.upper) for r in comparison.relations])
    quantities = tuple(map(str, comparison.relations))
    if comparison.always and masks.sum() > len(masks):
        if len(masks) > 1:
            raise InputError("after `always`, each term must give one state of the same parents.")
        rows = np.flatnonzero(masks)  # The statement holds in each row that its condition allows.
        masks = np.equal.outer(rows, np.arange(masks.size)).reshape(-1, *shape)
        weights = np.asarray(np.kron(np.eye(len(rows))[:, :, None], weights), np.float64)
        bounds, quantities = np.tile(bounds, (len(rows), 1)), quantities * len(rows)
    lower, upper = np.array(bounds.T)
    said, always = comparison.said, comparison.always
    return Statement(said, child, named, masks, weights, lower, upper, quantities, always)


def _influence(
    influence: Influence, child: int, named: tuple[int, ...], family: list[_Axis]
) -> Statement:
    """Stochastic dominance: each step up in the cause moves every upper tail the same way."""
    cause, effect = family
    steps, levels = cause.rising(), effect.rising()
    if min(len(steps), len(levels)) < 2:
        raise InputError("a variable with one state can neither rise nor fall. List its `states`.")
    weights: Floats = np.zeros((len(steps) - 1, len(levels) - 1, len(steps), len(levels)))
    quantities = []
    for step, level in np.ndindex(weights.shape[:2]):
        low, high, tail = steps[step], steps[step + 1], levels[level + 1 :]
        weights[step, level, high, tail], weights[step, level, low, tail] = 1, -1
        event = Event(
            influence.child, ">=" if len(tail) > 1 else "=", effect.variable.states[tail[0]]
        )
        before, after = cause.variable.states[low], cause.variable.states[high]
        quantities.append(
            f"the change in P({event}) as {influence.cause} goes from {before} to {after}"
        )
    zero, far = np.zeros(len(quantities)), np.full(len(quantities), math.inf)
    lower, upper = (zero, far) if influence.sign > 0 else (-far, zero)
    conditions = np.eye(len(steps), dtype=np.bool_)
    weights = weights.reshape(-1, len(steps), len(levels))
    return Statement(
        influence.said, child, named, conditions, weights, lower, upper, tuple(quantities), True
    )
