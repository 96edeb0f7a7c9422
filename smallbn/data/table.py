"""A table of discrete variables, and the way between raw rows and its codes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from smallbn.arrays import MISSING, Codes, Floats, Ints
from smallbn.data.binning import bin_codes
from smallbn.data.values import decimal_marks, parse_number, spelling, to_text, with_point
from smallbn.data.variable import Variable

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Decision:
    """What became of one column, and why. Holds no cell values beyond state labels."""

    column: str
    kind: str
    """unordered, ordered, numeric, id, constant, empty, date, text or ignored."""
    used: bool
    missing: int
    note: str


@dataclass(frozen=True, eq=False)
class Table:
    variables: tuple[Variable, ...]
    codes: Codes
    """Axes: row, variable."""
    decisions: tuple[Decision, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple([variable.name for variable in self.variables])

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(variable.states) for variable in self.variables], dtype=np.int64)

    @cached_property
    def complete(self) -> bool:
        """Whether no cell is missing."""
        return bool(self.codes.min(initial=0) > MISSING)

    def to_pandas(self) -> pd.DataFrame:
        """Categorical columns, after the column decisions."""
        return decode_rows(self.codes.copy(order="F"), self.variables)


class Column:
    """A raw column as its distinct values, so that each is interpreted only once."""

    def __init__(self, array: Any) -> None:
        if isinstance(array, np.ndarray) and not array.dtype.isnative:  # As from FITS or HDF5.
            array = array.astype(array.dtype.newbyteorder())
        self.array = array
        self.categories = array.dtype if isinstance(array, pd.Categorical) else None
        self._distinct: tuple[Ints, Any] | None = None
        self._unhashable = False

    @property
    def index(self) -> Ints:
        """For each row, a position in `values`, or `MISSING`."""
        return (self._distinct or self._factorise())[0]

    @property
    def values(self) -> Any:
        """An array if they are numbers, and otherwise a list."""
        return (self._distinct or self._factorise())[1]

    def _factorise(self) -> tuple[Ints, Any]:
        array = self.array
        values: Any
        if self.categories is not None:
            index, values = array.codes, _as_list(self.categories.categories.array)
        elif isinstance(array, pd.arrays.ArrowStringArray):
            coded = array.__arrow_array__().dictionary_encode().combine_chunks()
            index = coded.indices.fill_null(MISSING) if coded.null_count else coded.indices
            index, values = index.to_numpy(), coded.dictionary.to_pylist()
        else:
            try:
                index, values = pd.factorize(array)
            except (TypeError, NotImplementedError):  # Lists and the like cannot be hashed.
                self._unhashable = True
                index, values = pd.factorize(np.array([*map(to_text, array)], dtype=object))
            values = np.asarray(values) if values.dtype.kind in "iuf" else _as_list(values)
        self._distinct = index, values
        return self._distinct

    @property
    def is_odd(self) -> bool:
        """Whether some cell, such as a list, can be neither hashed nor saved except as text."""
        if self.array.dtype != object:
            return False
        texts = "".join([value for value in self.values if type(value) is str])
        huge = any(type(value) is int and value.bit_length() > 63 for value in self.values)
        return self._unhashable or huge or bool(_SURROGATE.search(texts))

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.index.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def texts(self) -> list[str]:
        return [to_text(value) for value in self.values]

    @cached_property
    def numbers(self) -> Floats | None:
        """The values, if the column's own type is numeric."""
        if not isinstance(self.values, np.ndarray):
            return None
        narrow = self.values.dtype.kind == "f" and self.values.itemsize < 8
        return (self.values.astype(str) if narrow else self.values).astype(np.float64)

    def respelled(self, texts: Sequence[str]) -> Any:
        """The rows' cells, with each of `values` replaced by its entry of `texts`."""
        return np.array([*texts, ""], object)[self.index]

    def encode(self, variable: Variable) -> Codes:
        if self.categories is not None and tuple(self.values) == variable.states:
            return self.index.astype(np.int8, copy=False)
        if variable.cuts and self.numbers is not None:
            numbers = np.append(without(self.numbers, variable.missing), np.nan)
            return bin_codes(numbers, variable.cuts).take(self.index)
        texts = self.texts
        if variable.cuts and decimal_marks(texts) == {","}:
            texts = [with_point(text, ",") for text in texts]
        used = zip(texts, self.counts.tolist(), strict=True)
        lookup = [variable.code(text) if rows else MISSING for text, rows in used]
        return np.array([*lookup, MISSING], np.int8).take(self.index)


