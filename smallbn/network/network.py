"""One Bayesian network: a graph, and a table of probabilities for each variable."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from smallbn.arrays import Codes, Floats
from smallbn.data.families import index_listed
from smallbn.data.variable import Variable
from smallbn.files import write_atomically
from smallbn.graph.dag import Dag
from smallbn.network import inference
from smallbn.network.distribution import Distribution, Evidence
from smallbn.network.drawing import draw
from smallbn.network.mixture import Mixture
from smallbn.network.sampling import draw_columns

if TYPE_CHECKING:
    import networkx

_COLUMNS = pd.Index(["probability"], dtype=object)


@dataclass(frozen=True, eq=False, repr=False)
class Network(Distribution):
    variables: tuple[Variable, ...]
    dag: Dag
    cpts: tuple[Floats, ...]
    """For each variable: an axis for each parent, then the variable's own."""

    def __repr__(self) -> str:
        return f"<Network of {len(self.variables)} variables and {len(self.arcs)} arcs>"

    def _repr_svg_(self) -> str:
        return draw(self.names, self.dag)

    @cached_property
    def mixture(self) -> Mixture:
        sizes = [len(variable.states) for variable in self.variables]
        families = index_listed(sizes, list(enumerate(self.dag.parents)))
        tables = np.concatenate(self.cpts, axis=None)
        return Mixture.of(families, tables, families.children[None], np.ones(1))

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        return {
            name: tuple(self.names[parent] for parent in parents)
            for name, parents in zip(self.names, self.dag.parents, strict=True)
        }

    @property
    def arcs(self) -> list[tuple[str, str]]:
        return [(self.names[source], self.names[target]) for source, target in self.dag.arcs()]

    def cpt(self, name: str) -> Floats:
        """A copy of the table: an axis for each of `parents[name]`, then the variable's own."""
        return self.cpts[self.position(name)].copy()

    def query(self, target: str, given: Evidence = None, *, do: Evidence = None) -> pd.DataFrame:
        """The `probability` of each state of `target`. `do` takes the arcs to be causes."""
        mixture, codes, position = self._pose(target, given, do)
        logs = inference.member_joints(mixture, codes, [position])[0][0, 0]
        if (total := np.logaddexp.reduce(logs)) == -np.inf:
            raise self._impossible(codes[0])
        answer = np.exp(logs - total)[:, None]
        return pd.DataFrame(answer, self._labels(position), _COLUMNS.view(), copy=False)

    def most_probable(self, given: Evidence = None) -> tuple[dict[str, str], float]:
        """The most probable joint state of the other variables, and its probability `given`."""
        codes = self._observe(given)
        filled = codes.copy()
        best = inference.member_joints(self.mixture, filled, maximise=True)[0].item()
        if best == -np.inf:
            raise self._impossible(codes[0])
        states = {
            self.names[v]: self.variables[v].states[filled[0, v]]
            for v in np.flatnonzero(filled != codes).tolist()
        }
        return states, float(np.exp(best - self.log_likelihood_codes(codes)[0]))

    def joint(self, variables: Sequence[int]) -> Floats:
        """The joint probabilities of the variables at these positions, with an axis for each."""
        logs, _ = inference.member_joints(self.mixture, self._observe(None), variables)
        return np.exp(logs).reshape(self.mixture.sizes[list(variables)])

    def _draw_columns(self, rows: int, random: np.random.Generator) -> Codes:
        return draw_columns(self.dag, self.cpts, rows, random)

    def write(self, path: str | os.PathLike[str]) -> None:
        """The extension chooses the format: .bif, .xmlbif, .net, .xdsl or .dot."""
        from smallbn.network.formats import encode_network

        write_atomically({Path(path): encode_network(self, Path(path))})

    def to_networkx(self) -> "networkx.DiGraph":
        """Each node has its `states`."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from((name, {"states": states}) for name, states in self.states.items())
        graph.add_edges_from(self.arcs)
        return graph
