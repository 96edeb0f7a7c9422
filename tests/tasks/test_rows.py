from collections import Counter

import numpy as np
import pandas as pd
from clinic import patients

import smallbn
from smallbn.config import Config
from smallbn.data.files import read_cells
from smallbn.evaluation.summary import cross_validate
from smallbn.tasks.codec import digest
from smallbn.tasks.rows import find_turnover, fingerprint_rows, remember_rows, unseen
from smallbn.tasks.store import Store


def test_a_row_is_known_however_it_was_saved():
    typed = pd.DataFrame({"dose": [1.0, 2.5, np.nan], "ill": ["Yes", "no", None], "id": [1, 2, 3]})
    text = pd.DataFrame({"ill": ["yes ", "NO", "NA"], "dose": ["1", "2,5", ""], "id": list("xyz")})
    columns = ["dose", "ill"]
    assert fingerprint_rows(typed, columns).tolist() == fingerprint_rows(text, columns).tolist()
    categorical = typed.astype("category")
    assert (
        fingerprint_rows(categorical, columns).tolist() == fingerprint_rows(text, columns).tolist()
    )


def test_different_rows_differ():
    cells = ["a", "b", "", "0", "1", "<1", "123456789", "123456790"]
    frame = pd.MultiIndex.from_product([cells] * 3, names=list("xyz")).to_frame(index=False)
    assert len(set(fingerprint_rows(frame, "xyz"))) == len(frame)


def test_stored_fingerprints_keep_their_meaning():
    frame = pd.DataFrame({"dose": [2.5], "ill": ["yes"]})
    assert fingerprint_rows(frame, ["dose", "ill"]).tolist() == [8027597086039875706]


def test_unseen_is_the_difference_of_multisets():
    random = np.random.default_rng(0)
    seen, rows = (random.integers(8, size=size).astype(np.uint64) for size in (30, 40))
    assert Counter(rows[unseen(rows, seen)]) == Counter(rows) - Counter(seen)


def turnover(before, after):
    model = smallbn.fit(before, [])
    remember_rows(Store.at(), "key", model, before)
    found = find_turnover(Store.at(), "key", model, after)
    return found if isinstance(found, str) else (np.flatnonzero(found.new).tolist(), found.gone)


def test_rows_that_differ_in_a_measurement_need_no_id():
    table = patients(100).assign(Patient=range(1, 101))
    window = table[30:].assign(Patient=range(1, 71))
    assert turnover(table[:70], window) == (list(range(40, 70)), 30)


def test_rows_that_are_alike_can_be_added_to_but_not_replaced_without_an_id():
    table = patients(200).drop(columns="Age")
    first, second, nameless = table[:100], table[100:], table.drop(columns="Patient")
    assert turnover(nameless[:100], nameless) == (list(range(100, 200)), 0)
    assert turnover(first, second) == (list(range(100)), 100)
    assert "no id column" in turnover(nameless[:100], nameless[100:])
    numbered = (part.assign(Patient=range(1, 101)) for part in (first, second))
    assert "no id column" in turnover(*numbered)


def test_lost_fingerprints_are_said_to_be_lost():
    table = patients()
    assert "no record" in find_turnover(Store.at(), "key", smallbn.fit(table, []), table)


def test_cells_that_cannot_be_hashed_count_as_their_text(tmp_path):
    lines = [
        f'{{"tags": [{n % 2}], "odd": "\\ud800{"ab"[n % 2]}", "big": {10**400 * (n % 2)}, '
        f'"more": {{"a": {n % 3}}}, "ill": {n % 2}}}'
        for n in range(30)
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    pd.DataFrame({"tags": [[0], [1]] * 15, "more": [{"a": n % 3} for n in range(30)]}).to_parquet(
        tmp_path / "rows.parquet"
    )
    digests = set()
    for name in ("rows.jsonl", "rows.parquet"):
        cells = read_cells(tmp_path / name, Config())
        assert cells["tags"].tolist() == ["[0]", "[1]"] * 15
        assert len(set(fingerprint_rows(cells, list(cells)))) == 6
        assert cross_validate(cells, None, Config(folds=2)).rows == 30
        digests.add(digest(cells))
    assert len(digests) == 2
