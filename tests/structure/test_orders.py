"""The order sampler and the shortlist's index, against enumeration."""

from itertools import permutations

import numpy as np
import pytest
from graphs import score_of, scorer_of, subsets, tangled_table
from scipy.special import logsumexp, softmax

from smallbn.graph.padded import pad_parents, unpad_parents
from smallbn.structure.enumeration import useful_sets
from smallbn.structure.menu import BLOCK, make_menu
from smallbn.structure.orders import choose_parents, walk
from smallbn.structure.task import Clock

COUNT = 9


def every_set(spread):
    """256 sets for each variable, which fill several blocks."""
    families = [(v, s) for v in range(COUNT) for s in subsets([u for u in range(COUNT) if u != v])]
    children, sets = zip(*families, strict=True)
    scores = np.random.default_rng(0).normal(0, spread, len(families))
    menu = make_menu(np.array(children), pad_parents(sets, COUNT - 1), scores)
    assert len(scores) > 2 * BLOCK * COUNT
    return menu, dict(zip(families, scores, strict=True))


def worth(scores, order, join):
    earlier = [subsets(sorted(order[:place])) for place in range(len(order))]
    return sum(join([scores[v, s] for s in own]) for v, own in zip(order, earlier, strict=True))


@pytest.mark.parametrize("spread", [1, 30, 3000])
def test_an_orders_value_sums_or_maximises_over_the_sets_that_it_allows(spread):
    menu, scores = every_set(spread)
    drawn = walk(menu, np.arange(COUNT), 5, np.random.default_rng(1))
    expected = [worth(scores, order, logsumexp) for order in drawn.orders.tolist()]
    assert drawn.values == pytest.approx(expected, abs=1e-6)

    polished = walk(menu, np.arange(COUNT), 50)
    order, best = polished.orders[-1].tolist(), polished.values[-1]
    assert best == pytest.approx(worth(scores, order, max))
    assert menu.scores[choose_parents(menu, polished.orders[-1:])].sum() == pytest.approx(best)
    for old, new in permutations(range(COUNT), 2):
        moved = order.copy()
        moved.insert(new, moved.pop(old))
        assert worth(scores, moved, max) <= best + 1e-6


def test_parents_are_drawn_by_their_weight_across_blocks():
    menu, _ = every_set(2)
    orders = np.tile(np.arange(COUNT), (40_000, 1))
    drawn = choose_parents(menu, orders, np.random.default_rng(2))[:, -1] - menu.starts[-2]
    expected = softmax(menu.scores[menu.starts[-2] :])
    assert np.bincount(drawn, minlength=256) / len(drawn) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("depth", [0, 2, 5])
def test_the_useful_sets_are_those_that_beat_all_their_subsets(depth):
    scorer, expected = scorer_of(tangled_table([2, 3] * 3, 500, 1), preset="fast", score="aic"), {}
    for child in (1, 4):
        for parents in subsets([v for v in range(6) if v != child]):
            *smaller, own = (score_of(scorer, child, part) for part in subsets(parents))
            if len(parents) <= depth and own > max(smaller, default=-np.inf):
                expected[child, parents] = own - max(smaller, default=-np.inf)
    useful = useful_sets(scorer, np.array([1, 4]), depth, Clock(None))
    families = zip(useful.children.tolist(), unpad_parents(useful.parents).parents, strict=True)
    assert dict(zip(families, useful.gains, strict=True)) == pytest.approx(expected)
