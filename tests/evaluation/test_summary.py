import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import smallbn
from smallbn.config import read_config
from smallbn.evaluation import folds, summary
from smallbn.evaluation.summary import cross_validate, evaluate
from smallbn.parallel import threads

ASIA = smallbn.read_network("asia")
FAST = read_config("fast")


def patients(rows=120):
    random = np.random.default_rng(0)
    age = random.uniform(20, 90, rows).round(1)
    return pd.DataFrame(
        {
            "Age": age,
            "Ill": np.where(random.random(rows) < np.where(age > 60, 0.9, 0.1), "yes", "no"),
            "Coin": random.choice(["heads", "tails"], rows, p=[0.7, 0.3]),
            "Ward": ["rare", *random.choice(["east", "west", ""], rows - 1)],
        }
    )


def test_each_fold_learns_its_own_bins_from_the_other_rows(monkeypatch):
    rows, seen, ingest = patients(), [], folds.ingest

    def watched(cells, *arguments, **keywords):
        seen.append((set(cells.index), problem := ingest(cells, *arguments, **keywords)))
        return problem

    monkeypatch.setattr(folds, "ingest", watched)
    evaluation = cross_validate(rows, None, FAST, target="Ill")
    held_out = sorted(row for trained, _ in seen for row in set(rows.index) - trained)
    assert held_out == list(rows.index)
    assert len({problem.table.variables[0].cuts for _, problem in seen}) > 1
    assert (evaluation.folds, evaluation.rows) == (5, 120)

    seen.clear()
    cross_validate(rows, {"constraints": ["P(Ill=yes | Age=85) >= 0.5"]}, FAST)
    assert len({problem.table.variables[0].cuts for _, problem in seen}) == 1


@pytest.mark.parametrize(
    ("event", "pinned"),
    [("Age≠85", True), ("“Age”=85", True), ("Age>=60", False), ("Ward Age=east", False)],
)
def test_bins_are_kept_only_if_a_statement_names_one(event, pinned, monkeypatch):
    run_folds = mock.Mock(side_effect=InterruptedError)
    monkeypatch.setattr(summary, "run_folds", run_folds)
    rows = patients().rename(columns={"Ward": "Ward Age"})
    with pytest.raises(InterruptedError):
        cross_validate(rows, {"constraints": [f"P(Ill=yes | {event}) >= 0.5"]}, FAST)
    trial, *_ = run_folds.call_args.args
    assert ("Age" in [variable.name for variable in trial.pinned]) == pinned


def test_out_of_fold_answers_are_those_of_models_learned_without_the_rows():
    rows = ASIA.sample(100)
    variables = smallbn.learn(rows, config=FAST).variables
    held = folds.out_of_fold(rows, None, FAST, variables, target="dysp")
    trial = folds.Trial(rows, None, FAST, variables, (), "dysp", 0, rivals=False)
    for part in folds.split_rows(trial, 5):
        model = smallbn.learn(rows.drop(part), config=FAST)
        np.testing.assert_allclose(held.log_likelihood[part], model.log_likelihood(rows.iloc[part]))
        expected = model.predict_proba(rows.iloc[part], "dysp")
        np.testing.assert_allclose(held.probabilities[part], expected)
        assert abs((held.actual[part] == 0).sum() - (held.actual == 0).sum() / 5) < 1
    assert (held.actual == rows["dysp"].cat.codes).all()


def test_the_verdict_says_plainly_whether_the_guess_is_beaten():
    good, bad = (cross_validate(patients(), None, FAST, target=name) for name in ("Ill", "Coin"))
    assert good.beats_baseline
    assert "better than guessing" in good.verdict
    assert not bad.beats_baseline
    assert "does not beat guessing" in bad.verdict
    majority = (patients()["Coin"] == "heads").mean()
    assert bad.target.scores["baseline"]["accuracy"].mean == pytest.approx(majority)


