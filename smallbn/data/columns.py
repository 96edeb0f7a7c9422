"""Turn raw columns into variables, by what was declared and otherwise by what they hold."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from smallbn.arrays import MISSING
from smallbn.config import Config
from smallbn.data.binning import (
    BINNINGS,
    Cuts,
    Measurements,
    bin_codes,
    bin_labels,
    bins_for,
    cuts_of,
)
from smallbn.data.kinds import Reading, read_column
from smallbn.data.limits import MAX_STATES, MAX_VARIABLES
from smallbn.data.table import Column, Decision, Table
from smallbn.data.values import spelling
from smallbn.data.variable import Variable
from smallbn.errors import InputError, choose

_USED = ("unordered", "ordered", "numeric")


@dataclass(frozen=True)
class Declaration:
    """What the expert said about one column."""

    states: tuple[str, ...] = ()
    ordered: bool | None = None
    bins: int | None = None
    cuts: Cuts = ()
    missing: tuple[str, ...] = ()
    ignore: bool = False
    source: str = ""
    """Where this was said, for messages."""
    thresholds: Cuts = ()
    """Cut points that the constraints rely on, and that learned bins must therefore have."""
    variable: Variable | None = None
    """The finished variable, if a true network or an earlier model supplies it."""
    fallback: Cuts = ()
    """In a fold, the whole table's cuts: the column is binned even if few numbers are left."""


_NOTHING = Declaration()


def decide_columns(
    columns: Mapping[str, Column],
    rows: int,
    declarations: Mapping[str, Declaration],
    keep: Collection[str],
    config: Config,
    place: str,
) -> Table:
    """Columns in `keep` are left out only if they are declared ignored."""
    binning = choose("binning", config.binning, BINNINGS)
    readings, variables, codes, measured = {}, {}, {}, {}
    for name, column in columns.items():
        said = declarations.get(name, _NOTHING)
        try:
            reading = readings[name] = _read(name, column, said, name in keep)
            if reading.kind not in _USED:
                continue
            variables[name] = _variable(name, reading, said)
            if variables[name].states:
                codes[name] = column.encode(variables[name])
            else:
                measured[name] = _measurements(column, reading, said.bins or config.bins)
        except InputError as error:
            source = f" See {said.source}." if said.source else ""
            raise InputError(f"{place}: {error}{source}") from None
        if len(variables) > MAX_VARIABLES:
            raise InputError(
                f"{place} has more than {MAX_VARIABLES} variables, the limit. "
                "Remove some columns, or `ignore` them in the knowledge file."
            )

    names = sorted(measured)  # So that the order of the columns cannot change a cut.
    found = binning([measured[name] for name in names], [codes[name] for name in sorted(codes)])
    for name, learned in zip(names, found, strict=True):
        cuts = _through(learned, declarations.get(name, _NOTHING).thresholds)
        variables[name] = replace(variables[name], states=bin_labels(cuts), cuts=cuts)
        codes[name] = bin_codes(measured[name].values, cuts)

    stacked = np.array([codes[name] for name in variables], dtype=np.int8)
    stacked = stacked.reshape(len(variables), rows)
    blanks = dict(
        zip(variables, (stacked == MISSING).sum(axis=1, dtype=np.int32).tolist(), strict=True)
    )
    decisions = tuple(
        Decision(name, reading.kind, name in variables, blanks.get(name, 0), reading.note)
        for name, reading in readings.items()
    )
    return Table(tuple(variables.values()), stacked.T, decisions)


def _read(name: str, column: Column, said: Declaration, keep: bool) -> Reading:
    if said.ignore:
        return Reading("ignored", "as declared")
    if known := said.variable:
        return Reading("numeric" if known.cuts else _kind(known.ordered), "as declared")
    if said.states:
        ordered = said.ordered is not False
        return Reading(_kind(ordered), "as declared", said.states, ordered)
    binned = bool(said.bins or said.cuts or said.fallback)
    if column.categories is not None and (cuts := cuts_of(column.texts)):
        if said.cuts not in ((), cuts):
            raise InputError(f"{name!r} is binned already, at other cut points. Give raw numbers.")
        return Reading("numeric", "binned already", tuple(column.texts))
    if column.categories is not None and not binned:
        states = [text for text in column.texts if text]
        if said.missing:
            states = [s for s in states if spelling(s) not in map(spelling, said.missing)]
        ordered = bool(column.categories.ordered)
        reading = Reading(_kind(ordered), "categories", tuple(dict.fromkeys(states)), ordered)
    else:
        reading = read_column(name, column, said.missing, binned)
    if reading.kind not in _USED and keep:
        kind = _kind(reading.ordered) if reading.values is None else "numeric"
        reading = replace(reading, kind=kind, note=f"kept because it is named; {reading.note}")
    if said.ordered is not None and reading.kind in ("ordered", "unordered"):
        if said.ordered and not reading.ordered and column.categories is None:
            raise InputError(f"the order of {name!r} is not known. List its `states` in order.")
        reading = replace(reading, kind=_kind(said.ordered), ordered=said.ordered)
    return reading


def _kind(ordered: bool) -> str:
    return "ordered" if ordered else "unordered"


def _variable(name: str, reading: Reading, said: Declaration) -> Variable:
    """A variable whose cuts are still to be learned has no states."""
    if said.variable:
        variable = replace(said.variable, missing=said.missing) if said.missing else said.variable
    elif reading.kind == "numeric":
        cuts = said.cuts or cuts_of(reading.states)
        blank = reading.values is not None and not np.isfinite(reading.values).any()
        if blank and not (cuts := cuts or said.fallback):
            raise InputError(f"{name!r} has no numbers to bin. Give cut points as `bins`.")
        states = bin_labels(cuts) if cuts else ()
        variable = Variable(name, states, True, cuts, said.missing, reading.unit)
    elif reading.states:
        variable = Variable(name, reading.states, reading.ordered, missing=said.missing)
    else:
        raise InputError(f"{name!r} has no values. List its `states` in the knowledge file.")
    if len(variable.states) > MAX_STATES:
        raise InputError(
            f"{name!r} has {len(variable.states):,} states; the limit is {MAX_STATES}. "
            "Group them, or `ignore` the column in the knowledge file."
        )
    return variable


def _measurements(column: Column, reading: Reading, bins: int | None) -> Measurements:
    assert reading.values is not None
    values = np.append(reading.values, np.nan)[column.index]
    return Measurements(values, bins or bins_for(int(np.isfinite(values).sum())))


def _through(learned: Cuts, thresholds: Cuts) -> Cuts:
    """Each threshold takes the place of the nearest learned cut."""
    rest = list(learned)
    for threshold in sorted(set(thresholds))[: len(learned)]:
        del rest[int(np.argmin(np.abs(np.array(rest) - threshold)))]
    return tuple(sorted({*rest, *thresholds}))
