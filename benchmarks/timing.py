"""Timing one operation in a process of its own: the warm median, and the memory that it adds.

Linux only, because the peak is read from /proc.
"""

import multiprocessing
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

NAN = float("nan")


class Timing(NamedTuple):
    seconds: float
    megabytes: float = NAN
    bic: float = NAN
    finished: bool = True
    """If not, `seconds` is the limit at which the operation was stopped."""


def time_python(prepare: Callable[[], Callable[[], object]], limit: float) -> Timing:
    """`prepare` does what need not be timed, and returns what must."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(_measure(prepare())))
    child.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(limit) else Timing(limit, finished=False)
    except EOFError:  # The tool failed, and has said why.
        return Timing(NAN)
    finally:
        child.kill()
        child.join()


def time_bnlearn(operation: str, place: Path, limit: float) -> Timing:
    words = ["Rscript", Path(__file__).with_name("timing.R"), operation, place]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return Timing(limit * (200 if operation == "bootstrap" else 1), finished=False)
    return Timing(*map(float, done.stdout.split()))


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _measure(work: Callable[[], object]) -> Timing:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    Path("/proc/self/clear_refs").write_text("5")
    before, seconds = _megabytes("VmRSS"), timed()
    if seconds < 2:  # The first run may import, so the second says how many fit.
        seconds = median(timed() for _ in range(max(3, min(200, int(0.5 / timed())))))
    return Timing(seconds, _megabytes("VmHWM") - before)
