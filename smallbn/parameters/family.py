"""A family is a variable with its parents: what estimators take, and what they give back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from smallbn.arrays import Floats
from smallbn.data.families import FamilyIndex, index_listed


@dataclass(frozen=True, eq=False)
class FamilyCounts:
    """Both arrays have an axis for each parent, then the child's own."""

    child: int
    parents: tuple[int, ...]
    counts: Floats
    """Fractional where missing cells were averaged over."""
    prior: Floats
    """Positive Dirichlet pseudo-counts from the augment stage."""


class Counted(NamedTuple):
    """Many families' counts and priors, each laid end to end."""

    families: FamilyIndex
    counts: Floats
    prior: Floats

    def family(self, at: int) -> FamilyCounts:
        child, parents, shape = self.families.locate(at)
        cells = slice(*self.families.starts[at : at + 2].tolist())
        counts, prior = self.counts[cells].reshape(shape), self.prior[cells].reshape(shape)
        return FamilyCounts(child, parents, counts, prior)


@dataclass(frozen=True, eq=False)
class Family:
    """An estimated conditional probability table and its uncertainty."""

    child: int
    parents: tuple[int, ...]
    cpt: Floats
    """An axis for each parent, then the child's own."""
    rows: Floats
    """Table rows behind each row of `cpt`: an axis for each parent."""
    strength: Floats
    """Each row of `cpt` is the mean of a Dirichlet with this total: an axis for each parent."""
    draws: Floats | None = None
    """Under constraints, feasible tables that stand in for the Dirichlet; the first axis counts."""

    def sample(self, count: int, random: np.random.Generator, worth: float = 1.0) -> Floats:
        """Plausible tables, stacked along a new first axis. Each case counts as `worth`."""
        if self.draws is not None:
            return self.draws[random.integers(len(self.draws), size=count)]
        shape = self.cpt * (worth * self.strength)[..., None]
        weights = random.standard_gamma(shape, size=(count, *shape.shape))
        weights += 1e-300 * self.cpt  # Tiny shapes can underflow a whole row.
        return np.asarray(weights / np.einsum("...s->...", weights)[..., None])


@dataclass(frozen=True, eq=False)
class Families:
    """Many estimated families in flat arrays. Each is read as a `Family` that views them."""

    index: FamilyIndex
    cpts: Floats
    rows: Floats
    strengths: Floats
    draws: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, sizes: Sequence[int], families: Sequence[Family]) -> "Families":
        return cls(
            index_listed(sizes, [(family.child, family.parents) for family in families]),
            np.concatenate([family.cpt for family in families], axis=None, dtype=np.float64),
            np.concatenate([family.rows for family in families], axis=None, dtype=np.float64),
            np.concatenate([family.strength for family in families], axis=None, dtype=np.float64),
            {at: family.draws for at, family in enumerate(families) if family.draws is not None},
        )

    def __len__(self) -> int:
        return len(self.index.children)

    def __iter__(self) -> Iterator[Family]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, at: int) -> Family:
        child, parents, shape = self.index.locate(at)
        rows = slice(*self.index.row_starts[at : at + 2].tolist())
        return Family(
            child,
            parents,
            self.cpts[slice(*self.index.starts[at : at + 2].tolist())].reshape(shape),
            self.rows[rows].reshape(shape[:-1]),
            self.strengths[rows].reshape(shape[:-1]),
            self.draws.get(at),
        )
