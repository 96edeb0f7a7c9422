import numpy as np
import pandas as pd
import pytest

from smallbn import InputError, fit, read_table
from smallbn.config import Config
from smallbn.ingest import ingest


def bits(rows, columns):
    return pd.DataFrame(np.resize(np.array([0, 1, 1], np.int8), (columns, rows)).T).add_prefix("X")


def test_the_stated_sizes_are_taken():
    assert read_table(bits(1_000_000, 2)).codes.shape == (1_000_000, 2)
    assert read_table(bits(4, 500)).codes.shape == (4, 500)
    assert read_table(pd.DataFrame({"X": pd.Categorical(range(100))})).codes.max() == 99


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (bits(1_000_001, 1), "more than 1,000,000 rows"),
        (bits(4, 501), "more than 500 variables"),
        (bits(4, 2001), "2,001 columns"),
        (pd.DataFrame({"X": pd.Categorical(range(300))}), "'X' has 300 states; the limit is 100"),
    ],
)
def test_more_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        read_table(frame)


def test_too_long_a_file_is_refused(tmp_path):
    (tmp_path / "long.csv").write_text("A,B\n" + "a,b\n" * 1_100_000)
    with pytest.raises(InputError, match=r"long\.csv has more than 1,000,000 rows"):
        read_table(tmp_path / "long.csv")


def test_a_required_family_too_large_to_tabulate_is_refused_by_name():
    knowledge = {"require": [f"X{parent} -> X0" for parent in range(1, 70)]}
    with pytest.raises(InputError, match="the 69 required parents of 'X0'"):
        ingest(bits(4, 70), knowledge, Config())


def test_too_many_required_parents_are_refused_even_if_they_are_constant():
    rows = pd.DataFrame({f"c{at}": ["x"] * 4 for at in range(64)} | {"y": [*"pqpq"]})
    with pytest.raises(InputError, match="64 required parents; the limit is 30"):
        fit(rows, [(name, "y") for name in rows if name != "y"])
    assert len(fit(rows, [(name, "y") for name in rows.columns[:30]]).query("y")) == 2
