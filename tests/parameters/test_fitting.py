"""Many graphs at once, checked against each graph's brute-force joint distribution."""

import numpy as np
import pytest
from regions import numbered
from scipy.stats import binom

from smallbn import InputError
from smallbn.data.families import index_listed
from smallbn.knowledge.statements import parse_statements
from smallbn.parameters.estimators import ESTIMATORS, IGNORE_CONSTRAINTS, estimate_table
from smallbn.parameters.family import Counted
from smallbn.parameters.fitting import fit_tables

SIZES = (2, 3, 2, 3, 2)
VARIABLES = [numbered(name, size) for name, size in zip("ABCDE", SIZES, strict=True)]
A, B, C, D, E = range(5)


def fit(texts, graphs, rows, estimator="posterior"):
    """Each graph is a tuple of parents for each variable."""
    families = sorted({(child, parents) for graph in graphs for child, parents in enumerate(graph)})
    counts = []
    for child, parents in families:
        table = np.zeros([SIZES[v] for v in (*parents, child)])
        np.add.at(table, tuple(rows[:, [*parents, child]].T), 1)
        counts += table.ravel().tolist()
    members = np.array([[families.index(pair) for pair in enumerate(graph)] for graph in graphs])
    counted = Counted(index_listed(SIZES, families), np.array(counts), np.full(len(counts), 0.3))
    return fit_tables(counted, members, VARIABLES, parse_statements(texts, VARIABLES), estimator, 0)


def random_rows(count):
    random = np.random.default_rng(count)
    cells = random.choice(np.prod(SIZES), count, p=random.dirichlet(np.full(np.prod(SIZES), 0.2)))
    return np.column_stack(np.unravel_index(cells, SIZES))


def random_graphs(required, count=12):
    random = np.random.default_rng(0)
    return [
        [
            tuple(
                random.permutation(
                    [p for p in range(v) if (p, v) in required or random.random() < 0.5]
                )
                .astype(int)
                .tolist()
            )
            for v in range(5)
        ]
        for _ in range(count)
    ]


def networks(fitted):
    for member in fitted.members:
        families = [fitted.families[position] for position in member]
        operands = [x for f in families for x in (f.cpt, [*f.parents, f.child])]
        yield families, np.einsum(*operands, range(5))


def conditional(joint, child, *given):
    table = np.einsum(joint, range(5), [*given, child])
    return table / table.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize(
    "estimator", [name for name in ESTIMATORS if name not in IGNORE_CONSTRAINTS]
)
@pytest.mark.parametrize("rows", [0, 30, 5000])
def test_every_graph_obeys_every_statement(estimator, rows):
    texts = [
        "P(A=1) <= 0.2",
        "P(B=0) = 0.6",
        "P(C=1 | B=2) >= 2 * P(C=1 | B=0) + 0.3",
        "B decreases D",
        "always P(D=1) <= 0.25",
        "P(D=2) ~ 0.5 +- 0.01",
        "P(E=1 | D=0) = 0.9",
        "P(E=1 | A=1) >= P(E=1) + 0.05",
    ]
    graphs = random_graphs({(B, C), (B, D), (D, E), (A, E)})
    fitted = fit(texts, graphs, random_rows(rows), estimator)
    for graph, (families, joint) in zip(graphs, networks(fitted), strict=True):
        assert [family.parents for family in families] == graph
        assert joint.sum() == pytest.approx(1, abs=1e-12)
        assert conditional(joint, A)[1] <= 0.2 + 1e-8
        assert conditional(joint, B)[0] == pytest.approx(0.6, abs=1e-8)
        assert conditional(joint, C, B)[2, 1] >= 2 * conditional(joint, C, B)[0, 1] + 0.3 - 1e-8
        table = families[D].cpt
        assert np.diff(table.cumsum(axis=-1), axis=families[D].parents.index(B)).min() >= -1e-8
        assert table[..., 1].max() <= 0.25 + 1e-8
        assert conditional(joint, D)[2] == pytest.approx(0.5, abs=0.01 + 1e-8)
        assert conditional(joint, E, D)[0, 1] == pytest.approx(0.9, abs=1e-8)
        assert conditional(joint, E, A)[1, 1] >= conditional(joint, E)[1] + 0.05 - 1e-8