@pytest.mark.parametrize(
    ("target", "rows"), [("Age", 120), ("Ward", (patients().Ward != "").sum())]
)
def test_a_binned_target_and_one_with_blanks_are_scored(target, rows):
    evaluation = cross_validate(patients(), None, FAST, target=target)
    assert evaluation.target.rows == rows
    assert np.isfinite(list(evaluation.metrics.values())).all()


def test_neither_threads_nor_the_order_of_the_table_change_the_result():
    rows = patients()
    shuffled = rows.sample(frac=1, random_state=1).iloc[:, ::-1]
    first = cross_validate(rows, None, FAST, target="Ill", map=threads(1))
    second = cross_validate(shuffled, None, FAST, target="Ill", map=threads(2))
    assert first.metrics == pytest.approx(second.metrics)


def test_every_run_scores_the_adaptive_blend_and_constraints_add_the_other_estimators():
    rows, prefix = patients(40), "held_out_log_likelihood_"
    plain = evaluate(smallbn.learn(rows, config=FAST), rows, None)
    assert set(plain.log_likelihoods) == {"model", "baseline", "posterior", "adaptive"}

    knowledge = {"constraints": ["Age increases Ill"]}
    told = evaluate(smallbn.learn(rows, knowledge, config=FAST), rows, knowledge, target="Ill")
    scores = [told.metrics[prefix + n] for n in ("posterior", "adaptive", "mle", "cml", "qmap")]
    assert len(set(scores)) == 5
    assert np.isfinite(scores).all()
    untold = cross_validate(rows, None, FAST, target="Ill")
    assert told.target.scores["no_knowledge"] == untold.target.scores["model"]
    assert all(re.fullmatch(r"[a-z_]+", name) for name in told.metrics)


def test_the_main_job_holds_out_only_enough_rows_and_compares_with_the_truth(monkeypatch):
    monkeypatch.setattr(summary, "ENOUGH_ROWS", 150)
    rows = ASIA.sample(500)
    evaluation = evaluate(smallbn.learn(rows, config=FAST), rows, None, truth=ASIA)
    assert (evaluation.folds, evaluation.rows) == (2, 200)
    assert {"hamming", "shd", "kl"} < evaluation.metrics.keys()
    assert evaluation.beats_baseline


@pytest.mark.parametrize(("rows", "setting", "used"), [(0, 5, 0), (1, 5, 0), (3, 5, 3), (50, 0, 0)])
def test_tiny_tables_and_no_folds_still_end_with_an_evaluation(rows, setting, used):
    table = ASIA.sample(rows)
    model = smallbn.learn(table, config={"preset": "fast", "folds": setting})
    evaluation = evaluate(model, table, None, target="dysp")
    assert evaluation.folds == used
    assert ("not tested" in evaluation.verdict) == (not used)


def test_a_fold_that_cannot_be_learned_does_not_cost_the_model(monkeypatch):
    def refuse(*arguments, **keywords):
        raise smallbn.InputError("Lines 1 and 2 clash.")

    rows = patients()
    model = smallbn.learn(rows, config=FAST)
    monkeypatch.setattr(folds, "ingest", refuse)
    assert "Lines 1 and 2 clash" in evaluate(model, rows, None).verdict
    with pytest.raises(smallbn.InputError, match="Did you mean 'Ill'"):
        evaluate(model, rows, None, target="Il")


@pytest.mark.parametrize("config", ["default", "fast"])
def test_a_given_graph_is_judged_as_it_was_given(config, tmp_path):
    rows = patients()
    wrong = smallbn.fit(rows, [("Coin", "Ill")], config=config)
    assert "does not" in evaluate(wrong, rows, None, target="Ill").verdict
    wrong.save(tmp_path)
    assert "does not" in evaluate(smallbn.load(tmp_path), rows, None, target="Ill").verdict
    assert not evaluate(smallbn.fit(rows, [], config=config), rows, None).beats_baseline
    assert evaluate(smallbn.learn(rows, config=config), rows, None).beats_baseline
