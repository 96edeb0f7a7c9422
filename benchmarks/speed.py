"""smallbn's speed beside its peers': python -m benchmarks.speed NETWORKS TABLES

NETWORKS is a folder with asia, alarm, hepar2, andes and pigs as BIF files, and TABLES holds the
real tables. Everything is timed warm, from a DataFrame in to a result out, on the same cores.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import smallbn
from benchmarks import expert, flow
from benchmarks.peers import Case, pgmpy_arcs, plain_frame, pyagrum_learner
from benchmarks.prediction import TABLES, blanks_as_states
from benchmarks.timing import Timing, time_bnlearn, time_python
from smallbn import parallel
from smallbn.config import read_config
from smallbn.data.table import Table
from smallbn.evaluation.summary import evaluate
from smallbn.ingest import ingest
from smallbn.learning import augment
from smallbn.report.page import render
from smallbn.structure.groundwork import lay_groundwork
from smallbn.structure.seeds import search_seed

NETWORKS = ("asia", "alarm", "hepar2", "andes", "pigs")
QUERIES = 20

Row = tuple[str, Timing, dict[str, Timing]]
"""The input, smallbn's timing, and each peer's."""


@dataclass(frozen=True)
class Bench:
    files: list[Path]
    folder: Path
    rows: list[int]
    limit: float

    def time(self, function: Callable, *arguments, **keywords) -> Timing:
        return time_python(lambda: partial(function, *arguments, **keywords), self.limit)

    def networks(self) -> Iterator[tuple[Path, smallbn.Network]]:
        return ((file, smallbn.read_network(file)) for file in self.files)

    def tables(self) -> Iterator[tuple[str, Table]]:
        for file, truth in self.networks():
            for rows in self.rows:
                yield f"{file.stem}, {rows:,}", Table(truth.variables, truth.sample_codes(rows, 1))
        for name, (header, _) in TABLES.items():
            table = blanks_as_states(smallbn.read_table(self.folder / name, header=header))
            yield f"{name.split('.')[-2]}, {len(table.variables)} x {len(table)}", table


def fast(bench: Bench) -> Iterator[Row]:
    for label, table in bench.tables():
        frame = plain_frame(table)
        peers = {
            "bnlearn": time_bnlearn("hc", Case(table).folder, bench.limit),
            "pyAgrum": bench.time(lambda f: pyagrum_learner(f, "greedy").learnDAG(), frame),
        }
        if frame.shape[1] < 10:
            peers["pgmpy"] = bench.time(pgmpy_arcs, frame)
        yield label, bench.time(smallbn.learn, frame, config="fast"), peers
        ours = smallbn.learn(frame, config={"preset": "fast", "score": "bic"}).record.metrics["bic"]
        print(f"|   its BIC less that of bnlearn's hc | {ours - peers['bnlearn'].bic:+.1f} | | |")


def default(bench: Bench) -> Iterator[Row]:
    for label, table in bench.tables():
        peer = time_bnlearn("bootstrap", Case(table).folder, bench.limit)
        yield label, bench.time(smallbn.learn, plain_frame(table)), {"bnlearn": peer}


def _questions(truth: smallbn.Network) -> list[tuple[str, dict[str, str]]]:
    """A random target, and three other variables as evidence from a sampled row."""
    random, questions = np.random.default_rng(0), []
    for row in truth.sample(QUERIES, seed=0).to_dict("records"):
        target, *given = random.permutation(truth.names)[:4].tolist()
        questions.append((target, {name: row[name] for name in given}))
    return questions


def _lazy_propagation(file: Path, questions: list, anew: bool) -> Callable[[], None]:
    import pyagrum

    network = pyagrum.loadBN(str(file))

    def answer() -> None:
        engine, aimed_at = pyagrum.LazyPropagation(network), None
        for target, given in questions:
            if anew:
                engine, aimed_at = pyagrum.LazyPropagation(network), None
            if aimed_at != target:
                engine.setTargets({aimed_at := target})
            engine.setEvidence(given)
            engine.posterior(target)

    return answer


def _pyagrum_answers(bench: Bench, file: Path, questions: list) -> dict[str, Timing]:
    """The faster of one engine for all the questions and a new one for each."""
    timings = [
        time_python(partial(_lazy_propagation, file, questions, anew), bench.limit)
        for anew in (False, True)
    ]
    return {"pyAgrum": min(timings)}


def _ask(model: smallbn.Network | smallbn.Model, questions: list) -> None:
    for target, given in questions:
        model.query(target, given)


def query(bench: Bench) -> Iterator[Row]:
    for file, truth in bench.networks():
        questions = _questions(truth)
        ours = bench.time(_ask, truth, questions)
        yield f"{file.stem}, {QUERIES} queries", ours, _pyagrum_answers(bench, file, questions)


def predict(bench: Bench) -> Iterator[Row]:
    for file, truth in bench.networks():
        target = truth.names[len(truth.names) // 2]
        rows = truth.sample(300, seed=0).drop(columns=target)
        peers = _pyagrum_answers(bench, file, [(target, row) for row in rows.to_dict("records")])
        yield f"{file.stem}, 300", bench.time(truth.predict_proba, rows, target), peers


def sample(bench: Bench) -> Iterator[Row]:
    for file, truth in bench.networks():
        peer = time_bnlearn("rbn", file, bench.limit)
        yield f"{file.stem}, 100,000", bench.time(truth.sample, 100_000), {"bnlearn": peer}


def read(bench: Bench) -> Iterator[Row]:
    def load(file: Path) -> Callable[[], object]:
        import pyagrum

        return partial(pyagrum.loadBN, str(file))

    for file in bench.files:
        peer = time_python(partial(load, file), bench.limit)
        yield file.stem, bench.time(smallbn.read_network, file), {"pyAgrum": peer}


def _seeds(frame: pd.DataFrame, workers: int) -> Callable[[], object]:
    """The first round of the default's seeds, on groundwork that is laid already."""
    config = read_config()
    problem = ingest(frame, None, config)
    smoother = augment(problem, config, 0).smoother
    ground = lay_groundwork(problem.table, problem.arcs, smoother, config, 0)
    calls = [(problem.table, smoother, ground, config, 0, seed) for seed in range(config.seeds)]
    return partial(parallel.threads(workers), search_seed, calls)


