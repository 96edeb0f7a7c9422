"""The largest inputs that smallbn takes."""

from smallbn.errors import InputError

MAX_BYTES = 2**31
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_VARIABLES = 500
MAX_STATES = 100
MAX_PARENTS = 30
"""NumPy draws arrays of at most 32 axes. Only parents with one state can be so many."""
MAX_TABLE_CELLS = 1_000_000
"""In the probability table of a variable and its required parents."""
MAX_CONSTRAINED_CELLS = 5_000
"""The same, for a variable whose probabilities are constrained."""


def check_shape(rows: int, columns: int, place: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{place} has more than {MAX_ROWS:,} rows, the limit. Use a sample.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{place} has {columns:,} columns; the limit is {MAX_COLUMNS:,}, of which "
            f"{MAX_VARIABLES} can become variables. Remove some."
        )
