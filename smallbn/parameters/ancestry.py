"""What a table needs to know about the graph above it."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from smallbn.arrays import MISSING, Flags, Floats, Ints
from smallbn.data.families import index_listed
from smallbn.network.inference import member_joints
from smallbn.network.mixture import Mixture
from smallbn.parameters.family import Family


def turns(families: Sequence[Family], members: Ints, marked: Flags) -> Ints:
    """Number each graph's marked families from 1, each after its marked ancestors; others get 0."""
    own = marked[members].astype(np.int64)
    if not own.any():
        return own
    graphs, count = members.shape
    parents = np.full((len(families), max(len(family.parents) for family in families)), count)
    for row, family in zip(parents, families, strict=True):
        row[: len(family.parents)] = family.parents
    places = np.moveaxis(parents[members], 2, 0) + (count + 1) * np.arange(graphs)[:, None]
    depths = np.zeros((graphs, count + 1), dtype=np.int64)  # The last column stands for no parent.
    while ((deeper := own + depths.ravel()[places].max(axis=0)) != depths[:, :count]).any():
        depths[:, :count] = deeper
    return np.asarray(depths[:, :count] * own)


def parent_joints(
    families: Sequence[Family], members: Ints, users: Mapping[int, Sequence[int]]
) -> dict[int, Floats]:
    """For each family, the exact distribution of its parents in each of the graphs that use it.

    Axes: graph, row of the family's table.
    """
    graphs = np.array(sorted({graph for used in users.values() for graph in used}), dtype=np.int64)
    if not len(graphs):
        return {}
    needed = np.bincount(members[graphs].ravel(), minlength=len(families)) > 0
    packed = list(compress(families, needed.tolist()))
    sizes = [families[family].cpt.shape[-1] for family in members[0].tolist()]
    index = index_listed(sizes, [(family.child, family.parents) for family in packed])
    tables = np.concatenate([family.cpt for family in packed], axis=None)
    mixture = Mixture.of(index, tables, (needed.cumsum() - 1)[members], np.ones(len(members)))
    blank = np.full((1, len(sizes)), MISSING, dtype=np.int8)
    return {
        family: np.exp(member_joints(mixture.among(used), blank, families[family].parents)[0][0])
        for family, used in users.items()
    }
