from functools import partial

import numpy as np
import pandas as pd
import pytest
from clinic import patients
from scipy import stats

import smallbn
from smallbn.config import read_config
from smallbn.evaluation.folds import out_of_fold
from smallbn.tasks.contest import contest, judge
from smallbn.tasks.rows import Turnover

FAST = read_config("fast")


def test_promotion_is_a_paired_t_statistic_of_at_most_one():
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(100):
        champion = -random.exponential(size=20)
        challenger = champion + random.normal(-0.02, 0.1, 20)
        promote = judge(champion, challenger).promote
        assert promote == (stats.ttest_rel(champion, challenger).statistic <= 1)
        outcomes.add(promote)
    assert outcomes == {True, False}


def test_a_tie_promotes_and_impossible_rows_count_against():
    logs = np.array([-1.0, -2.0, -1.0, -3.0])
    impossible = np.array([-np.inf, -np.inf, -1.0, -3.0])
    assert judge(logs, logs).promote
    assert judge(impossible, logs).promote
    assert not judge(logs, impossible).promote


def meet(old, added, target=None):
    cells = pd.concat([old, added], ignore_index=True)
    champion, challenger = (smallbn.learn(table, config=FAST) for table in (old, cells))
    turnover = Turnover(np.arange(len(cells)) >= len(old), 0)
    folds = partial(out_of_fold, cells, None, FAST, target=target)
    return champion, folds, contest(champion, turnover, challenger, cells, target, folds)


def test_they_meet_only_on_new_rows_and_on_the_champions_bins():
    added = patients(300, 1000).assign(Age=lambda table: table["Age"] + 15)
    champion, folds, verdict = meet(patients(), added)
    assert verdict.metrics["contest/rows"] == 300
    loss = -champion.log_likelihood(added).mean()
    assert verdict.metrics["contest/champion_log_loss"] == pytest.approx(loss)
    loss = -folds(champion.variables).log_likelihood[80:].mean()
    assert verdict.metrics["contest/challenger_log_loss"] == pytest.approx(loss)


def test_rows_without_the_target_are_left_out():
    added = patients(20, 1000)
    added.loc[:4, "Pain"] = None
    assert meet(patients(), added, "Pain")[2].metrics["contest/rows"] == 15


def test_the_target_may_be_spaced_as_in_the_file():
    assert meet(patients(), patients(20, 1000), "Ill  (y/n) ")[2].metrics["contest/rows"] == 20


def test_a_new_row_that_the_champion_finds_impossible_is_judged():
    old, added = patients().assign(Ward="east"), patients(20, 1000).assign(Ward="west")
    cells = pd.concat([old, added], ignore_index=True)
    wards = {"variables": {"Ward": {"states": ["east", "west"]}}}
    champion = smallbn.learn(old, wards, config={"preset": "fast", "estimator": "mle"})
    turnover = Turnover(np.arange(100) >= 80, 0)
    folds = partial(out_of_fold, cells, None, FAST, target="Pain")
    verdict = contest(champion, turnover, smallbn.learn(cells, config=FAST), cells, "Pain", folds)
    assert verdict.promote


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        (patients(1, 1000), "fewer than two usable rows"),
        (patients(40, 1000).assign(Ward=list("ab") * 20), "the variable 'Ward'"),
        (patients(40, 1000).assign(Pain="Severe"), "'Pain' has states"),
    ],
)
def test_without_a_fair_comparison_the_champion_stays(added, reason):
    verdict = meet(patients(), added)[2]
    assert not verdict.promote
    assert reason in verdict.reason
