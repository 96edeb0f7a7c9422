"""Any value that passes between stages, as an Arrow table and as a digest.

A value is a tree. Its table has a row for each node, parents first: `path` says where the node
is, `kind` what it is, and `json` holds a scalar, an array's shape or a container's keys. An
array's numbers are a list in the column that is named after their type.
"""

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from smallbn.config import Config

EXECUTION_SETTINGS = ("threads", "deadline")
"""They cannot change a result."""

_SCALARS = (type(None), bool, int, float, str)
_SEQUENCES = {"tuple": tuple, "list": list}


class _Node(NamedTuple):
    path: str
    kind: str
    json: str
    numbers: NDArray[Any] | None = None


def digest(value: Any) -> str:
    """The same for equal content, in any process. Unlike `to_table`, it takes DataFrames too."""
    total = hashlib.sha256()
    for node in _flatten(value, "", lossy=True):
        total.update(f"{node.kind} {node.json}\n".encode())
        if node.numbers is not None:
            total.update(node.numbers.dtype.str.encode())
            total.update(node.numbers.data)
    return total.hexdigest()[:32]


def to_table(value: Any) -> pa.Table:
    paths, kinds, texts, arrays = zip(*_flatten(value, "", lossy=False), strict=True)
    columns = {"path": paths, "kind": kinds, "json": texts}
    for dtype in sorted({array.dtype for array in arrays if array is not None}, key=str):
        cells = [a if a is not None and a.dtype == dtype else None for a in arrays]
        columns[dtype.name] = pa.array(cells, pa.large_list(pa.from_numpy_dtype(dtype)))
    return pa.table(columns)


def from_table(table: pa.Table) -> Any:
    arrays: dict[int, NDArray[Any]] = {}
    for name in table.column_names[3:]:
        column = table[name].combine_chunks()
        numbers, ends = column.values.to_numpy(zero_copy_only=False), column.offsets.to_numpy()
        for row in np.flatnonzero(column.is_valid()).tolist():
            # A read-only view would make Numba compile its kernels a second time.
            arrays[row] = numbers[ends[row] : ends[row + 1]].copy()
    rows = enumerate(zip(table["kind"].to_pylist(), table["json"].to_pylist(), strict=True))

    def build() -> Any:
        row, (kind, text) = next(rows)
        content = json.loads(text)
        if kind == "scalar":
            return content
        if kind == "scalars":
            return tuple(content)
        if kind == "array":
            return arrays[row].reshape(content)
        if kind in _SEQUENCES:
            return _SEQUENCES[kind]([build() for _ in range(content)])
        if kind == "dict":
            return {build(): build() for _ in range(content)}
        return _find_class(kind)(**{name: build() for name in content})

    return build()


def _flatten(value: Any, path: str, lossy: bool) -> Iterator[_Node]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS):
        yield _Node(path, "scalar", json.dumps(value))
    elif type(value) is tuple and all(type(item) in _SCALARS for item in value):
        yield _Node(path, "scalars", json.dumps(value))
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield _Node(path, "array", str(list(value.shape)), value.ravel())
    elif type(value) in (tuple, list):
        yield _Node(path, type(value).__name__, str(len(value)))
        for position, item in enumerate(value):
            yield from _flatten(item, f"{path}[{position}]", lossy)
    elif isinstance(value, dict):
        yield _Node(path, "dict", str(len(value)))
        for key, item in value.items():
            yield from _flatten(key, f"{path}.key", lossy)
            yield from _flatten(item, f"{path}[{key!r}]", lossy)
    elif lossy and isinstance(value, pd.DataFrame):
        yield from _flatten(_summarise(value), path, lossy)
    else:
        names = _field_names(type(value))
        if lossy and isinstance(value, Config):
            names = [name for name in names if name not in EXECUTION_SETTINGS]
        yield _Node(path, f"{type(value).__module__}:{type(value).__name__}", json.dumps(names))
        for name in names:
            yield from _flatten(getattr(value, name), f"{path}.{name}", lossy)


def _summarise(frame: pd.DataFrame) -> tuple[Any, ...]:
    """A categorical column declares states, so its type is part of the content."""
    types = [
        (tuple(map(repr, dtype.categories)), dtype.ordered)
        if isinstance(dtype, pd.CategoricalDtype)
        else str(dtype)
        for dtype in frame.dtypes
    ]
    rows = pd.util.hash_pandas_object(frame).to_numpy()
    return tuple(map(str, frame.columns)), types, rows, frame.attrs


def _field_names(kind: type) -> list[str]:
    if kind.__module__.startswith("smallbn."):
        if dataclasses.is_dataclass(kind):
            return [field.name for field in dataclasses.fields(kind) if field.init]
        if issubclass(kind, BaseModel):
            return list(kind.model_fields)
        if hasattr(kind, "_fields"):
            return list(kind._fields)
    raise TypeError(f"A {kind.__name__} cannot pass between stages: it is not a frozen value.")


def _find_class(kind: str) -> Any:
    """Only this package's value types, so that a file in a shared store cannot run other code."""
    module, _, name = kind.partition(":")
    if not module.startswith("smallbn.") or "__main__" in module:
        raise TypeError(f"Unknown kind of value {kind!r}.")
    found = getattr(import_module(module), name)
    _field_names(found)
    return found