def threads(bench: Bench) -> Iterator[Row]:
    for file, truth in bench.networks():
        frame = truth.sample(1000, seed=1)
        one, two = (bench.time(smallbn.learn, frame, config={"threads": n}) for n in (1, 2))
        yield f"{file.stem}, 1,000", two, {"one thread": one}
        one, two = (time_python(partial(_seeds, frame, n), bench.limit) for n in (1, 2))
        yield "  the four seeds alone", two, {"one thread": one}


def model(bench: Bench) -> Iterator[Row]:
    """What no peer does, on the second network."""
    file, truth = list(bench.networks())[:2][-1]
    frame, rows, target = truth.sample(200, seed=1), truth.sample(1000, seed=2), truth.names[0]

    def blank(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)

    learned = smallbn.learn(frame)
    evaluation = evaluate(learned, frame, None, target=target)
    for label, *call in (
        ("learn from 200 rows", smallbn.learn, frame),
        ("learn, 20% of cells missing", smallbn.learn, blank(frame)),
        ("learn, tiers and all statements", smallbn.learn, frame, expert.knowledge(truth, 0, 1.0)),
        ("five folds", partial(evaluate, target=target), learned, frame, None),
        ("the report", render, learned, evaluation),
        (f"{QUERIES} queries with intervals", _ask, learned, _questions(truth)),
        ("predict 1,000 rows", learned.predict_proba, rows, target),
        ("predict 1,000 rows, 20% blank", learned.predict_proba, blank(rows), target),
    ):
        call[0](*call[1:])  # Loads the kernels before the fork.
        yield f"{file.stem}: {label}", bench.time(*call), {}


OPERATIONS = {
    operation.__name__: operation
    for operation in (fast, default, query, predict, sample, read, threads, model)
}


def _shown(timing: Timing) -> str:
    if not timing.finished:
        return f"over {timing.seconds:,.0f} s"
    return f"{1000 * timing.seconds:,.2f} ms, {timing.megabytes:,.0f} MB"


def _ratio(ours: Timing, peers: list[Timing]) -> str:
    if not (peers and ours.finished):
        return ""
    return f"{'' if min(peers).finished else 'over '}{min(peers).seconds / ours.seconds:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*OPERATIONS, "processes"])
    parser.add_argument("--names", nargs="+", default=NETWORKS, help="the networks to use")
    parser.add_argument("--rows", nargs="*", type=int, default=[100, 1000, 100_000])
    parser.add_argument("--limit", type=float, default=60, help="seconds for one measurement")
    arguments = parser.parse_args()
    files = [arguments.networks / f"{name}.bif" for name in arguments.names]
    bench = Bench(files, arguments.tables, arguments.rows, arguments.limit)

    asia = smallbn.read_network("asia")
    for config in ("default", "fast"):  # Loads the kernels before the forks.
        smallbn.learn(asia.sample(100), config=config).network.query("dysp")
    for name in arguments.only or [*OPERATIONS, "processes"]:
        print(f"\n### {name}\n")
        if name == "processes":
            flow.compare(repeats=5)
            continue
        print("| Input | smallbn | Peers | Fastest peer over smallbn |\n|---|---|---|---|")
        for label, ours, peers in OPERATIONS[name](bench):
            ratio = _ratio(ours, [peer for peer in peers.values() if peer.seconds > 0])
            others = "; ".join(f"{peer} {_shown(timing)}" for peer, timing in peers.items())
            print(f"| {label} | {_shown(ours)} | {others} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
