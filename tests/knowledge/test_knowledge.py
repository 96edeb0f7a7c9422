"""The knowledge file, from its text to arc rules and statements."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from smallbn import InputError
from smallbn.config import Config
from smallbn.ingest import ingest

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "Age": RANDOM.integers(18, 90, 200),
        "Cancer": RANDOM.choice(["yes", "no"], 200),
        "Chest pain (now)": RANDOM.choice(["yes", "no"], 200),
        "Colour": RANDOM.choice(["red", "green", "blue"], 200),
        "Grade": RANDOM.choice(["low", "medium", "high"], 200),
        "Smoker": RANDOM.choice(["yes", "no"], 200),
        "Ward": RANDOM.choice(["01", "02"], 200),
    }
)
AGE, CANCER, PAIN, COLOUR, GRADE, SMOKER, WARD = range(7)
WHOLE = """\
variables:
  Grade: {states: [low, medium, high, extreme]}
  Age: {bins: [40, 60]}
  Colour: {ordered: false}
tiers: [[Age, Ward], [Smoker], [Cancer]]
require: [Smoker -> Cancer]
forbid: [Ward -> Age]
believe: {Age -> Cancer: 0.8}
constraints:
  - Smoker increases Cancer
  - P("Chest pain (now)"=yes | Cancer=yes) = 0.4
