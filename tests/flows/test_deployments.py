"""`smallbn schedule`, with the server that it starts for itself."""

import re
import signal
import sqlite3
from contextlib import closing, suppress

import httpx
import psutil
import pytest
from clinic import QUICK_OPTIONS, write_patients
from records import aliases, ask, local_mlflow

from smallbn.cli.main import main
from smallbn.errors import InputError
from smallbn.flows.deployments import cron_schedule


@pytest.mark.parametrize(
    ("cron", "zone", "message"),
    [("daily", "UTC", "not a cron schedule"), ("0 6 * * 1", "Paris", "Unknown time zone")],
)
def test_a_bad_schedule_is_bad_input(cron, zone, message):
    with pytest.raises(InputError, match=message):
        cron_schedule(cron, zone)


def test_a_deployment_has_a_time_zone_typed_parameters_and_absolute_paths(
    prefect_api, tmp_path, home, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://ann:s3cret@127.0.0.1:5000")
    words = ["deploy", "weekly.csv", "--config", "fast", "--cron", "0 6 * * 1"]
    for _ in range(2):
        assert main([*words, "--timezone", "Asia/Tokyo"]) == 0
    (deployment,) = ask(prefect_api, "deployments", deployments={"name": {"any_": ["weekly"]}})
    assert deployment["parameters"]["job"]["data"] == str(tmp_path / "weekly.csv")
    assert deployment["job_variables"]["env"]["SMALLBN_DEFAULT_HOME"] == str(home)
    assert "s3cret" not in str(deployment)
    (schedule,) = deployment["schedules"]
    assert schedule["schedule"].items() >= {"cron": "0 6 * * 1", "timezone": "Asia/Tokyo"}.items()

    url = f"{prefect_api}/deployments/{deployment['id']}"
    for typo in (
        {"seed": "x"},
        {"sede": 1},
        {"settings": {"seeds": 0}},
        {"settings": {"sedes": 2}},
    ):
        body = {"parameters": {"job": deployment["parameters"]["job"] | typo}}
        assert httpx.post(f"{url}/create_flow_run", json=body).is_client_error, typo
    httpx.delete(url).raise_for_status()


def test_a_relative_tracking_database_reaches_workers_as_an_absolute_one(
    prefect_api, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///.smallbn/mlflow.db")
    assert main(["deploy", "daily.csv"]) == 0
    (deployment,) = ask(prefect_api, "deployments", deployments={"name": {"any_": ["daily"]}})
    httpx.delete(f"{prefect_api}/deployments/{deployment['id']}").raise_for_status()
    tracking = deployment["job_variables"]["env"]["SMALLBN_DEFAULT_TRACKING_URI"]
    assert tracking == f"sqlite:///{tmp_path}/.smallbn/mlflow.db"


def test_scheduled_runs_fire_and_never_overlap(shell, home):
    write_patients(shell.folder)
    words = ["smallbn", "schedule", "clinic.csv", *QUICK_OPTIONS, "--timezone", "Asia/Tokyo"]
    every_few_seconds = ["--cron", "* * * * * */3"]
    command = shell.start(*words, *every_few_seconds, env={"PREFECT_RUNNER_POLL_FREQUENCY": 1})
    api = command.until(lambda: re.search(r"http://\S+/api", command.out))[0]

    def runs(state):
        return ask(api, "flow_runs", flow_runs={"state": {"type": {"any_": [state]}}})

    (finished, *_) = command.until(lambda: runs("COMPLETED"))
    assert aliases(local_mlflow(home), "clinic") == {"champion": 1}
    assert "concurrency limit" in runs("CANCELLED")[0]["state"]["message"]
    for other in runs("RUNNING"):
        assert other["start_time"] >= finished["end_time"]

    command.signal_group(signal.SIGINT)
    assert "Traceback" not in command.finish().err
    assert not shell.alive()
    assert shell.noted("outside") == []
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as database:
        assert ("RUNNING",) not in database.execute("select state_type from flow_run").fetchall()


def test_ctrl_c_while_a_run_is_starting_shows_no_traceback(shell):
    write_patients(shell.folder)
    words = ["smallbn", "schedule", "clinic.csv", "--cron", "* * * * * */3"]
    command = shell.start(*words, env={"PREFECT_RUNNER_POLL_FREQUENCY": 1})

    def a_run_has_started():
        with suppress(psutil.Error):
            return any("prefect.engine" in process.cmdline() for process in shell.alive())

    command.until(a_run_has_started)
    command.signal_group(signal.SIGINT)
    assert "Traceback" not in command.finish().err
    assert not shell.alive()
