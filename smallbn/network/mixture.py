"""Weighted networks that share their tables, packed into flat arrays for the kernels.

A single network is a mixture with one member, so both are answered by the same code.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats, Ints, starts
from smallbn.data.families import FamilyIndex


class Mixture(NamedTuple):
    """The last family has no variables and the value 1: it stands for a table that is left out."""

    sizes: Ints
    """The number of states of each variable."""
    scopes: Ints
    """Each family's parents and then its child, end to end."""
    scope_starts: Ints
    logs: Floats
    """The logarithm of each family's table, end to end."""
    log_starts: Ints
    keys: Ints
    """A random number for each family, so that a sum of them identifies a set of families."""
    members: Ints
    """Axes: member, variable. The values are families."""
    weights: Floats

    @classmethod
    def of(cls, families: FamilyIndex, tables: Floats, members: Ints, weights: Floats) -> "Mixture":
        """`tables` lie end to end."""
        scopes = np.concatenate((families.parents, families.children[:, None]), axis=1)
        with np.errstate(divide="ignore"):
            logs = np.log(np.append(tables, 1.0))
        return cls(
            sizes=families.sizes,
            scopes=scopes[scopes >= 0],
            scope_starts=starts(np.append((scopes >= 0).sum(axis=1), 0)),
            logs=logs,
            log_starts=np.append(families.starts, len(logs)),
            keys=draw_keys(len(scopes) + 1),
            members=np.array(members, np.int64, order="C"),
            weights=weights / weights.sum(),
        )

    @property
    def unit(self) -> int:
        """The family that stands for a table that is left out."""
        return len(self.log_starts) - 2

    def among(self, members: Sequence[int] | Ints) -> "Mixture":
        """Only these members, which may repeat. Their weights no longer sum to 1."""
        return self._replace(members=self.members[members], weights=self.weights[members])

    def cut(self, variables: Sequence[int]) -> "Mixture":
        """The mixture after an intervention: `variables` no longer listen to their parents."""
        if not variables:
            return self
        members = self.members.copy()
        members[:, variables] = self.unit
        return self._replace(members=members)


def draw_keys(count: int) -> Ints:
    return np.random.PCG64(0).random_raw(count).view(np.int64)