"""


@pytest.fixture
def told(tmp_path):
    def told(text, **options):
        (tmp_path / "k.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return ingest(FRAME, tmp_path / "k.yaml", Config(), **options)

    return told


def constraints(*texts):
    return "constraints:\n" + "".join(f"  - {text}\n" for text in texts)


def lines_named(told, text):
    with pytest.raises(InputError) as caught:
        told(text)
    return sorted({int(line) for line in re.findall(r"k\.yaml, line (\d+)", str(caught.value))})


def arcs(matrix):
    return {tuple(pair) for pair in np.argwhere(matrix).tolist()}


@pytest.mark.parametrize("form", ["file", "Windows file", "mapping"])
def test_every_section_is_read(told, form):
    if form == "mapping":
        problem = ingest(FRAME, yaml.safe_load(WHOLE), Config())
    else:
        problem = told(WHOLE if form == "file" else WHOLE.replace("\n", "\r\n").encode("utf-16"))
    assert problem.table.variables[GRADE].states == ("low", "medium", "high", "extreme")
    assert problem.table.variables[AGE].cuts == (40, 60)
    assert arcs(problem.arcs.required) == {(SMOKER, CANCER), (CANCER, PAIN)}
    backward = {(late, early) for late in (SMOKER, CANCER) for early in (AGE, WARD)}
    expected = {(v, v) for v in range(7)} | backward | {(CANCER, SMOKER), (WARD, AGE)}
    assert arcs(problem.arcs.forbidden) == expected
    assert arcs(problem.arcs.believed == 0.8) == arcs(problem.arcs.believed > 0) == {(AGE, CANCER)}
    assert problem.implied == (("Cancer", "Chest pain (now)"),)


def test_labels_stay_as_typed(told):
    table = told("variables:\n  Smoker: {states: [no, yes]}\n  Ward: {states: [01, 02]}").table
    assert table.variables[SMOKER].states == ("no", "yes")
    assert table.variables[WARD].states == ("01", "02")


def test_other_ways_to_write_arcs(told):
    problem = told("require:\n- Age->Smoker → Cancer\n- Grade <- Age\n- [Ward, Colour]\nforbid:\n")
    assert arcs(problem.arcs.required) == {
        (AGE, SMOKER),
        (SMOKER, CANCER),
        (AGE, GRADE),
        (WARD, COLOUR),
    }


def test_a_given_graph_is_the_whole_graph(told):
    rules = told("believe: {Age -> Cancer: 0.9}", arcs=[("Smoker", "Cancer")]).arcs
    assert arcs(rules.required) == arcs(~rules.forbidden) == {(SMOKER, CANCER)}
    assert told("", arcs=[]).arcs.forbidden.all()
    with pytest.raises(InputError, match="line 2: this needs the arc Age -> Cancer"):
        told(constraints("Age increases Cancer"), arcs=[("Smoker", "Cancer")])
    with pytest.raises(InputError, match="cycle"):
        told("", arcs=[("Smoker", "Cancer"), ("Cancer", "Smoker")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "\nrequire: [Smokr -> Cancer]",
            r"line 2: there is no column 'Smokr'. Did you mean 'Smoker'",
        ),
        ("tiers:\n- [Age]\n- [cancer]", r"line 3: .*Did you mean 'Cancer'"),
        ("variables:\n  Agee: {bins: 2}", r"line 2: .*Did you mean 'Age'"),
        ("required: []", r"line 1: unknown key 'required'. Did you mean 'require'"),
        ("variables:\n  Age:\n    bin: 3", r"line 3: unknown key 'bin'. Did you mean 'bins'"),
        ("require: []\nrequire: []", r"line 2: 'require' was given before, at .*line 1"),
        ("require: [Smoker Cancer]", "write an arc as"),
        ("require: [Age -> Age]", "to itself"),
        ("believe: {Age -> Cancer: 80}", "from 0 to 1"),
        ("variables: {Age: {bins: [60, 40]}}", "each above the one before"),
        ("variables: {Colour: {bins: 3}}", "'Colour' holds numbers, but also 'blue'"),
        (
            "variables: {Age: {ignore: true}}\nrequire: [Age -> Cancer]",
            "line 2: .*ignored at .*line 1",
        ),
        ("require:\n\t- Age -> Cancer", "line 2: not valid YAML"),
        ("just words", "line 1: expected"),
        (constraints("P(Cancer=yse) < 0.5"), r"line 2: .*no state 'yse'. Did you mean 'yes'"),
        (
            constraints("Colour increases Cancer"),
            "line 2: the states of 'Colour' have no known order",
        ),
        (constraints("P(Cancer=yes) * P(Cancer=no) < 0.1"), "is not linear"),
        (constraints("P(Cancer=yes|Smoker=yes) / P(Cancer=yes|Smoker=no) > 2"), "is not linear"),
        (constraints("P(Cancer=yes)^2 < 0.1"), "is not linear"),
        (constraints("P(Cancer=yes) < P(Smoker=yes)"), "tables of 'Cancer' and 'Smoker'"),
        (constraints("P(Cancer=yes, Smoker=yes) < 0.1"), "joint probability"),
        (constraints("P(Cancer=yes | Cancer=no) < 0.1"), "its own parent"),
        (constraints("P(Cancer=yes) ~ 0.1"), "needs a tolerance"),
        (constraints("P(Cancer=yes) <"), "ends too early"),
        (constraints("Smoker raises Cancer"), "cannot be read"),
        (constraints("P(Cancer=yes) > 1"), "no probabilities can satisfy"),
        (constraints("0.6 <= P(Cancer=yes) <= 0.4"), "no probabilities can satisfy"),
        (constraints("always P(Cancer=yes | Smoker=yes) > P(Cancer=yes)"), "the same parents"),
        (constraints("P(Cancer=yes | Age>60) < 0.1"), "would split a bin"),
        (constraints("P(Cancer=yes | Age >= <40) < 0.1"), "has two signs"),
        (constraints("P(Cancer=yes) <= 10"), "Write a percentage as `10%`"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_mend(told, text, message):
    with pytest.raises(InputError, match=message):
        told(text)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "require:\n- Ward -> Age\n- Age -> Cancer\nforbid:\n- Age -> Ward\n- Age -> Cancer",
            [3, 6],
        ),
        ("tiers:\n- [Age]\n- [Ward]\n- [Cancer]\nrequire:\n- Cancer -> Age", [2, 4, 6]),
        ("require:\n- Age -> Ward\n- Age -> Grade\n- Ward -> Cancer\n- Cancer -> Age", [2, 4, 5]),
        ("tiers:\n- [Age]\n- [Ward]\n- [Age]", [2, 4]),
        ("believe:\n  Age -> Ward: 0.8\n  Ward -> Age: 0.7", [2, 3]),
        ("believe: {Age -> Ward: 0.8}\nforbid: [Age -> Ward]", [1, 2]),
        ("forbid: [Smoker -> Cancer]\n" + constraints("Smoker increases Cancer"), [1, 3]),
        (constraints("Smoker increases Cancer", "Cancer increases Smoker"), [2, 3]),
        (constraints("Smoker increases Cancer", "Smoker decreases Cancer"), [2, 3]),
        (
            constraints("P(Grade=low) >= 0.7", "P(Grade=high) <= 0.9", "P(Grade=medium) >= 0.5"),
            [2, 4],
        ),
        (constraints("P(Grade=low) > P(Grade=high)", "P(Grade=low) <= P(Grade=high)"), [2, 3]),
        (constraints("always P(Cancer=yes) <= 0.5", "P(Cancer=yes | Smoker=yes) >= 0.6"), [2, 3]),
        (
            constraints(
                "P(Cancer=yes | Smoker=no) >= 0.5",
                "Age increases Cancer",
                "Smoker increases Cancer",
                "P(Cancer=yes | Smoker=yes) <= 0.4",
            ),
            [2, 4, 5],
        ),
        (  # The last three clash too, and none of them can be spared, but two are fewer.
            constraints(
                "P(Grade=low) <= 0.1", *(f"P(Grade={s}) >= 0.4" for s in ("low", "medium", "high"))
            ),
            [2, 3],
        ),
    ],
)
def test_a_contradiction_names_the_clashing_lines_and_no_others(told, text, lines):
    assert lines_named(told, text) == lines


def test_a_statement_about_a_parent_can_make_its_childs_statements_feasible(told):
    texts = ["P(Cancer=yes | Smoker=yes) >= 0.5", "P(Cancer=yes) <= 0.1"]
    assert lines_named(told, constraints(*texts)) == [2, 3]
    assert len(told(constraints(*texts, "P(Smoker=yes) = 0.1")).statements) == 3


@pytest.mark.parametrize(
    ("text", "weights", "lower", "upper"),
    [
        ("0.01 <= P(Grade=low) <= 0.1", [1, 0, 0], 0.01, 0.1),
        ("10% ≥ p( Grade = Low )", [1, 0, 0], -np.inf, 0.1),
        ("P(Grade=high) ~ 0.7 +- 0.1", [0, 0, 1], 0.6, 0.8),
        ("P(Grade=high) = 0,7 ± 0.1", [0, 0, 1], 0.6, 0.8),
        ("P('Grade'=\"high\") == 1/4", [0, 0, 1], 0.25, 0.25),
        ("P(Grade=low) > P(Grade=high)", [1, 0, -1], 1e-6, np.inf),
        ("P(Grade=low) >= 2 * P(Grade=high) + 0.05", [1, 0, -2], 0.05, np.inf),
        ("-(P(Grade=low) - 3 P(Grade=high)) / 2 <= 1e-1", [-0.5, 0, 1.5], -np.inf, 0.1),
        ("P(Grade>=medium) <= .5", [0, 1, 1], -np.inf, 0.5),
        ("P(Grade!=medium) <= .5", [1, 0, 1], -np.inf, 0.5),
    ],
)
def test_linear_relations(told, text, weights, lower, upper):
    [statement] = told(constraints(text)).statements
    assert statement.weights.ravel().tolist() == weights
    assert (statement.lower.item(), statement.upper.item()) == pytest.approx((lower, upper))


def test_names_with_spaces_and_brackets_need_no_quotes(told):
    texts = [
        "Chest pain (now) increases Cancer",
        "P(Grade=low | Chest pain (now)=yes, Ward=1) < 0.2",
    ]
    assert [s.parents for s in told(constraints(*texts)).statements] == [(PAIN,), (PAIN, WARD)]


@pytest.mark.parametrize("event", ["Age>=61", "Age=>=61", 'Age=">=61"'])
def test_a_threshold_in_a_statement_is_a_cut_point_whatever_the_rows(event):
    knowledge = {"constraints": [f"P(Cancer=yes | {event}) > 0.5"]}
    whole = ingest(FRAME, knowledge, Config())
    fold = ingest(FRAME[:30], knowledge, Config(), like=whole.table.variables)
    for problem in (whole, fold):
        edges = np.array([0, *problem.table.variables[AGE].cuts])
        assert 61 in edges
        assert problem.statements[0].conditions[0].tolist() == (edges >= 61).tolist()
