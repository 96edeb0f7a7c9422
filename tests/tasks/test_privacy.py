import os
import pickle
import subprocess
import sys

import pytest

from smallbn.errors import InputError
from smallbn.tasks.privacy import Withheld, redact


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at http://ann:s3@cret@host:5000/x failed", "at http://***@host:5000/x failed"),
        ("postgresql+psycopg2://ann:s3cret@db/mlflow", "postgresql+psycopg2://***@db/mlflow"),
        ("https://host/t.csv?v=2&X-Amz-Signature=s3cret&a=b", "https://host/t.csv?v=2&***&a=b"),
        ("postgresql://ann:s3/cret@db/mlflow", "postgresql://***@db/mlflow"),
        ("https://s3cret@host/t.csv", "https://***@host/t.csv"),
        ("https://host:8443/data@2/t.csv", "https://host:8443/data@2/t.csv"),
        ("http://[::1]:8000/data@2/t.csv", "http://[::1]:8000/data@2/t.csv"),
        ("sftp://ann@host:22/a:b@c.csv", "sftp://ann@host:22/a:b@c.csv"),
        ("/data/R&key=2.csv", "/data/R&key=2.csv"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("kind", [InputError, KeyError])
def test_a_withheld_error_travels_whole_but_says_nothing(kind):
    withheld = pickle.loads(pickle.dumps(Withheld.around(kind("Jane Doe, 1961"))))
    assert "Jane" not in repr(withheld)
    assert isinstance(withheld.error, kind)
    assert "Jane" in str(withheld.error)


def test_importing_a_flow_switches_telemetry_off_first():
    names = ["DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED", "MLFLOW_DISABLE_TELEMETRY"]
    code = (
        "import os, sys, smallbn.flows;"
        "assert not {'prefect', 'mlflow'} & set(sys.modules);"
        f"print(*(os.environ[name] for name in {names}))"
    )
    clean = {name: value for name, value in os.environ.items() if name not in names}
    said = subprocess.check_output([sys.executable, "-c", code], env=clean, text=True)
    assert said.split() == ["1", "false", "true"]
