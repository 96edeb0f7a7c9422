import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_networks import model_of, random_network

import smallbn
from smallbn import InputError
from smallbn.config import read_config
from smallbn.data.table import Decision
from smallbn.parameters.feedback import Feedback
from smallbn.report.output import write_output

STORED = Path(__file__).parent / "format_1"


def some_model(seed=0):
    model = model_of(
        [random_network(seed + at, sizes=[2, 3, 2]) for at in range(3)],
        rows=12,
        config=read_config("fast"),
        required=(("v0", "v1"),),
        curves=(np.array([-np.inf, -3.0]), np.array([-2.0])),
        disagreement=0.01,
        feedback=(Feedback("P(v0=s0) > 0.1", 3, "v0", 0.2, "P(v0=s0)", np.inf, 0.1, 0.5, False),),
        metrics={"bic": -np.inf},
    )
    draws = model.families[0].sample(5, np.random.default_rng(0))
    families = replace(model.families, draws={0: draws})
    age = replace(model.variables[0], ordered=True, cuts=(40.0,), missing=("999",), unit="年")
    decisions = (Decision("id", "id", False, 0, "All differ."),)
    return replace(
        model, variables=(age, *model.variables[1:]), families=families, decisions=decisions
    )


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_loaded_model_is_the_saved_one(tmp_path):
    model = some_model()
    model.save(tmp_path / "a" / "b")
    loaded = smallbn.load(tmp_path / "a" / "b")
    assert (loaded.variables, loaded.decisions) == (model.variables, model.decisions)
    np.testing.assert_equal(vars(loaded.record), vars(model.record))
    np.testing.assert_equal([*map(vars, loaded.families)], [*map(vars, model.families)])
    assert loaded.query("v1", {"v0": 55}).equals(model.query("v1", {"v0": 55}))
    loaded.save(tmp_path / "again")
    assert listing(tmp_path / "again") == listing(tmp_path / "a" / "b")


def test_a_model_stored_in_format_1_still_opens():
    model = smallbn.load(STORED)
    expected = json.loads((STORED / "answers.json").read_text())
    answer = model.query(expected["target"], expected["given"])["probability"]
    assert answer.to_dict() == pytest.approx(expected["probabilities"], abs=1e-12)
    assert model.record.feedback[0].statement == "Age increases Ill"


def test_saving_again_replaces_the_model_and_keeps_the_users_files(tmp_path):
    write_output(tmp_path, some_model(), "report")
    (tmp_path / "notes.txt").write_text("mine")
    smallbn.load(tmp_path).save(tmp_path)
    assert {"report.html", "network.bif"} < listing(tmp_path).keys()

    some_model(5).save(tmp_path)
    assert sorted(name.split("-")[0] for name in listing(tmp_path)) == [
        "model.json",
        "notes.txt",
        "tables",
    ]
    assert smallbn.load(tmp_path).network.parents == some_model(5).network.parents


@pytest.mark.parametrize("name", ["thesis.txt", "model.json", "report.html"])
def test_a_folder_that_is_not_a_saved_model_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not a saved model"):
        some_model().save(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        some_model().save(tmp_path / name / "inside")
    assert listing(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("step", range(4))
def test_a_failure_at_any_step_leaves_a_whole_model(tmp_path, monkeypatch, call, step):
    write_output(tmp_path, some_model(), "old")
    before, real, calls = listing(tmp_path), getattr(os, call), iter(range(99))

    def failing(*arguments):
        if next(calls) == step:
            raise OSError("No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(OSError, match="No space"):
        write_output(tmp_path, some_model(5), "new")
    expected = some_model(5 if call == "replace" and step > 1 else 0)
    np.testing.assert_equal(smallbn.load(tmp_path).network.cpts, expected.network.cpts)
    assert call == "replace" or listing(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=2), "Upgrade smallbn"),
        (lambda manifest: manifest.update(archive="../elsewhere.npz"), "damaged"),
        (lambda manifest: manifest["variables"].pop(), "damaged"),
        (lambda manifest: manifest["variables"][0]["states"].pop(), "damaged"),
        (lambda manifest: manifest.clear(), "not a saved model"),
    ],
)
def test_an_edited_manifest_is_refused(tmp_path, change, message):
    some_model().save(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    change(manifest)
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        smallbn.load(tmp_path)


def test_a_truncated_archive_is_refused(tmp_path):
    shutil.copytree(STORED, tmp_path / "copy")
    os.truncate(next((tmp_path / "copy").glob("*.npz")), 100)
    with pytest.raises(InputError, match="damaged"):
        smallbn.load(tmp_path / "copy")


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    some_model().save(tmp_path)
    (tmp_path / "model.json").chmod(0o600)
    some_model(5).save(tmp_path)
    assert (tmp_path / "model.json").stat().st_mode & 0o777 == 0o600
