"""Options that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from smallbn.errors import InputError

if TYPE_CHECKING:
    from smallbn.config import Config

# Each of these is a setting of the same name in Config.
_SETTINGS = ("header", "sheet", "separator", "decimal", "encoding", "skip_rows", "binning", "bins")
_DATA = "a table's file or URL"


def add_reading(parser: argparse.ArgumentParser) -> None:
    """How to read a table's file."""
    group = parser.add_argument_group("reading the table")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the columns' names",
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--separator", metavar="CHAR", help="the character between cells")
    group.add_argument("--decimal", metavar="CHAR", help="the decimal mark: . or ,")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, such as cp1252")
    group.add_argument("--skip-rows", metavar="N", type=int, help="rows above the table")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", metavar="N", type=natural, default=0, help="default: 0")


def add_table(parser: argparse.ArgumentParser, data_help: str = _DATA) -> None:
    """`data`, `knowledge`, and everything that `config_from` reads."""
    parser.add_argument("data", metavar="DATA", help=data_help)
    parser.add_argument("--knowledge", metavar="FILE", help="what an expert knows, in YAML")
    parser.add_argument("--config", metavar="PRESET", help="default, fast, paper, or a YAML file")
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="change one setting of the config; may be repeated",
    )
    parser.add_argument("--binning", metavar="NAME", help="quantile, equal_width or hartemink")
    parser.add_argument("--bins", metavar="N", type=int, help="default: to suit the rows")
    add_reading(parser)


def add_learning(parser: argparse.ArgumentParser, data_help: str = _DATA) -> None:
    add_table(parser, data_help)
    add_seed(parser)


def natural(text: str) -> int:
    """An argument type for seeds and counts."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings given by `--set` or by their own options. Config converts text to numbers."""
    settings: dict[str, Any] = {}
    for pair in getattr(arguments, "set", ()):
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as seeds=8, not {pair!r}.")
        settings[name.strip().replace("-", "_")] = value
    given = {name: getattr(arguments, name, None) for name in _SETTINGS}
    return settings | {name: value for name, value in given.items() if value is not None}


def config_from(arguments: argparse.Namespace) -> "Config":
    """For a parser with `add_table`, or with `add_reading` alone."""
    from smallbn.config import override, read_config

    return override(read_config(getattr(arguments, "config", None)), settings_from(arguments))