def test_a_statement_about_an_average_does_not_cap_each_row():
    rows = np.zeros((400, 5), dtype=int)
    rows[:20, [A, C]] = 1
    fitted = fit(["P(C=1 | B=0) <= 0.1"], [[(), (), (A, B), (), ()]], rows)
    [(families, _)] = networks(fitted)
    assert families[C].cpt[1, 0, 1] > 0.9


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_without_constraints_each_family_is_estimated_by_itself(estimator):
    rows, graphs = random_rows(200), random_graphs(set())
    fitted = fit([], graphs, rows, estimator)
    for family in fitted.families:
        counts = np.zeros(family.cpt.shape)
        np.add.at(counts, tuple(rows[:, [*family.parents, family.child]].T), 1)
        assert family.cpt == pytest.approx(estimate_table(estimator, counts, 0.3).cpt)
        assert family.rows == pytest.approx(counts.sum(axis=-1))
    assert bool(fitted.metrics) == (estimator == "adaptive")


def test_the_blends_weights_are_reported():
    metrics = fit(["P(A=1) <= 0.2"], [[()] * 5], random_rows(6), "adaptive").metrics
    needed = 25 * np.log10(25) * np.log10(5)
    assert metrics["adaptive_constraint_weight"] == pytest.approx(0.2, abs=0.03)
    assert metrics["adaptive_sample_weight"] == pytest.approx(6 / needed)
    assert metrics["adaptive_location_weight"] == 0.5


def test_a_graph_that_cannot_obey_gives_way_and_the_best_one_names_the_clash():
    rows = np.zeros((200, 5), dtype=int)
    rows[:100, [A, C]] = 1  # Where C follows A, the two conditions are nearly the same rows.
    texts = ["P(E=1 | A=1) >= 0.7", "P(E=1 | C=1) <= 0.3"]
    apart, joined = [(), (), (), (), (A, C)], [(), (), (A,), (), (A, C)]
    members = fit(texts, [apart, joined], rows).members
    assert members[0].tolist() == members[1].tolist()
    with pytest.raises(InputError, match="given how often the parents' states occur"):
        fit(texts, [joined, apart], rows)


def test_feedback_gives_the_value_the_move_and_the_verdict_of_the_data():
    rows = np.zeros((200, 5), dtype=int)
    rows[:100, A] = rows[:80, C] = rows[100:120, C] = rows[:10, E] = 1
    texts = ["A decreases C", "P(E=1) <= 0.5", "P(D=1 | B=2) <= 0.001"]
    fitted = fit(texts, [[(), (), (A,), (B,), ()]], rows)
    [(_, joint)] = networks(fitted)
    wrong, idle, untested = fitted.feedback
    assert (wrong.statement, wrong.line, wrong.variable) == (texts[0], 1, "C")
    assert wrong.value == pytest.approx(np.diff(conditional(joint, C, A)[:, 1])[0])
    assert (wrong.unconstrained, wrong.moved) == pytest.approx((0.6, 0.3), abs=0.02)
    assert (idle.quantity, idle.value) == ("P(E=1)", pytest.approx(conditional(joint, E)[1]))
    assert idle.moved < 0.002
    assert untested.moved == pytest.approx(1 / 3, abs=0.002)
    assert [item.contradicted for item in fitted.feedback] == [True, False, False]


def test_a_statement_that_the_data_obey_anyway_gets_no_credit_for_anothers_move():
    rows = np.zeros((100, 5), dtype=int)
    rows[:50, A] = 1
    idle, binding = fit(["P(A=1) <= 0.95", "P(A=1) >= 0.8"], [[()] * 5], rows).feedback
    assert (idle.moved, binding.moved) == pytest.approx((0, 0.3), abs=0.02)


def test_evidence_against_an_influence_adds_up_over_further_parents():
    cells = [(a, b, c, d, 0) for a, b, d in np.ndindex(2, 3, 3) for c in (a, a, a, a, 1 - a)]
    graph = [(), (), (A, B, D), (), ()]
    right, wrong = (
        fit([f"A {verb} C"], [graph], np.array(cells)).feedback[0]
        for verb in ("increases", "decreases")
    )
    assert right.support == 1
    assert wrong.support < 0.001


@pytest.mark.parametrize(("seen", "rows", "bound"), [(1, 5, 0.01), (3, 20, 0.05), (30, 100, 0.2)])
def test_support_for_a_bound_is_the_binomial_tail(seen, rows, bound):
    table = np.zeros((rows, 5), dtype=int)
    table[:seen, A] = 1
    [feedback] = fit([f"P(A=1) <= {bound}"], [[()] * 5], table).feedback
    assert feedback.support == pytest.approx(binom.sf(seen - 1, rows, bound), rel=0.25)
