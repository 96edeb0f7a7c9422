"""A network as a file states it, and the checks that every format shares."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError
from itertools import accumulate, chain
from math import prod
from operator import floordiv

import numpy as np

from smallbn.arrays import starts
from smallbn.data.variable import Variable
from smallbn.errors import InputError, suggest
from smallbn.graph.dag import Dag
from smallbn.network.network import Network

MOST_STATES = 127
MOST_TABLE_CELLS = 2**24
ROUNDING = 0.0201
"""How far from 1 a row may sum: two decimals for each of four states."""


@dataclass
class Draft:
    """Readers declare every variable, then give every table, then call `network`."""

    states: dict[str, Sequence[str]] = field(default_factory=dict)
    parents: dict[str, Sequence[str]] = field(default_factory=dict)
    tables: dict[str, Sequence[float]] = field(default_factory=dict)

    def declare(self, name: str, states: Sequence[str]) -> None:
        if not name:
            raise InputError("a variable has no name.")
        if name in self.states:
            raise InputError(f"variable {name!r} is declared twice.")
        if not 1 <= len(states) <= MOST_STATES:
            raise InputError(f"{name!r} has {len(states)} states; 1 to {MOST_STATES} are allowed.")
        if not all(states):
            raise InputError(f"a state of {name!r} has no name.")
        refuse_repeats(states, f"the states of {name!r}")
        self.states[name] = states

    def shape(self, name: str, parents: Sequence[str]) -> list[int]:
        """The shape of a table: an axis for each parent, then the variable's own."""
        family = [*parents, name]
        for member in family:
            if member not in self.states:
                hint = suggest(member, self.states) if self.states else ""
                raise InputError(f"{member!r} is not a declared variable. {hint}")
        refuse_repeats(family, f"{name!r} and its parents")
        shape = [len(self.states[member]) for member in family]
        if prod(shape) > MOST_TABLE_CELLS or len(shape) > 32:
            raise InputError(
                f"the table of {name!r} is too large: the limits are {MOST_TABLE_CELLS:,} "
                "probabilities and 31 parents."
            )
        return shape

    def define(self, name: str, parents: Sequence[str], values: Sequence[float]) -> None:
        """In `values` the variable's own state changes fastest, and the first parent's slowest."""
        cells = prod(self.shape(name, parents))
        if name in self.tables:
            raise InputError(f"{name!r} has two tables.")
        if len(values) != cells:
            raise InputError(f"the table of {name!r} has {len(values)} numbers and needs {cells}.")
        self.parents[name], self.tables[name] = parents, values

    def network(self, *, weights: bool = False) -> Network:
        """With `weights`, a row may have any positive sum."""
        if not self.states:
            raise InputError("no variables are declared.")
        names = list(self.states)
        for name in names:
            if name not in self.tables:
                raise InputError(f"{name!r} has no table of probabilities.")
        positions = {name: position for position, name in enumerate(names)}
        dag = Dag(tuple(tuple([positions[p] for p in self.parents[name]]) for name in names))
        try:
            # Most files list parents first, and then no cycle is possible.
            if any(parents and max(parents) > v for v, parents in enumerate(dag.parents)):
                dag.order()
        except CycleError as error:
            cycle = " -> ".join(names[v] for v in error.args[1])
            raise InputError(f"the arcs form a cycle: {cycle}.") from None

        sizes = [len(states) for states in self.states.values()]
        cells = [len(self.tables[name]) for name in names]
        ends = list(accumulate(cells, initial=0))
        values = np.fromiter(chain.from_iterable(self.tables[name] for name in names), np.float64)
        lengths = np.array(sizes).repeat(list(map(floordiv, cells, sizes)))
        rows = starts(lengths)[:-1]
        with np.errstate(all="ignore"):
            sums = np.add.reduceat(values, rows)
        sound = np.isfinite(sums) & (sums > 0) if weights else abs(sums - 1) <= ROUNDING
        sound &= np.minimum.reduceat(values, rows) >= 0
        if not sound.all():
            start = rows[sound.argmin()]
            v = int(np.searchsorted(ends, start, side="right")) - 1
            raise InputError(
                f"row {(start - ends[v]) // sizes[v] + 1} of the table of {names[v]!r} is "
                f"{values[start : start + sizes[v]].tolist()}. Probabilities must not be negative, "
                "and must sum to 1."
            )
        values /= sums.repeat(lengths)

        variables = [Variable(name, tuple(states)) for name, states in self.states.items()]
        cpts = [
            values[start:end].reshape([*(sizes[parent] for parent in parents), size])
            for start, end, parents, size in zip(ends, ends[1:], dag.parents, sizes, strict=False)
        ]
        return Network(tuple(variables), dag, tuple(cpts))


def decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = 1 + content.count(b"\n", 0, error.start)
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def numbers(words: Sequence[str], name: str) -> list[float]:
    try:
        return list(map(float, words))
    except ValueError as error:
        word = str(error).partition(": ")[2][:40]
        raise InputError(f"the table of {name!r} holds {word}, which is not a number.") from None


def refuse_repeats(names: Sequence[str], among: str) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"{Counter(names).most_common(1)[0][0]!r} appears twice among {among}.")