def columns_of(frame: pd.DataFrame) -> dict[str, Column]:
    """Each column under its tidy name."""
    # The public `items` builds a Series for each column, which takes longer than coding it.
    arrays = frame._iter_column_arrays()  # type: ignore[operator]
    return dict(zip(column_names(labels_of(frame)), map(Column, arrays), strict=True))


def labels_of(frame: pd.DataFrame) -> list[Any]:
    labels = frame.columns
    return labels.tolist() if isinstance(labels, pd.MultiIndex) else _as_list(labels.array)


def _as_list(array: Any) -> list[Any]:
    """Arrow lists its strings several times faster than pandas does."""
    if isinstance(array, pd.arrays.ArrowStringArray):
        return list(array.__arrow_array__().to_pylist())
    return list(np.asarray(array, dtype=object))


def without(numbers: Floats, missing: Iterable[str]) -> Floats:
    """NaN in place of the numbers that were declared missing."""
    marks = [number.value for number in map(parse_number, missing) if number and number.bare]
    return np.where(np.isin(numbers, marks), np.nan, numbers) if marks else numbers


def column_names(labels: Iterable[object]) -> list[str]:
    """Tidy, distinct names. A column with none is called V1, V2 and so on, by its position."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels, 1):
        text = " ".join(map(to_text, label)) if isinstance(label, tuple) else label
        name = base = to_text(text) or f"V{position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def encode_rows(rows: pd.DataFrame, variables: Sequence[Variable]) -> Codes:
    """Code new raw rows by the training rules. A variable with no column is missing throughout."""
    columns = columns_of(rows)
    names = [to_text(variable.name) for variable in variables]
    if spare := columns.keys() - set(names):
        # `blood_pressure` would otherwise pass for an unknown column, and its evidence be lost.
        uses = Counter(map(_loose, spare))
        loose = {_loose(name): name for name in spare if uses[_loose(name)] == 1}
        names = [name if name in columns else loose.get(_loose(name), name) for name in names]
    codes = np.full((len(variables), len(rows)), MISSING, dtype=np.int8)
    for position, (name, variable) in enumerate(zip(names, variables, strict=True)):
        if name in columns:
            codes[position] = _encode(columns[name], variable)
    return np.ascontiguousarray(codes.T)


def _encode(column: Column, variable: Variable) -> Codes:
    """In a few rows of text, looking each label up is quicker than finding the distinct ones."""
    if len(column.array) <= 1000 and isinstance(column.array, pd.arrays.ArrowStringArray):
        positions = {None: MISSING} | dict(zip(variable.states, count(), strict=False))
        with suppress(KeyError):
            return np.fromiter(map(positions.__getitem__, _as_list(column.array)), np.int8)
    return column.encode(variable)


def _loose(name: str) -> str:
    return re.sub(r"[ _.]", "", spelling(name))


def decode_rows(codes: Codes, variables: Sequence[Variable]) -> pd.DataFrame:
    """A categorical column for each variable. The result may share memory with `codes`."""
    kinds = {(variable.states, variable.ordered) for variable in variables}
    dtypes = {kind: pd.CategoricalDtype(list(kind[0]), kind[1]) for kind in kinds}
    columns = {
        variable.name: pd.Categorical.from_codes(
            column, dtype=dtypes[variable.states, variable.ordered], validate=False
        )
        for variable, column in zip(variables, np.ascontiguousarray(codes.T), strict=True)
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(codes)), copy=False)
