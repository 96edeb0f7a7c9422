"""New rows are coded by the training rules, however they are spelled."""

import numpy as np
import pandas as pd
import pytest

from smallbn import InputError, read_table
from smallbn.data.binning import bin_labels
from smallbn.data.table import decode_rows, encode_rows
from smallbn.data.variable import Variable

CODE = Variable("Code", ("3", "1", "2.5"))
SMOKER = Variable("Is smoker", ("No", "Yes"))
GENE = Variable("Gene", ("AA", "Aa", "aa"))
MASS = Variable("Mass", bin_labels((0.1, 1500)), True, (0.1, 1500), missing=("0",), unit="g")


@pytest.mark.parametrize(
    ("variable", "values", "code"),
    [
        (CODE, [1, 1.0, "1", "1.0", " 01", np.int8(1), np.float32(1)], 1),
        (CODE, [2.5, "2,5", "2.50"], 2),
        (SMOKER, ["Yes", "YES ", "y", True], 1),
        (SMOKER, [None, np.nan, pd.NA, "", "n/a", "?"], -1),
        (GENE, ["aa", " aa"], 2),
        (MASS, [-5, 0.05, "<0.1", "0,05"], 0),
        (MASS, [0.1, np.float32(0.1), "12 g", "0.1 to <1500", "1 499"], 1),
        (MASS, [1500, 1e9, "1,600", ">=1500", "1.600,5"], 2),
        (MASS, [0, "0.0", "n.d.", None], -1),
    ],
)
def test_spellings_of_one_value(variable, values, code):
    assert [variable.code(value) for value in values] == [code] * len(values)
    for value in values:
        assert encode_rows(pd.DataFrame({variable.name: [value]}), [variable]).item() == code


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        (SMOKER, "Yess", r"'Is smoker' has no state 'Yess'. Did you mean 'Yes'\?"),
        (SMOKER, 1, "has no state '1'"),
        (CODE, 0, "has no state '0'"),
        (GENE, "aA", "has no state 'aA'"),
        (MASS, "3 kg", "Give a number in g"),
    ],
)
def test_an_unknown_value_is_an_error(variable, value, message):
    with pytest.raises(InputError, match=message):
        variable.code(value)


def test_columns_are_matched_by_name_and_absent_ones_are_missing():
    rows = pd.DataFrame(
        {"extra": [1, 2], "is_smoker ": ["yes", None], "Code": [3, 1]}, index=[7, 7]
    )
    assert encode_rows(rows, [CODE, GENE, SMOKER]).tolist() == [[0, -1, 1], [1, -1, -1]]


def test_categories_are_read_by_label_and_unused_ones_are_no_error():
    rows = pd.DataFrame({"Gene": pd.Categorical(["aa", "AA"], ["aa", "other", "AA"])})
    assert encode_rows(rows, [GENE]).ravel().tolist() == [2, 0]


def test_decoding_and_encoding_are_inverse():
    variables = [CODE, SMOKER, GENE, MASS]
    codes = np.random.default_rng(0).integers(-1, 2, (30, 4)).astype(np.int8)
    frame = decode_rows(codes, variables)
    assert (encode_rows(frame, variables) == codes).all()
    assert (encode_rows(frame.astype(object), variables) == codes).all()


def test_a_blank_label_and_swapped_bytes_read_like_any_other():
    frame = pd.DataFrame({"a": np.array([0, 1, 1], ">i4"), "b": [1, 0, 1]})
    table = read_table(frame.set_axis(pd.Index(["a", pd.NA], dtype=object), axis=1))
    assert table.names == ("a", "V2")
    assert table.codes.tolist() == [[0, 1], [1, 0], [1, 1]]
