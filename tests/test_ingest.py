"""Tables and knowledge, all the way to a model."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import smallbn
from smallbn import InputError
from smallbn.config import Config
from smallbn.data.files import read_cells
from smallbn.ingest import ingest

QUICK = {"seeds": 1, "graphs": 12, "iterations": 3, "threads": 1}


def clinic(rows=150, blanks=0.0):
    """Risk rises with the nodes, but dips in one band, and the top band is rare."""
    random = np.random.default_rng(0)
    nodes = random.choice(4, rows, p=[0.5, 0.3, 0.18, 0.02])
    grade = random.integers(1, 4, rows)
    risk = np.array([0.05, 0.45, 0.25, 0.3])[nodes] + 0.25 * (grade - 1)
    frame = pd.DataFrame(
        {
            "Nodes": np.array(["0-2", "3-5", "12-14", "24-26"])[nodes],
            "Grade": grade,
            "Size": (random.gamma(4, 2, rows) + 4 * grade).round(1),
            "Recurrence": np.where(random.random(rows) < risk, "recurrence", "no-recurrence"),
        }
    )
    return frame.mask(random.random(frame.shape) < blanks)


def assert_same_model(first, second):
    assert first.variables == second.variables
    assert first.network.parents == second.network.parents
    assert (first.arc_probabilities() == second.arc_probabilities()).all(axis=None)
    for name in first.network.states:
        assert (first.network.cpt(name) == second.network.cpt(name)).all()


def test_copies_and_shuffles_of_a_file_give_the_same_model(tmp_path):
    frame = clinic(blanks=0.05)
    frame.to_csv(tmp_path / "comma.csv", index=False)
    frame.to_csv(tmp_path / "semicolon.csv", index=False, sep=";", decimal=",")
    frame.to_csv(tmp_path / "windows.csv", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    frame.iloc[::-1, ::-1].to_csv(tmp_path / "shuffled.csv", index=False)
    knowledge = {"constraints": ["Nodes increases Recurrence"]}
    expected = smallbn.learn(frame, knowledge, config=QUICK)
    for path in tmp_path.iterdir():
        assert_same_model(smallbn.learn(path, knowledge, config=QUICK), expected)


@pytest.mark.parametrize("estimator", ["posterior", "cml", "qmap", "adaptive"])
def test_risk_never_falls_as_nodes_rise_in_any_graph_or_empty_row(estimator):
    knowledge = {
        "variables": {"Nodes": {"states": ["0-2", "3-5", "6-8", "12-14", "24-26"]}},
        "require": ["Grade -> Recurrence"],
        "constraints": ["Nodes increases Recurrence"],
    }
    model = smallbn.learn(clinic(blanks=0.1), knowledge, config=QUICK | {"estimator": estimator})
    nodes, child = (list(model.network.states).index(name) for name in ("Nodes", "Recurrence"))
    families = [family for family in model.families if family.child == child]
    assert any((family.rows < 0.5).any() for family in families)
    for family in families:
        assert np.diff(family.cpt[..., 1], axis=family.parents.index(nodes)).min() >= -1e-8
    unseen = pd.DataFrame(
        {"Nodes": ["6-8"], "Grade": [1], "Size": [1e3], "Recurrence": "recurrence"}
    )
    assert np.isfinite(model.log_likelihood(unseen)).all()


def test_the_networks_own_answer_is_what_the_expert_said():
    knowledge = {
        "require": ["Grade -> Recurrence"],
        "constraints": ["P(Recurrence=recurrence | Nodes=0-2) = 0.15"],
    }
    model = smallbn.learn(clinic(), knowledge, config=QUICK)
    for source in (model, model.network):
        answer = source.query("Recurrence", {"Nodes": "0-2"})["probability"]["recurrence"]
        assert answer == pytest.approx(0.15, abs=1e-8)
    assert model.record.implied == (("Nodes", "Recurrence"),)
    assert model.record.feedback[0].value == pytest.approx(0.15, abs=1e-8)


def test_a_fold_has_the_same_variables_and_its_own_bins():
    frame = clinic().assign(Rare=["x"] + ["y"] * 149, Note=[f"n{n % 90}" for n in range(150)])
    whole = ingest(frame, None, Config()).table
    part = frame[1:9].assign(Size=[1, 1, 1, 1, 2, 2, 2, 2])
    fold = ingest(part, None, Config(), like=whole.variables).table
    assert fold.names == whole.names == ("Grade", "Nodes", "Rare", "Recurrence", "Size")
    assert fold.variables[:4] == whole.variables[:4]
    assert fold.variables[4].cuts == (2,)
    pinned = ingest(
        part, {"variables": {"Size": {"bins": [3]}}}, Config(), declared=whole.variables
    )
    assert pinned.table.variables[-1] == whole.variables[-1]


def test_cells_read_once_keep_their_files_name(tmp_path):
    clinic().to_csv(tmp_path / "clinic.csv")
    with pytest.raises(InputError, match=r"clinic\.csv: there is no column 'size'"):
        ingest(read_cells(tmp_path / "clinic.csv", Config()), None, Config(), keep=["size"])


def test_a_table_with_no_rows_needs_declared_states():
    empty = pd.DataFrame({"A": []})
    assert ingest(empty, {"variables": {"A": {"states": [1, 2]}}}, Config()).table.codes.shape == (
        0,
        1,
    )
    with pytest.raises(InputError, match="no column to learn from: 'A' is empty"):
        ingest(empty, None, Config())


SEEDED = settings(
    deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
ODD = [
    "",
    "NA",
    "?",
    "None",
    "-",
    "yes",
    "No",
    "a",
    "A",
    "low",
    "high",
    "0-2",
    "<5",
    "1,5",
    "1.234",
]
ODD += [
    "1",
    "01",
    "2.0",
    "1e999",
    "5 kg",
    "2024-01-31",
    "Total",
    '"',
    "'",
    "a;b",
    "年",
    "\n",
    ">=5",
]
CELLS = (
    st.sampled_from(ODD)
    | st.text(max_size=4)
    | st.integers()
    | st.floats()
    | st.none()
    | st.booleans()
)
COLUMNS = st.lists(CELLS, min_size=1, max_size=5) | st.lists(st.floats(), min_size=12, max_size=20)


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 25))
    random = np.random.default_rng(draw(st.integers(0, 9)))
    pools = draw(st.lists(COLUMNS, min_size=1, max_size=4))
    frame = pd.DataFrame(
        {
            n: [pool[at] for at in random.integers(len(pool), size=rows)]
            for n, pool in enumerate(pools)
        }
    )
    names = st.sampled_from(["A", "B", "C", "id", ""]) | CELLS
    return frame.set_axis(pd.Index([draw(names) for _ in pools], dtype=object), axis="columns")


def assert_model_or_input_error(data, knowledge=None, **config):
    with contextlib.suppress(InputError):
        model = smallbn.learn(data, knowledge, config=QUICK | config)
        for family in model.families:
            assert family.cpt.min() >= 0
            assert family.cpt.sum(axis=-1) == pytest.approx(1)


@settings(SEEDED, max_examples=120)
@given(
    frames(),
    st.sampled_from([None, ",", ";"]),
    st.booleans(),
    st.sampled_from(["quantile", "equal_width", "hartemink"]),
)
def test_any_table_gives_a_model_or_an_input_error(frame, separator, header, binning):
    with tempfile.TemporaryDirectory() as folder:
        data = frame if separator is None else Path(folder) / "table.csv"
        if separator:
            frame.to_csv(data, index=False, sep=separator, errors="replace")
        assert_model_or_input_error(data, header=header, binning=binning)


@settings(SEEDED, max_examples=200)
@given(
    st.binary(max_size=40) | st.text("ab1.,;\t \"'\n\r{}:", max_size=40).map(str.encode),
    st.booleans(),
)
def test_any_bytes_give_a_table_or_an_input_error(content, header):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        (path := Path(folder) / "file").write_bytes(content)
        with contextlib.suppress(InputError):
            table = smallbn.read_table(path, header=header)
            assert (table.codes < table.sizes).all()
        smallbn.read_table(pd.DataFrame({"a": [1, 2]}), knowledge=path)


NAMES = st.sampled_from(["Nodes", "Grade", "Size", "Recurrence"])
EVENTS = st.sampled_from(["Nodes=0-2", "Nodes>3-5", "Grade=1", "Grade=3", "Size>=15", "Size=9"])
CHANCES = st.sampled_from([0, 0.001, 0.2, 0.5, 0.9, 1])
OUTCOMES = st.sampled_from(["Recurrence=recurrence"] * 3 + ["Grade=1", "Grade=2", "Size<15"])
TERMS = st.builds(
    lambda event, given: f"P({event}{' | ' * bool(given)}{', '.join(given)})",
    OUTCOMES,
    st.lists(EVENTS, max_size=2),
)
STATEMENTS = st.builds(
    "{} {} {}".format, NAMES, st.sampled_from(["increases", "decreases"]), NAMES
) | st.builds(
    "{}{} {} {}".format,
    st.sampled_from(["", "", "always "]),
    TERMS,
    st.sampled_from(["=", "<=", ">=", ">", "<= 2 *"]),
    CHANCES | TERMS,
)
ARCS = st.builds("{} -> {}".format, NAMES, NAMES)
JUNK = st.recursive(
    CELLS | NAMES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            NAMES | st.sampled_from(["states", "bins", "missing", "ignore", "ordered"]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=5,
)
SECTIONS = {
    "tiers": st.lists(st.lists(NAMES, max_size=1), max_size=2),
    "require": st.lists(ARCS, max_size=1),
    "forbid": st.lists(ARCS, max_size=1),
    "believe": st.dictionaries(ARCS, CHANCES, max_size=1),
}
KNOWLEDGE = st.fixed_dictionaries(
    {"constraints": st.lists(STATEMENTS, min_size=1, max_size=3)}, optional=SECTIONS
)
MALFORMED = st.dictionaries(
    st.sampled_from([*SECTIONS, "variables", "constraints"]), JUNK, max_size=1
)


@settings(SEEDED, max_examples=250)
@given(KNOWLEDGE | MALFORMED, st.booleans(), st.sampled_from(["posterior", "adaptive"]))
def test_any_knowledge_gives_a_model_or_an_input_error(knowledge, in_file, estimator):
    with tempfile.TemporaryDirectory() as folder:
        if in_file:
            (path := Path(folder) / "knowledge.yaml").write_text(yaml.safe_dump(knowledge))
            knowledge = path
        assert_model_or_input_error(clinic(40), knowledge, estimator=estimator)
