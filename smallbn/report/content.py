"""What the report says about links and tables, as plain values for the page to lay out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smallbn.arrays import Floats, Ints
from smallbn.model import Model
from smallbn.network.inference import TooLargeError
from smallbn.parameters.family import Family

LEVEL = 0.9
WELL_SUPPORTED, POSSIBLE = 0.8, 0.3
MOST_TABLE_CELLS, MOST_FINDINGS = 2000, 4


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    probability: float
    """Of an arc in either direction."""
    forward: float
    backward: float
    drawn: bool
    required: bool
    undecided: bool


@dataclass(frozen=True)
class Finding:
    """The state of `outcome` whose probability differs most between two states of `factor`."""

    link: Link
    outcome: str
    state: str
    factor: str
    high: tuple[str, float]
    low: tuple[str, float]


@dataclass(frozen=True)
class TableRow:
    given: list[str]
    count: float
    cells: list[tuple[float, float, float]]
    """For each state: the probability, and the ends of its interval."""


@dataclass(frozen=True)
class TableView:
    parents: list[str]
    rows: list[TableRow]
    left_out: int


def links(model: Model) -> list[Link]:
    """The best network's arcs, then the other links that are possible; most probable first."""
    either = np.minimum(model.arcs + model.arcs.T, 1)
    drawn = model.network.dag.matrix()
    others = np.argwhere(np.triu((either >= POSSIBLE) & ~drawn & ~drawn.T)).tolist()
    pairs = [(a, b) if model.arcs[a, b] >= model.arcs[b, a] else (b, a) for a, b in others]
    required, undecided = set(model.record.required), set(model.record.undecided)
    found = []
    for a, b in model.network.dag.arcs() + pairs:
        arc = model.names[a], model.names[b]
        marks = bool(drawn[a, b]), arc in required, arc in undecided or not drawn[a, b]
        found.append(Link(a, b, either[a, b], model.arcs[a, b], model.arcs[b, a], *marks))
    return sorted(found, key=lambda link: (not link.drawn, -round(link.probability, 2)))


def findings(model: Model, all_links: list[Link], target: str | None) -> list[Finding]:
    """The strongest of the likely links, with those of the target first."""

    def rank(link: Link) -> tuple[bool, float]:
        ends = model.names[link.source], model.names[link.target]
        family = model.families[model.best[link.target]]
        return target not in ends, -link.probability * _information(family, link.source)

    likely = [link for link in all_links if link.drawn and link.probability >= 0.5]
    found = []
    for link in sorted(likely, key=rank)[:MOST_FINDINGS]:
        ends = [link.source, link.target][:: -1 if model.names[link.source] == target else 1]
        factor, outcome = (model.variables[v] for v in ends)
        try:
            joint = model.network.joint(ends)
        except TooLargeError:
            continue
        # A contrast with a state that hardly occurs would rest on next to no rows.
        shares = joint.sum(axis=1)
        common = np.flatnonzero(shares >= max(min(0.05, np.sort(shares)[-2:][0]), 1e-12))
        given = joint[common] / shares[common, None]
        # Of two states that differ alike, people speak of the higher one, or else of the rarer.
        spoken = np.arange(given.shape[1]) if outcome.ordered else -joint.sum(axis=0)
        state = int((np.ptp(given, axis=0) + 1e-9 * spoken).argmax())
        column = given[:, state]
        high, low = ((factor.states[common[at]], column[at]) for at in column.argsort()[[-1, 0]])
        if high[1] - low[1] >= 0.01:
            found.append(Finding(link, outcome.name, outcome.states[state], factor.name, high, low))
    return found


def _information(family: Family, parent: int) -> float:
    """Mutual information of the child and one parent, over the table's own rows."""
    cells = np.moveaxis(family.cpt * family.rows[..., None], family.parents.index(parent), 0)
    joint = cells.reshape(len(cells), -1, cells.shape[-1]).sum(axis=1) + 1e-9
    joint /= joint.sum()
    return float((joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum())


def table_view(model: Model, variable: int) -> TableView:
    """A very large table keeps the rows that have the most data behind them."""
    family = model.families[model.best[variable]]
    counts, size = np.ravel(family.rows), family.cpt.shape[-1]
    shown = np.sort(np.argsort(-counts, kind="stable")[: MOST_TABLE_CELLS // size])
    parents = [model.variables[parent] for parent in family.parents]
    rows = []
    for row, values in zip(shown, _with_intervals(family, shown).tolist(), strict=True):
        codes = np.unravel_index(row, family.cpt.shape[:-1])
        given = [parent.states[code] for parent, code in zip(parents, codes, strict=True)]
        rows.append(TableRow(given, counts[row], values))
    return TableView([parent.name for parent in parents], rows, len(counts) - len(shown))


def _with_intervals(family: Family, rows: Ints) -> Floats:
    """Axes: row, state, and the probability with the two ends of its interval."""
    size = family.cpt.shape[-1]
    mean, draws = family.cpt.reshape(-1, size)[rows], family.draws
    if draws is None:
        chosen = replace(family, cpt=mean, strength=np.ravel(family.strength)[rows])
        draws = chosen.sample(min(4000, 400_000 // mean.size), np.random.default_rng(0))
    else:
        draws = draws.reshape(len(draws), -1, size)[:, rows]
    tail = int((1 - LEVEL) / 2 * len(draws))
    lower, upper = np.sort(draws, axis=0)[[tail, -1 - tail]]
    return np.stack([mean, np.minimum(lower, mean), np.maximum(upper, mean)], axis=-1)


def for_script(model: Model) -> dict[str, Any]:
    """The best network, as the page's script takes it."""
    network = model.network
    return {
        "parents": [[int(parent) for parent in parents] for parents in network.dag.parents],
        "sizes": [len(variable.states) for variable in network.variables],
        "tables": [cpt.ravel().tolist() for cpt in network.cpts],
    }
