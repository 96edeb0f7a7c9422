import os
import shutil
import subprocess
import sys
from pathlib import Path

import smallbn

KERNEL = """
from smallbn.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), double(0.5))
"""


def run_from_read_only_install(folder, cache):
    """A file stands where the cache folder would be made, which stops even root."""
    (folder / "__pycache__").touch()
    if not (folder / "doubling.py").exists():
        (folder / "doubling.py").write_text(KERNEL)
    variables = os.environ | {
        "HOME": str(cache),
        "XDG_CACHE_HOME": str(cache),
        "NUMBA_CACHE_DIR": "",
    }
    words = [sys.executable, "-c", "import doubling"]
    done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.stdout == "42 1.0\n", done.stderr
    return done.stderr


def test_only_the_first_run_compiles_and_it_says_so_once(tmp_path):
    assert run_from_read_only_install(tmp_path, tmp_path / "user").count("Compiling") == 1
    assert run_from_read_only_install(tmp_path, tmp_path / "user") == ""


def test_with_nowhere_to_write_it_still_runs_and_names_the_mend(tmp_path):
    assert "NUMBA_CACHE_DIR" in run_from_read_only_install(tmp_path, tmp_path / "__pycache__")


def test_an_update_to_a_called_kernel_reaches_its_stored_callers(tmp_path):
    package = tmp_path / "smallbn"
    shutil.copytree(Path(smallbn.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    header = "from smallbn.compiled import kernel, subroutine\n"
    caller = "from smallbn.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    (package / "outer.py").write_text(header + caller)
    for value in ("1", "22"):
        (package / "inner.py").write_text(
            f"{header}@subroutine\ndef inner():\n    return {value}\n"
        )
        words = [sys.executable, "-c", "from smallbn.outer import outer; print(outer())"]
        assert subprocess.check_output(words, cwd=tmp_path, text=True).strip() == value
