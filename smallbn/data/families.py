"""Families, each a child and its parents, whose tables lie end to end in flat arrays.

Parent sets are rows of an int16 array, filled up with -1. A family's cells are numbered with the
child's state changing fastest, so that they reshape to an axis for each parent, then the child's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Ints
from smallbn.compiled import kernel
from smallbn.graph.padded import pad_parents


class FamilyIndex(NamedTuple):
    sizes: Ints
    """Of all the variables."""
    children: Ints
    parents: Ints
    starts: Ints
    """Where each family's cells start, then the total."""
    row_starts: Ints
    """Likewise, the rows of its table."""

    def locate(self, family: int) -> tuple[int, tuple[int, ...], list[int]]:
        """A family's child, its parents, and its table's shape."""
        child = self.children.item(family)
        parents = tuple([parent for parent in self.parents[family].tolist() if parent >= 0])
        return child, parents, [*map(self.sizes.item, parents), self.sizes.item(child)]

    def row_lengths(self) -> Ints:
        return self.sizes[self.children].repeat(self.row_starts[1:] - self.row_starts[:-1])


def index_families(sizes: Ints, children: Ints, parents: Ints) -> FamilyIndex:
    starts = np.zeros((2, len(children) + 1), np.int64)
    _add_up(sizes, children, parents, starts)
    return FamilyIndex(sizes, children, parents, starts[0], starts[1])


def index_listed(
    sizes: Sequence[int], families: Sequence[tuple[int, Sequence[int]]]
) -> FamilyIndex:
    """`families` are pairs of a child and its parents."""
    children, sets = zip(*families, strict=True)
    parents = pad_parents(sets, max(map(len, sets)))
    return index_families(np.array(sizes, np.int64), np.array(children, np.int64), parents)


@kernel
def _add_up(sizes: Ints, children: Ints, parents: Ints, starts: Ints) -> None:
    for family in range(len(children)):
        rows = 1
        for slot in range(parents.shape[1]):
            rows *= sizes[parents[family, slot]] if parents[family, slot] >= 0 else 1
        starts[0, family + 1] = starts[0, family] + rows * sizes[children[family]]
        starts[1, family + 1] = starts[1, family] + rows
