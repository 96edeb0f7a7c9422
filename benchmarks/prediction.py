"""Held-out log-loss on real tables, from 60 rows: python -m benchmarks.prediction FOLDER

Every tool gets the same complete table: the bins come from the training rows, and a blank is a
state of its own, because most of the peers take no missing cells.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import KFold

import smallbn
from benchmarks.peers import FITS, PEERS, Case, consult, fit_peer
from benchmarks.summary import geometric_mean
from smallbn.arrays import MISSING, Codes, Floats
from smallbn.config import read_config
from smallbn.data.files import read_cells
from smallbn.data.table import Table, decode_rows, encode_rows
from smallbn.ingest import ingest

TABLES = {
    "breast-cancer.csv": (False, "V10"),
    "haberman.csv": (False, "V4"),
    "horse-colic.csv": (False, "V24"),
    "hepatitis.data": (True, "Decesos"),
    "processed.cleveland.data": (True, "(num) (the predicted attribute)"),
    "house-votes-84.data": (False, "V1"),
    "penguins_raw.csv": (True, "Species"),
    "steak-risk-survey.csv": (True, "How do you like your steak prepared?"),
    "survey.csv": (True, "Exer"),
}
"""Whether each file has a header, and its target."""
TRAINING_ROWS = 60


def blanks_as_states(table: Table) -> Table:
    blanks = (table.codes == MISSING).any(axis=0)
    variables = tuple(
        replace(variable, states=variable.states + ("blank",) * int(blank), cuts=())
        for variable, blank in zip(table.variables, blanks, strict=True)
    )
    return Table(
        variables, np.where(table.codes == MISSING, table.sizes, table.codes).astype(np.int8)
    )


def splits(path: Path, repeats: int) -> list[tuple[Table, Codes, int]]:
    """The training table, the other rows and the target's position, for each repeat."""
    header, name = TABLES[path.name]
    config = read_config({"header": header})
    cells = read_cells(path, config)
    whole = ingest(cells, None, config, keep=[name]).table
    target = whole.names.index(name)
    cells = cells[encode_rows(cells, whole.variables)[:, target] != MISSING]
    made = []
    for repeat in range(repeats):
        rows = cells.iloc[np.random.default_rng(repeat).permutation(len(cells))]
        trained = ingest(rows[:TRAINING_ROWS], None, config, like=whole.variables).table
        table = blanks_as_states(Table(trained.variables, encode_rows(rows, trained.variables)))
        training = Table(table.variables, table.codes[:TRAINING_ROWS])
        made.append((training, table.codes[TRAINING_ROWS:], target))
    return made


def logistic(table: Table, rows: Codes, target: int) -> Floats:
    def one_hot(codes: Codes) -> Floats:
        others = [v for v in range(len(table.sizes)) if v != target]
        return np.hstack([np.eye(table.sizes[v])[codes[:, v]] for v in others])

    # One average row of each class keeps every class in every fold.
    size, inputs = table.sizes[target], one_hot(table.codes)
    folds = [
        (np.append(train, len(inputs) + np.arange(size)), test)
        for train, test in KFold(5).split(inputs)
    ]
    inputs = np.vstack((inputs, np.tile(inputs.mean(axis=0), (size, 1))))

    def score(model, inputs, labels):
        return model.predict_log_proba(inputs)[np.arange(len(labels)), labels].mean()

    model = LogisticRegressionCV(
        Cs=np.geomspace(0.01, 30, 8),
        cv=folds,
        scoring=score,
        max_iter=500,
        l1_ratios=(0,),
        use_legacy_attributes=False,
    )
    return model.fit(inputs, np.append(table.codes[:, target], range(size))).predict_proba(
        one_hot(rows)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()

    results = []
    for name in TABLES:
        for table, rows, target in splits(arguments.folder / name, arguments.repeats):
            consult(list(PEERS), [case := Case(table)])
            models = {
                f"{PEERS[peer]}, {fit}": fit_peer(table, case.graph(peer), fit)
                for peer in filter(case.takes, PEERS)
                for fit in FITS
            }
            models["smallbn"] = smallbn.learn(decode_rows(table.codes, table.variables))
            frame = decode_rows(rows, table.variables).drop(columns=table.names[target])
            chances = {
                method: model.predict_proba(frame, table.names[target]).to_numpy()
                for method, model in models.items()
            }
            chances["logistic regression"] = logistic(table, rows, target)
            for method, stated in chances.items():
                loss = -np.log(stated[np.arange(len(rows)), rows[:, target]]).mean()
                results.append({"table": name.split(".")[-2], "method": method, "loss": loss})

    losses = pd.DataFrame(results).pivot_table("loss", "method", "table", sort=False)
    peers = losses.drop(["smallbn", "logistic regression"])
    best = peers.dropna().apply(geometric_mean, axis=1).idxmin()
    losses["over the best peer"] = (losses / peers.loc[best]).apply(geometric_mean, axis=1)
    print(losses.to_string(float_format="{:.3f}".format, na_rep=""))
    hindsight = geometric_mean(losses.loc["smallbn", peers.columns] / peers.min())
    print(f"\nBest peer: {best}. Over each table's own best peer, smallbn has {hindsight:.3f}.")


if __name__ == "__main__":
    main()
