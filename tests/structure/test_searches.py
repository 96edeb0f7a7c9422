import numpy as np
import pytest
from graphs import graph_scores, score_of, scorer_of, table_of, tangled_table

import smallbn
from smallbn.errors import OperationError
from smallbn.structure.scores import SCORES
from smallbn.structure.searches import SEARCHES

FIVE = [2, 3, 2, 3, 2]


def top_score(table, **settings):
    return smallbn.learn(table, config=settings).record.metrics["search_score"]


@pytest.mark.parametrize("seed", range(6))
def test_the_default_search_finds_the_exhaustive_optimum(seed):
    table = tangled_table(FIVE, [40, 300, 3000][seed % 3], seed)
    assert top_score(table) == pytest.approx(max(graph_scores(scorer_of(table)).values()), abs=1e-8)


@pytest.mark.parametrize("score", SCORES)
def test_the_exact_search_finds_the_exhaustive_optimum(score):
    table, settings = tangled_table(FIVE, 200, seed=7), {"search": "exact", "posterior": False}
    best = max(graph_scores(scorer_of(table, score=score, **settings)).values())
    assert top_score(table, score=score, seeds=1, **settings) == pytest.approx(best, abs=1e-8)


def test_on_twenty_variables_icso_matches_the_exact_search_and_no_climb_beats_it():
    table = tangled_table([2, 3] * 10, 300, seed=0)
    settings = {"score": "bic", "posterior": False, "max_parents": 3}
    best = top_score(table, search="exact", seeds=1, **settings)
    assert top_score(table, search="icso", **settings) == pytest.approx(best, abs=1e-6)
    climbed = top_score(table, search="hill_climbing", seeds=1, **settings)
    assert climbed - 1e-6 <= top_score(table, search="tabu", seeds=1, **settings) <= best + 1e-6


def test_hill_climbing_stops_where_no_single_move_helps():
    table = tangled_table(FIVE, 300, seed=2)
    settings = {"search": "hill_climbing", "score": "bic", "posterior": False, "seeds": 1}
    found = smallbn.learn(table, config=settings).network.dag
    scores, arcs = graph_scores(scorer_of(table, **settings)), set(found.arcs())
    for parents, score in scores.items():
        changed = arcs ^ {(p, child) for child, own in enumerate(parents) for p in own}
        if len({frozenset(arc) for arc in changed}) == 1:
            assert score <= scores[found.parents] + 1e-6


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("posterior", [False, True])
def test_every_search_obeys_the_expert_and_reports_its_graphs_score(search, posterior):
    table = tangled_table([2, 3, 2, 3, 2, 2, 3], 400, seed=5)
    names = table.names
    knowledge = {
        "tiers": [list(names[4:6]), list(names[:2])],
        "require": [f"{names[6]} -> {names[2]}", f"{names[2]} -> {names[0]}"],
        "forbid": [f"{names[3]} -> {names[1]}", f"{names[1]} -> {names[3]}"],
    }
    config = {
        "search": search,
        "score": "bic",
        "posterior": posterior,
        "max_parents": 2,
        "seeds": 2,
    }
    model = smallbn.learn(table, knowledge, config=config)
    for arcs in (model.arcs, model.network.dag.matrix()):
        assert arcs[6, 2] == arcs[2, 0] == 1
        assert arcs[:2, 4:6].sum() == arcs[1, 3] == arcs[3, 1] == 0
        assert arcs.sum() > 2
    assert max(len(family.parents) for family in model.families) <= 2
    assert len(model.network.dag.order()) == 7
    scorer = scorer_of(table, score="bic", preset="fast")
    bic = sum(score_of(scorer, *family) for family in enumerate(model.network.dag.parents))
    assert model.record.metrics["bic"] == pytest.approx(bic)
    assert posterior or model.record.metrics["search_score"] == pytest.approx(bic)
    assert all((np.diff(curve) >= 0).all() for curve in model.record.curves)


@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_fails_at_its_deadline(search):
    with pytest.raises(OperationError, match="deadline"):
        top_score(tangled_table(FIVE, 50, 0), search=search, posterior=False, deadline=1e-9)


def test_the_exact_search_refuses_a_wide_table():
    with pytest.raises(smallbn.InputError, match="at most 24 variables"):
        top_score(tangled_table([2] * 25, 20, 0), search="exact")


def test_a_chain_of_a_hundred_variables_is_recovered():
    flips = np.random.default_rng(0).random((300, 100)) < 0.1
    flips[:150, 0] ^= True
    table = tangled_table([2] * 100, 300, 0)
    table.codes[:] = flips.cumsum(axis=1) % 2
    found = {frozenset(arc) for arc in smallbn.learn(table).network.dag.arcs()}
    assert len(found ^ {frozenset((at, at + 1)) for at in range(99)}) <= 2


def test_annealing_closes_most_of_the_gap_between_a_climb_and_the_exact_search():
    settings = {"preset": "fast", "score": "bic", "max_parents": 3}
    gaps = []
    for seed in range(12):
        table = tangled_table([2, 3] * 7, 500, seed)
        searches = ("exact", "annealing", "hill_climbing")
        best, *others = (top_score(table, search=search, **settings) for search in searches)
        gaps.append(best - np.array(others))
    annealed, climbed = np.mean(gaps, axis=0)
    assert np.min(gaps) > -1e-6
    assert annealed < climbed / 4


@pytest.mark.parametrize("config", ["default", "fast"])
def test_parents_that_only_matter_together_are_found(config):
    for seed in range(5):
        codes = np.random.default_rng(seed).integers(2, size=(300, 3))
        codes[:, 2] = codes[:, 0] ^ codes[:, 1]
        network = smallbn.learn(table_of(codes, [2] * 3), config=config).network
        assert sorted(map(len, network.dag.parents)) == [0, 0, 2]
