"""Random networks and models, and brute-force answers to compare with."""

import numpy as np

from smallbn.data.variable import Variable
from smallbn.graph.dag import Dag
from smallbn.model import Model, Record
from smallbn.network.network import Network
from smallbn.parameters.family import Families, Family


def random_network(seed, count=7, *, zeros=0.0, sizes=None, most_parents=3):
    """Variables are not in topological order, and parents are not sorted."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 5, count).tolist() if sizes is None else sizes
    order = random.permutation(len(sizes)).tolist()
    parents, cpts = {}, {}
    for at, v in enumerate(order):
        chosen = random.permutation(order[:at])[: random.integers(most_parents + 1)]
        parents[v] = tuple(chosen.astype(int).tolist())
        table = random.gamma(1, size=[sizes[u] for u in (*parents[v], v)])
        table[(random.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        cpts[v] = table / table.sum(-1, keepdims=True)
    return Network(
        tuple(Variable(f"v{v}", tuple(f"s{s}" for s in range(n))) for v, n in enumerate(sizes)),
        Dag(tuple(parents[v] for v in range(len(sizes)))),
        tuple(cpts[v] for v in range(len(sizes))),
    )


def build(families):
    """From {name: (states, parents, table)}."""
    names = list(families)
    return Network(
        tuple(Variable(name, tuple(states)) for name, (states, _, _) in families.items()),
        Dag(tuple(tuple(map(names.index, parents)) for _, parents, _ in families.values())),
        tuple(np.array(table, float) for _, _, table in families.values()),
    )


def model_of(networks, weights=None, strength=20.0, **record):
    """A mixture whose best network is the first. Identical tables become one family."""
    weights = np.full(len(networks), 1 / len(networks)) if weights is None else np.array(weights)
    places, families, members = {}, [], []
    for network in networks:
        members.append([])
        for v, (parents, cpt) in enumerate(zip(network.dag.parents, network.cpts, strict=True)):
            members[-1].append(places.setdefault((v, parents, cpt.tobytes()), len(families)))
            if len(places) > len(families):
                rows = np.full(cpt.shape[:-1], strength)
                families.append(Family(v, parents, cpt, rows, rows))
    arcs = sum(w * n.dag.matrix() for w, n in zip(weights, networks, strict=True))
    members = np.array(members)
    variables = networks[0].variables
    packed = Families.of([len(variable.states) for variable in variables], families)
    return Model(variables, packed, members[0], members, weights, arcs, (), Record(**record))


def full_joint(network, forced=()):
    """An axis for each variable. The tables of `forced` variables are left out."""
    operands = []
    for v, (parents, cpt) in enumerate(zip(network.dag.parents, network.cpts, strict=True)):
        operands += [np.ones(cpt.shape[-1]), [v]] if v in forced else [cpt, [*parents, v]]
    return np.einsum(*operands, list(range(len(network.variables))))


def restrict(joint, row):
    """The part of the joint that agrees with a row of codes; every axis stays."""
    return joint[tuple(slice(None) if code < 0 else slice(code, code + 1) for code in row)]


def marginal(joint, row, target):
    """P(target, the row's other cells)."""
    part = restrict(joint, [-1 if v == target else code for v, code in enumerate(row)])
    return part.sum(axis=tuple(v for v in range(part.ndim) if v != target))


def rows_with_blanks(network, count, seed, share=0.5):
    codes = network.sample_codes(count, seed)
    codes[np.random.default_rng(seed).random(codes.shape) < share] = -1
    return codes


def labels(network, row, without=()):
    return {
        variable.name: variable.states[code]
        for v, (variable, code) in enumerate(zip(network.variables, row, strict=True))
        if code >= 0 and v not in without
    }


def assert_same(read, written):
    """The same names, states and tables, in any order of the variables."""
    assert read.states == written.states
    assert read.parents == written.parents
    for name in written.names:
        np.testing.assert_allclose(read.cpt(name), written.cpt(name), rtol=1e-14)
