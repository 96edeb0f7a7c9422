import subprocess
import sys

import pytest

import smallbn
from smallbn.cli.main import COMMANDS, main

HEAVY = {"cvxpy", "mlflow", "numba", "numpy", "pandas", "prefect", "pydantic", "scipy", "sklearn"}


def test_no_help_page_imports_a_heavy_library():
    code = f"""
import contextlib, sys
from smallbn.cli.main import main
for words in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.count("usage: smallbn") == len(COMMANDS) + 1
    assert not HEAVY & set(done.stderr.split())


def test_no_command_shows_the_commands(capsys):
    assert main([]) == 2
    assert "schedule" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["learn", "absent.csv"], "absent.csv"),
        (["learn", "asia", "--sample", "9", "--set", "seeds"], "NAME=VALUE"),
        (["learn", "asia", "--sample", "9", "--config", "fsat"], "Did you mean 'fast'"),
        (["deploy", "t.csv"], "Set PREFECT_API_URL"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(words, message, capsys):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_column_that_the_truth_lacks_is_refused_before_learning(tmp_path, capsys):
    rows = smallbn.read_network("asia").sample(40).assign(ward=["east", "west"] * 20)
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert main(["learn", str(tmp_path / "t.csv"), "--truth", "asia"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "only one of them has 'ward'" in line
