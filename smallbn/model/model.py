"""A learned model: the best network, and the plausible alternatives that answers average over."""

import os
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from smallbn.arrays import Codes, Floats, Ints
from smallbn.data.table import Decision
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.graph.dag import Dag
from smallbn.model.intervals import LEARNED_WORTH, credible_interval
from smallbn.model.record import Record
from smallbn.network import inference
from smallbn.network.distribution import Distribution, Evidence
from smallbn.network.drawing import draw
from smallbn.network.mixture import Mixture
from smallbn.network.network import Network
from smallbn.parameters.family import Families


@dataclass(frozen=True, eq=False, repr=False)
class Model(Distribution):
    variables: tuple[Variable, ...]
    families: Families
    best: Ints
    """The family of each variable in the best network."""
    members: Ints
    """The family of each variable in each averaged graph. Axes: graph, variable."""
    weights: Floats
    """The posterior probability of each averaged graph."""
    arcs: Floats
    """The probability of each arc. Axes: source, target."""
    decisions: tuple[Decision, ...] = ()
    record: Record = field(default_factory=Record)

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.variables)} variables from {self.record.rows} rows: "
            f"{len(self.network.arcs)} arcs in the best network, {len(self.members)} graphs>"
        )

    def _repr_svg_(self) -> str:
        return self.draw()

    def draw(self, target: str | None = None) -> str:
        """The best network as SVG, with each arc as thick as its link is probable."""
        record = self.record
        strengths = self.arcs + self.arcs.T if record.config.posterior else None
        required, undecided = set(record.required), set(record.undecided)
        return draw(self.names, self.network.dag, strengths, required, undecided, target)

    @cached_property
    def network(self) -> Network:
        """The one best network, for drawing and export."""
        return self._network_of(self.best)

    def _network_of(self, member: Ints) -> Network:
        families = [self.families[family] for family in member.tolist()]
        dag = Dag(tuple(family.parents for family in families))
        return Network(self.variables, dag, tuple(family.cpt for family in families))

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture.of(self.families.index, self.families.cpts, self.members, self.weights)

    def query(
        self,
        target: str,
        given: Evidence = None,
        *,
        do: Evidence = None,
        assume_causal: bool = False,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Each state's `probability`, with the `lower` and `upper` ends of a credible interval."""
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, such as 0.9, not {level!r}.")
        mixture, codes, position = self._pose(target, given, do)
        if mixture is not self.mixture and not assume_causal:
            raise InputError(
                "Learned arcs are not causes. An intervention assumes that each arc points from "
                "cause to effect, that no common cause of two variables is missing from the table, "
                "and that the rows were not selected by their values. If you accept that, pass "
                "assume_causal=True (--assume-causal)."
            )
        logs, relevant = inference.member_joints(mixture, codes, [position])
        if logs.max() == -np.inf:
            raise self._impossible(codes[0])
        joint = np.exp(logs[0] - logs.max()) * mixture.weights[:, None]
        joint /= joint.sum()
        mean = joint.sum(axis=0)
        told = len(self.members) == 1 and len(self.record.required) == len(self.network.dag.arcs())
        worth = 1.0 if told else LEARNED_WORTH
        lower, upper = credible_interval(
            self.families, mixture, relevant, joint.sum(axis=1), codes, position, level, worth
        )
        # Nearly all the draws can lie on one side of the mean of a very skewed posterior.
        answer = np.stack([mean, np.minimum(lower, mean), np.maximum(upper, mean)], axis=1)
        return pd.DataFrame(answer, self._labels(position), ["probability", "lower", "upper"])

    def arc_probabilities(self) -> pd.DataFrame:
        """Rows are sources and columns are targets."""
        sources, targets = pd.Index(self.names, name="from"), pd.Index(self.names, name="to")
        return pd.DataFrame(self.arcs, sources, targets, copy=True)

    def _draw_columns(self, rows: int, random: np.random.Generator) -> Codes:
        picks = random.choice(len(self.members), rows, p=self.mixture.weights)
        columns = np.empty((len(self.variables), rows), np.int8)
        for member, count in zip(*np.unique(picks, return_counts=True), strict=True):
            network = self._network_of(self.members[member])
            columns[:, picks == member] = network._draw_columns(count, random)
        return columns

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a folder that `smallbn.load` opens. It must be new, empty or a saved model."""
        from smallbn.model.storage import save

        save(self, folder)
