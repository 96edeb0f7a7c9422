"""What changed between two runs of a job, in sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from smallbn.model import Model
from smallbn.network.inference import TooLargeError
from smallbn.network.network import Network
from smallbn.tasks.codec import EXECUTION_SETTINGS
from smallbn.tasks.rows import Turnover

_MOST = 8
"""Items of one kind that are named; the rest are counted."""


def describe_changes(before: Model, after: Model, turnover: Turnover | str) -> list[str]:
    rows = f"Rows: {before.record.rows} before, {after.record.rows} now"
    if isinstance(turnover, Turnover):
        rows += f"; {turnover.new.sum()} new, {turnover.gone} gone"
    sentences = [f"{rows}."]
    old, new = before.network, after.network
    turned = [arc for arc in new.arcs if arc[::-1] in old.arcs]
    gained = [arc for arc in new.arcs if arc not in old.arcs and arc not in turned]
    lost = [arc for arc in old.arcs if arc not in new.arcs and arc[::-1] not in turned]
    kinds: dict[str, Iterable[str]] = {
        "Settings": _settings(before, after),
        "New variables": (name for name in new.states if name not in old.states),
        "Lost variables": (name for name in old.states if name not in new.states),
        "States": _states(old, new),
        "New arcs": map(" -> ".join, gained),
        "Lost arcs": map(" -> ".join, lost),
        "Reversed arcs, as they now run": map(" -> ".join, turned),
        "Arc probabilities": _largest_first(_arc_moves(before, after)),
        "Probabilities": _largest_first(_probability_moves(old, new)),
    }
    for kind, found in kinds.items():
        if items := list(found):
            more = f"; and {len(items) - _MOST} more" if len(items) > _MOST else ""
            sentences.append(f"{kind}: {'; '.join(items[:_MOST])}{more}.")
    if not (turned or gained or lost):
        sentences.append("The arcs are the same.")
    return sentences


def _settings(before: Model, after: Model) -> Iterator[str]:
    old, new = ({**dict(m.record.config), "seed": m.record.seed} for m in (before, after))
    for name in new:
        if old[name] != new[name] and name not in EXECUTION_SETTINGS:
            yield f"{name} went from {old[name]} to {new[name]}"


def _states(old: Network, new: Network) -> Iterator[str]:
    for name, states in new.states.items():
        if (earlier := old.states.get(name, states)) != states:
            yield f"{name} had [{', '.join(earlier)}] and now has [{', '.join(states)}]"


def _arc_moves(before: Model, after: Model) -> Iterator[tuple[float, str]]:
    old, new = before.arc_probabilities().align(after.arc_probabilities(), join="inner")
    earlier, later = old.to_numpy(), new.to_numpy()
    for at in map(tuple, np.argwhere(abs(later - earlier) >= 0.2)):
        yield _move(f"{old.index[at[0]]} -> {old.columns[at[1]]}", earlier[at], later[at])


def _probability_moves(old: Network, new: Network) -> Iterator[tuple[float, str]]:
    """The entry of each table that moved most, or of the marginal where the parents changed."""
    same = {name for name, states in new.states.items() if old.states.get(name) == states}
    for name in sorted(same):
        parents = new.parents[name]
        if parents == old.parents[name] and same.issuperset(parents):
            earlier, later = old.cpt(name), new.cpt(name)
        else:
            parents = ()
            try:
                earlier, later = (n.query(name)["probability"].to_numpy() for n in (old, new))
            except TooLargeError:
                continue
        at = np.unravel_index(abs(later - earlier).argmax(), later.shape)
        *given, own = (f"{v}={new.states[v][i]}" for v, i in zip((*parents, name), at, strict=True))
        if abs(later[at] - earlier[at]) >= 0.01:
            entry = f"P({own} | {', '.join(given)})" if given else f"P({own})"
            yield _move(entry, earlier[at], later[at])


def _move(subject: str, earlier: float, later: float) -> tuple[float, str]:
    return abs(later - earlier), f"{subject} went from {earlier:.2f} to {later:.2f}"


def _largest_first(moves: Iterable[tuple[float, str]]) -> list[str]:
    return [text for _, text in sorted(moves, reverse=True)]
