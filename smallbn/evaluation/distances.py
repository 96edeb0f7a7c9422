"""How far a learned model is from the true network."""

from collections.abc import Iterable

import numpy as np

from smallbn.arrays import Flags, Ints
from smallbn.errors import InputError
from smallbn.graph.cpdag import cpdag
from smallbn.graph.dag import Dag
from smallbn.model import Model
from smallbn.network.network import Network

KL_ROWS = 20_000
_MOST_ENUMERATED = 2**16


def hamming(learned: Dag, true: Dag) -> int:
    """The cells in which the adjacency matrices differ, so a reversed arc costs 2."""
    return int((learned.matrix() != true.matrix()).sum())


def shd(learned: Dag, true: Dag) -> int:
    """The pairs of variables that the two CPDAGs join differently."""
    differs = cpdag(learned) != cpdag(true)
    return int((differs | differs.T).sum()) // 2


def f1(learned: Flags, true: Flags) -> float:
    total = learned.sum() + true.sum()
    return float(2 * (learned & true).sum() / total) if total else 1.0


def skeleton(dag: Dag) -> Flags:
    return dag.matrix() | dag.matrix().T


class Yardstick:
    """Measures KL(truth || model) in nats: exactly for a small joint, else on sampled rows."""

    def __init__(self, truth: Network, rows: int = KL_ROWS) -> None:
        sizes = [len(variable.states) for variable in truth.variables]
        exact = sum(map(np.log2, sizes)) <= np.log2(_MOST_ENUMERATED)
        if exact:
            codes = np.array(list(np.ndindex(*sizes)), np.int8)
        else:
            # No user's sample shares this seed, so the rows are new to the model.
            codes = truth.sample_codes(rows, 2**31 - 1)
        logs = truth.log_likelihood_codes(codes)
        possible = logs > -np.inf
        self.truth, self.codes, self.logs = truth, codes[possible], logs[possible]
        self.weights = np.exp(self.logs) if exact else np.full(rows, 1 / rows)

    def kl(self, model: Model | Network) -> float:
        codes = np.empty_like(self.codes)
        for column, (source, variable) in enumerate(
            zip(_positions(model, self.truth), model.variables, strict=True)
        ):
            states = self.truth.variables[source].states
            recode = np.array([variable.code(state) for state in states], np.int8)
            codes[:, column] = recode[self.codes[:, source]]
        return float(self.weights @ (self.logs - model.log_likelihood_codes(codes)))


def aligned_graph(network: Network, truth: Network) -> Dag:
    """The network's graph, with its variables numbered as the truth's are."""
    positions = _positions(network, truth)
    arcs = np.zeros((len(positions), len(positions)), np.bool_)
    arcs[np.ix_(positions, positions)] = network.dag.matrix()
    return Dag.from_matrix(arcs)


def compare(model: Model, truth: Network) -> dict[str, float]:
    learned, yardstick = aligned_graph(model.network, truth), Yardstick(truth)
    return {
        "hamming": float(hamming(learned, truth.dag)),
        "shd": float(shd(learned, truth.dag)),
        "skeleton_f1": f1(skeleton(learned), skeleton(truth.dag)),
        "kl": yardstick.kl(model),
        "kl_network": yardstick.kl(model.network),
    }


def check_comparable(names: Iterable[str], truth: Network) -> None:
    if odd := sorted(set(truth.names) ^ set(names)):
        raise InputError(
            "The table and the true network must have the same variables, but only one of them "
            f"has {', '.join(map(repr, odd[:8]))}. Ignore the extra columns in a knowledge file."
        )


def _positions(model: Model | Network, truth: Network) -> Ints:
    check_comparable(model.names, truth)
    return np.array([truth.position(name) for name in model.names])
