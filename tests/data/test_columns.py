"""What becomes of a column, whether it comes in a DataFrame or in a file."""

import numpy as np
import pandas as pd
import pytest

from smallbn import InputError, read_table

RANDOM = np.random.default_rng(0)
MEASURED = [f"{value:.2f}" for value in RANDOM.normal(10, 2, 200)]


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    def read(cells, said=None, name="X", **settings):
        data = pd.DataFrame({"Other": np.resize(["left", "right"], len(cells)), name: cells})
        if request.param == "file":
            data.to_csv(tmp_path / "table.csv", index=False)
            data = tmp_path / "table.csv"
        return read_table(data, said and {"variables": {name: said}}, **settings)

    return read


def states(table):
    return table.variables[1].states


def test_none_is_a_state_and_the_usual_blanks_are_not(read):
    table = read(["None", "Some", "", "NA", "?"])
    assert states(table) == ("None", "Some")
    assert table.codes[:, 1].tolist() == [0, 1, -1, -1, -1]
    assert table.decisions[1].missing == 3


def test_a_declared_state_is_never_missing(read):
    table = read(["EU", "NA", "APAC", ""], {"states": ["EU", "NA", "APAC"]})
    assert table.codes[:, 1].tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "yes ", "NO", "No"], ("No", "Yes")),
        (["Y", "yes", "yes", "N", "no", "no"], ("no", "yes")),
        (["Right", "right.", "Right", "LEFT"], ("LEFT", "Right")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["1", "2.0", "3", "1.0"], ("1", "2", "3")),
        ([1.0, 2.0, np.nan, 10.0], ("1", "2", "10")),
        (["1", "2", "-", "3"], ("1", "2", "3")),
        (["2", "None", "1", "3"], ("None", "1", "2", "3")),
        (["2", "3+", "0", "1"], ("0", "1", "2", "3+")),
        (["\u00e2ge", "a\u0302ge", "other\u00a0one"], ("other one", "\u00e2ge")),
        (["0", "2.5", "10"] * 5, ("0", "2.5", "10")),
        (["1,2", "1,2,3", "2,3", "1"], ("1", "1,2", "1,2,3", "2,3")),
        ([True, False, True], ("False", "True")),
    ],
)
def test_spellings_become_states(read, cells, expected):
    assert states(read(cells)) == expected


def test_short_labels_that_differ_in_case_are_asked_about(read):
    with pytest.raises(InputError, match=r"'X' holds 'co' in more than one letter case.*`states`"):
        read(["CO", "Co", "Ni"])
    assert read(["CO", "Co", "Ni"], {"states": ["CO", "Co", "Ni"]}).codes[:, 1].tolist() == [
        0,
        1,
        2,
    ]


def test_zero_padded_codes_are_not_measurements(read):
    variable = read([f"{code * 111:05d}" for code in range(15)] * 10).variables[1]
    assert (len(variable.states), variable.ordered, variable.states[1]) == (15, False, "00111")


@pytest.mark.parametrize(
    "cells",
    [RANDOM.poisson(8, 200), [23, 45, 67, 34, 51, 29], RANDOM.lognormal(12, 0.4, 200).round()],
    ids=["counts", "a few ages", "incomes"],
)
def test_whole_numbers_that_measure_are_binned(read, cells):
    assert read(cells).variables[1].cuts


@pytest.mark.parametrize("odd", ["<0.5", "n.d.", "#DIV/0!", "inf"])
def test_one_odd_cell_leaves_a_column_numeric(read, odd):
    table = read([odd, *MEASURED])
    assert table.decisions[1].kind == "numeric"
    assert table.codes[0, 1] == {"<0.5": 0, "inf": 2}.get(odd, -1)


def test_a_stray_word_among_numbers_is_named_and_can_be_declared_missing(read):
    with pytest.raises(InputError, match="'X' holds numbers, but also 'haemolysed'"):
        read([*MEASURED, "haemolysed"])
    assert read([*MEASURED, "haemolysed"], {"missing": ["haemolysed"]}).codes[-1, 1] == -1


@pytest.mark.parametrize("form", ["{} kg", "${}", "{}%", "{} €"])
def test_a_unit_changes_nothing(read, form):
    assert (read([form.format(cell) for cell in MEASURED]).codes == read(MEASURED).codes).all()


