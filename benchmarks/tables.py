"""Learn from every table in a folder, unedited: python -m benchmarks.tables FOLDER

A file whose first row is data is read again with no header. Each table is also saved as a
semicolon file with decimal commas, a Windows file and a workbook, which must give the same table.
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

import smallbn
from smallbn.config import Config
from smallbn.data.files import read_cells


def has_header(path):
    try:
        smallbn.read_table(path)
    except smallbn.InputError as error:
        if "--no-header" not in str(error):
            raise
        return False
    return True


def copies(path, header, folder):
    cells = read_cells(path, Config(header=header))
    cells.attrs = {}
    commas = cells.map(lambda cell: re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", str(cell)))
    commas.to_csv(folder / "semicolon.csv", index=False, sep=";")
    cells.to_csv(folder / "windows.csv", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    cells.to_excel(folder / "workbook.xlsx", index=False)
    return sorted(folder.iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    print("| File | Rows | Variables | Missing cells | Arcs | Copies agree | Left out |")
    print("|---|---|---|---|---|---|---|")
    agreed = True
    for path in sorted(parser.parse_args().folder.iterdir()):
        header = has_header(path)
        table = smallbn.read_table(path, header=header)
        model = smallbn.learn(table)
        with tempfile.TemporaryDirectory() as folder:
            others = [smallbn.read_table(copy) for copy in copies(path, header, Path(folder))]
        same = all(
            t.variables == table.variables and np.array_equal(t.codes, table.codes) for t in others
        )
        agreed &= same
        arcs = sum(map(len, model.network.parents.values()))
        left_out = ", ".join(f"{d.column} ({d.kind})" for d in table.decisions if not d.used)
        facts = [path.name, model.record.rows, len(table.variables), (table.codes < 0).sum(), arcs]
        print("|", " | ".join(map(str, [*facts, "yes" if same else "NO", left_out])), "|")
    raise SystemExit(not agreed)


if __name__ == "__main__":
    main()
