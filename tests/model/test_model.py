from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from small_networks import (
    build,
    full_joint,
    labels,
    marginal,
    model_of,
    random_network,
    restrict,
    rows_with_blanks,
)

from smallbn import InputError
from smallbn.model import intervals

STRONG = [[0.9, 0.1], [0.1, 0.9]]
FORWARD = build({"A": ("ab", [], [0.5, 0.5]), "B": ("ab", ["A"], STRONG)})
BACKWARD = build({"A": ("ab", ["B"], STRONG), "B": ("ab", [], [0.5, 0.5])})
GIVEN = {"required": (("A", "B"),)}


def relatives(seed):
    """Networks that share most of their tables, as a posterior's members do, and one stranger."""
    sizes, random = [2, 3, 2, 4, 1, 2, 3], np.random.default_rng(seed)
    base = random_network(seed, sizes=sizes, zeros=0.2)
    networks = [base, random_network(seed + 100, sizes=sizes)]
    for v in random.integers(7, size=20):
        parents, cpts = list(base.dag.parents), list(base.cpts)
        if parents[v]:
            parents[v], cpts[v] = parents[v][1:], cpts[v].mean(axis=0)
        networks.append(replace(base, dag=type(base.dag)(tuple(parents)), cpts=tuple(cpts)))
    return networks, random.dirichlet(np.ones(len(networks)))


@pytest.mark.parametrize("seed", range(8))
def test_answers_are_those_of_the_mixture_by_brute_force(seed):
    networks, weights = relatives(seed)
    model, target = model_of(networks, weights), seed % 7
    joint = sum(w * full_joint(n) for w, n in zip(weights, networks, strict=True))
    codes = np.vstack([rows_with_blanks(networks[1], 60, seed, share) for share in (0, 0, 0, 0.6)])

    expected = np.array([marginal(joint, row, target) for row in codes])
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_codes(codes, target), expected, atol=1e-12)
    likelihoods = [restrict(joint, row).sum() for row in codes]
    np.testing.assert_allclose(np.exp(model.log_likelihood_codes(codes)), likelihoods)
    for row, probabilities in zip(codes[-4:], expected[-4:], strict=True):
        answer = model.query(f"v{target}", labels(model, row, [target]))
        np.testing.assert_allclose(answer["probability"], probabilities, atol=1e-12)
        assert (np.diff(answer[["lower", "probability", "upper"]]) >= 0).all()


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_on_a_given_graph_the_interval_for_one_row_is_the_beta_interval(level):
    answer = model_of([FORWARD], strength=30, **GIVEN).query("B", {"A": "a"}, level=level)
    expected = stats.beta(27, 3).interval(level)
    assert answer.loc["a", ["lower", "upper"]].tolist() == pytest.approx(expected, abs=0.012)


def test_a_learned_graph_widens_the_interval(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 20_000)
    answer = model_of([FORWARD], strength=30).query("A")
    expected = stats.beta(*[15 * intervals.LEARNED_WORTH] * 2).interval(0.9)
    assert answer.loc["a", ["lower", "upper"]].tolist() == pytest.approx(expected, abs=0.004)


def test_the_interval_of_a_state_that_no_row_has_reaches_zero():
    answer = model_of([build({"A": ("ab", [], [0.01, 0.99])})], strength=50).query("A")
    assert (answer.loc["a", "lower"], answer.loc["b", "upper"]) == (0, 1)
    assert 0.01 < answer.loc["a", "upper"] < 0.1


def test_draws_are_weighted_by_the_evidence(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 20_000)
    monkeypatch.setattr(intervals, "_BATCH_CELLS", 50_000)
    answer = model_of([FORWARD], strength=3, **GIVEN).query("A", {"B": "a"})

    random = np.random.default_rng(1)
    prior, given_a, given_b = (random.beta(3 * p, 3 - 3 * p, 400_000) for p in (0.5, 0.9, 0.1))
    evidence = prior * given_a + (1 - prior) * given_b
    kept = (prior * given_a / evidence)[random.random(len(prior)) < evidence]
    assert answer.loc["a", "probability"] == pytest.approx(kept.mean(), abs=0.003)
    assert answer.loc["a", "lower"] == pytest.approx(np.quantile(kept, 0.05), abs=0.02)
    assert abs(answer.loc["a", "lower"] - np.quantile(prior * given_a / evidence, 0.05)) > 0.04


def test_constrained_draws_bound_the_interval():
    model = model_of([FORWARD], strength=1)
    draws = np.array([[[p, 1 - p], [0.1, 0.9]] for p in np.linspace(0.85, 0.95, 101)])
    model = replace(model, families=replace(model.families, draws={1: draws}))
    answer = model.query("B", {"A": "a"})
    assert answer.loc["a", ["lower", "upper"]].tolist() == pytest.approx([0.855, 0.945], abs=0.004)


def test_an_intervention_needs_the_assumption_and_shows_an_undecided_direction():
    model = model_of([FORWARD, BACKWARD], strength=1e6)
    with pytest.raises(InputError, match=r"not causes.*common cause.*assume_causal=True"):
        model.query("B", do={"A": "a"})
    forced = model.query("B", do={"A": "a"}, assume_causal=True).loc["a"]
    assert forced.tolist() == pytest.approx([0.7, 0.5, 0.9], abs=0.005)
    assert model.query("B", {"A": "a"}).loc["a"].tolist() == pytest.approx([0.9] * 3, abs=0.005)


def test_evidence_is_impossible_only_if_every_member_says_so():
    copy = build({"A": ("ab", [], [0.5, 0.5]), "B": ("ab", ["A"], np.eye(2)), "C": ("a", [], [1])})
    loose = replace(copy, cpts=(copy.cpts[0], np.array(STRONG), copy.cpts[2]))
    assert model_of([copy, loose]).query("C", {"A": "a", "B": "b"}).loc["a"].tolist() == [1, 1, 1]
    with pytest.raises(InputError, match="impossible"):
        model_of([copy]).query("C", {"A": "a", "B": "b"})


def test_a_level_given_as_a_percentage_is_refused():
    with pytest.raises(InputError, match=r"such as 0\.9"):
        model_of([FORWARD]).query("A", level=90)


def test_samples_come_from_the_mixture():
    heads, tails = (build({"A": ("ab", [], row)}) for row in ([1, 0], [0, 1]))
    drawn = model_of([heads, tails], [0.8, 0.2]).sample(10_000)["A"] == "a"
    assert (drawn[:5000].mean(), drawn[5000:].mean()) == pytest.approx((0.8, 0.8), abs=0.02)


def test_arc_probabilities_run_from_rows_to_columns():
    model = model_of([FORWARD, BACKWARD], [0.75, 0.25])
    assert model.arc_probabilities().loc["A", "B"] == 0.75
    assert model.network.parents == {"A": (), "B": ("A",)}
    assert "A → B" in model._repr_svg_()