def test_mixed_units_are_refused(read):
    with pytest.raises(InputError, match="numbers in kg, but also '22 lb'"):
        read([*(f"{cell} kg" for cell in MEASURED), "22 lb"])


@pytest.mark.parametrize(("group", "point"), [(",", "."), (".", ","), (" ", ","), ("'", ".")])
def test_thousands_separators_change_nothing(read, group, point):
    values = [float(cell) * 100 + 0.5 for cell in MEASURED]
    cells = [f"{value:,.1f}".translate({44: group, 46: point}) for value in values]
    assert read(cells).variables == read(values).variables


@pytest.mark.parametrize(
    ("kind", "name", "cells"),
    [
        ("constant", "X", ["same", "Same", ""] * 10),
        ("empty", "X", ["", "NA"] * 10),
        ("id", "X", list(range(1, 41))),
        ("id", "X", [f"P-{n * 7}" for n in range(40)]),
        ("id", "PatientID", [n * 7 for n in range(20)] * 2),
        ("id", "X", [3234982343 + n * n for n in range(40)]),
        ("date", "X", [f"2024-03-{day:02d}" for day in range(1, 5)] * 10),
        ("date", "X", [f"{day} Jan 2024 10:30" for day in range(1, 30)]),
        ("date", "X", list(pd.date_range("2024-01-01", periods=30))),
        ("date", "Visit date", [45000 + 3 * n for n in range(20)] * 2),
        ("date", "Visit date", [45000, 45007, 45014] * 10),
        ("text", "X", [f"seen again after {n} days, feeling well" for n in range(30)]),
        ("text", "X", [f"town {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(150)] * 9),
    ],
)
def test_useless_columns_are_left_out_and_said_so(read, kind, name, cells):
    table = read(cells, name=name)
    assert table.names == ("Other",)
    assert (table.decisions[1].kind, table.decisions[1].used) == (kind, False)
    assert table.decisions[1].note


def test_a_column_named_in_the_knowledge_is_kept():
    frame = pd.DataFrame({"Year": range(1990, 2020), "Site": "north", "Y": ["a", "b"] * 15})
    table = read_table(frame, {"tiers": [["Year", "Site"], ["Y"]]})
    assert table.sizes.tolist() == [3, 1, 2]


def test_a_categorical_declares_its_states_and_is_never_left_out():
    frame = pd.DataFrame({"X": pd.Categorical(["NA"] * 3, ["z", "NA", "a"], ordered=True)})
    table = read_table(frame)
    assert (table.variables[0].states, table.variables[0].ordered) == (("z", "NA", "a"), True)
    pd.testing.assert_frame_equal(table.to_pandas(), frame)


def test_declarations_are_obeyed(read):
    table = read([0, 39.9, 40, 60, 99], {"bins": [40, 60], "missing": [0]})
    assert states(table) == ("<40", "40 to <60", ">=60")
    assert table.codes[:, 1].tolist() == [-1, 0, 1, 2, 2]
    assert len(states(read(MEASURED, {"bins": 5}))) == 5
    assert read(MEASURED, {"ignore": True}).names == ("Other",)
    with pytest.raises(InputError, match=r"'X' has no state 'hihg'. Did you mean 'high'\?"):
        read(["low", "hihg"], {"states": ["low", "high"]})


def test_names_become_distinct_text_and_the_frame_is_untouched():
    frame = pd.DataFrame(
        [["a", "1,5", "c", "d"], ["b", "2,5", "d", "c"]], columns=[0, " B ", "B", None]
    )
    before = frame.copy()
    assert read_table(frame).names == ("0", "B", "B (2)", "V4")
    pd.testing.assert_frame_equal(frame, before)


def test_a_table_or_its_frame_can_be_read_again():
    frame = pd.DataFrame({"Age": MEASURED, "Ward": "w", "Y": ["a", "b"] * 100})
    knowledge = {"variables": {"Age": {"bins": [9, 11]}, "Ward": {"ignore": True}}}
    table = read_table(frame, knowledge)
    for again in (read_table(table, knowledge), read_table(table), read_table(table.to_pandas())):
        assert again.variables == table.variables
        assert (again.codes == table.codes).all()
