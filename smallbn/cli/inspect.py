"""`smallbn inspect`: show what becomes of each column."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from smallbn.cli import options
from smallbn.errors import InputError

if TYPE_CHECKING:
    from smallbn.data.table import Table
    from smallbn.ingest import Problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_table(parser)
    parser.add_argument("--write", metavar="FILE", help="write a starter knowledge file")
    parser.add_argument("--json", action="store_true", help="print JSON for a script to read")


def run(arguments: argparse.Namespace) -> None:
    from smallbn.ingest import ingest
    from smallbn.knowledge.starter import starter_knowledge

    problem = ingest(arguments.data, arguments.knowledge, options.config_from(arguments))
    if arguments.write:
        try:
            with Path(arguments.write).open("x", encoding="utf-8") as file:
                file.write(starter_knowledge(problem.table))
        except FileExistsError:
            raise InputError(f"{arguments.write} exists already. Give another name.") from None
    if arguments.json:
        summary = {"rows": len(problem.table), "columns": _columns(problem.table)}
        print(json.dumps({**summary, "implied_arcs": problem.implied}, indent=2))
    else:
        _show(problem)
        if arguments.write:
            print(f"Wrote {arguments.write}. Edit it, and pass it with --knowledge.")


def _columns(table: "Table") -> list[dict[str, object]]:
    import numpy as np

    columns = []
    for decision in table.decisions:
        rows = {}
        if decision.used:
            position = table.names.index(decision.column)
            states, codes = table.variables[position].states, table.codes[:, position]
            counts = np.bincount(codes[codes >= 0], minlength=len(states))
            rows = dict(zip(states, counts.tolist(), strict=True))
        columns.append({**asdict(decision), "states": rows})
    return columns


def _show(problem: "Problem") -> None:
    table = problem.table
    print(
        f"{len(table)} rows; {len(table.variables)} of {len(table.decisions)} columns are used.\n"
    )
    for decision, column in zip(table.decisions, _columns(table), strict=True):
        facts = [decision.kind if decision.used else f"left out: {decision.kind}"]
        facts += [f"{decision.missing} missing"] * bool(decision.missing)
        print(f"{decision.column}  [{', '.join(facts)}]  {decision.note}".rstrip())
        if isinstance(states := column["states"], dict) and states:
            shown = [f"{state} ({rows})" for state, rows in states.items()]
            print(
                "   ", " | ".join(shown[:12]) + (f" | {len(shown) - 12} more" * (len(shown) > 12))
            )
    if problem.implied:
        arcs = ", ".join(f"{source} -> {target}" for source, target in problem.implied)
        print(f"\nThe constraints imply these arcs: {arcs}")
