from importlib.resources import files

import pytest

from smallbn.cli.jobs import job_from
from smallbn.cli.main import build_parser
from smallbn.config import read_config
from smallbn.errors import InputError
from smallbn.flows.job import read_job


def from_words(*words):
    return job_from(build_parser("run").parse_args(["run", *map(str, words)]))


def write(folder, text):
    (folder / "weekly.yaml").write_text(text)
    return folder / "weekly.yaml"


def test_paths_are_relative_to_the_job_and_options_to_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "jobs").mkdir()
    path = write(tmp_path / "jobs", "data: ../t.csv\nknowledge: k.yaml\nout: here\ntruth: asia\n")
    monkeypatch.chdir(tmp_path)
    job = from_words("jobs/weekly.yaml", "--out", "there")
    assert (job.data, job.knowledge) == (str(tmp_path / "t.csv"), str(path.with_name("k.yaml")))
    assert (job.out, job.truth, job.name) == (str(tmp_path / "there"), "asia", "weekly")


def test_a_job_file_and_the_same_options_make_the_same_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "data: t.csv\nname: 007\ntarget: no\nseed: 3\nheader: false\nskip-rows: 2\n"
    path = write(tmp_path, text + "config: {preset: fast, score: bic}\nset: {bins: 3}\nout:\n")
    words = "t.csv --name 007 --target no --seed 3 --no-header --skip-rows 2 --config fast"
    job = from_words(path)
    assert job == from_words(*words.split(), "--set", "score=bic", "--set", "bins=3")
    assert (job.name, job.target, job.seed) == ("007", "no", 3)
    settings = {"preset": "fast", "score": "bic", "bins": 3, "header": False, "skip_rows": 2}
    assert job.read_config() == read_config(settings)


def test_the_bins_have_options_of_their_own():
    config = from_words("t.csv", "--binning", "hartemink", "--bins", 4).read_config()
    assert (config.binning, config.bins) == ("hartemink", 4)


def test_options_win_over_the_file(tmp_path):
    path = write(tmp_path, "data: t.csv\nseed: 3\nset: {seeds: 2, birds: 9}\n")
    job = from_words(path, "--seed", "0", "--set", "seeds=6")
    assert (job.seed, job.read_config().seeds, job.read_config().birds) == (0, 6, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected `name: value`"),
        ("target: x", "needs a line such as `data: table.csv`"),
        ("data: t.csv\nknowlege: k.yaml", "line 2: unknown key 'knowlege'. Did you mean 'knowl"),
        ("data: t.csv\ndata: u.csv", "line 2: 'data' is given twice"),
        ("data: [t.csv, u.csv]", "line 1: 'data' takes a single value"),
        ("data: t.csv\nset: {sedes: 2}", "line 2: unknown key 'sedes'"),
        ("data: t.csv\nset: {seeds: 0}", "seeds is '0'"),
        ("data: t.csv\nconfig: {preset: fsat}", "Did you mean 'fast'"),
        ("data: t.csv\nseed: -1", "seed is '-1'"),
        ("data: t.csv\nname: it's", "only letters, digits"),
        ("data: t.csv\nout: s3://bucket/model", "folder on this machine"),
        ("data: 't.csv", "not valid YAML"),
    ],
)
def test_a_bad_job_names_its_file_and_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        read_job(str(write(tmp_path, text)))
    assert "weekly.yaml" in str(raised.value)


def test_a_password_is_refused_and_not_repeated():
    with pytest.raises(InputError, match="may hold no password") as raised:
        read_job("ftp://ann:s3cret@127.0.0.1/t.csv")
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("data", "name"),
    [("My table (2).csv.gz", "My-table-2"), ("患者.xlsx", "患者"), ("s3://b/x.csv?v=2", "x")],
)
def test_the_name_comes_from_the_file(data, name):
    assert read_job(data).name == name


def test_the_example_jobs_are_installed():
    assert read_job(str(files("smallbn.configs") / "asia.yaml")).sample == 200
    assert read_job(str(files("smallbn.configs") / "diabetes.yaml")).data == "diabetes"
