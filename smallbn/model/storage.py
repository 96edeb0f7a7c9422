"""A saved model: a folder with `model.json` and one NumPy archive that it names.

The archive is named after its content and written first, so replacing `model.json` is the one step
that switches from an earlier model to the new one. Nothing is pickled, and no row is stored.
"""

import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import fields
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from smallbn.arrays import Floats
from smallbn.config import Config
from smallbn.data.families import index_families
from smallbn.data.table import Decision
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.files import PARTIAL, write_atomically
from smallbn.model.model import Model
from smallbn.model.record import Arcs, Record
from smallbn.parameters.family import Families
from smallbn.parameters.feedback import Feedback

FORMAT, VERSION = "smallbn model", 1
MANIFEST, REPORT, NETWORK = "model.json", "report.html", "network.bif"
_ARCHIVE = r"^tables-[0-9a-f]{16}\.npz$"

Folder = str | os.PathLike[str]


class _Manifest(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings", defer_build=True)

    format: str = FORMAT
    version: int = VERSION
    archive: str = Field(pattern=_ARCHIVE)
    variables: tuple[Variable, ...]
    decisions: tuple[Decision, ...]
    rows: int
    seed: int
    config: dict[str, Any]
    required: Arcs
    graph_given: bool = False  # Not every file of format 1 has it.
    implied: Arcs
    undecided: Arcs
    disagreement: float | None
    converged: bool
    rounds: int
    feedback: tuple[Feedback, ...]
    metrics: dict[str, float]


_RECORDED = [field.name for field in fields(Record) if field.name not in ("config", "curves")]


def check_destination(folder: Folder) -> None:
    """Refuse anything but a saved model, an empty folder, or a place where one can be made."""
    path = Path(folder)
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose a new folder for the model.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}. Choose another folder for the model.")
    if path.exists() and _read_manifest(path) is None:
        for entry in path.iterdir():
            if entry.suffix != PARTIAL and not re.match(_ARCHIVE, entry.name):
                raise InputError(
                    f"{path} holds {entry.name!r} and is not a saved model, so it is left alone. "
                    "Choose a new or empty folder."
                )


def save(model: Model, folder: Folder, beside: Mapping[str, bytes] | None = None) -> None:
    """Write the model, and any files `beside` it. Files that the user added are kept."""
    check_destination(folder)
    path = Path(folder)
    buffer = io.BytesIO()
    np.savez(buffer, **_pack(model))
    archive = buffer.getvalue()
    manifest = _Manifest(
        archive=_archive_name(archive),
        variables=model.variables,
        decisions=model.decisions,
        config=model.record.config.model_dump(mode="json"),
        **{name: getattr(model.record, name) for name in _RECORDED},
    )
    earlier = str((_read_manifest(path) or {}).get("archive"))
    contents = {
        manifest.archive: archive,
        MANIFEST: manifest.model_dump_json(indent=1).encode() + b"\n",
        **(beside or {}),
    }
    write_atomically({path / name: content for name, content in contents.items()})
    if earlier != manifest.archive and re.match(_ARCHIVE, earlier):
        for name in {earlier, REPORT, NETWORK} - contents.keys():  # They describe the old model.
            (path / name).unlink(missing_ok=True)


def load(folder: Folder) -> Model:
    """Open a folder that `Model.save` or `--out` wrote."""
    path = Path(folder)
    path = path.parent if path.name == MANIFEST else path
    if (stored := _read_manifest(path)) is None:
        raise InputError(
            f"{path} is not a saved model: it has no readable {MANIFEST}. "
            "Give the folder that --out or Model.save wrote."
        )
    if stored.get("version") != VERSION:
        raise InputError(
            f"{path} is in format {stored.get('version')}, and this smallbn reads format "
            f"{VERSION}. Upgrade smallbn."
        )
    try:
        manifest = _Manifest.model_validate(stored)
        archive = (path / manifest.archive).read_bytes()
        if _archive_name(archive) != manifest.archive:
            raise ValueError(f"{manifest.archive} has changed")
        with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
            return _unpack(manifest, dict(arrays))
    except (OSError, ValueError, LookupError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is damaged ({reason}). Restore it, or learn again.") from None


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else None


def _archive_name(content: bytes) -> str:
    return f"tables-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def _pack(model: Model) -> dict[str, Any]:
    families, index = model.families, model.families.index
    draws = [families.draws.get(family, ()) for family in range(len(families))]
    return {
        "children": index.children.astype(np.int32),
        "parent_counts": (index.parents >= 0).sum(axis=1, dtype=np.int32),
        "parents": index.parents[index.parents >= 0].astype(np.int32),
        "cpts": families.cpts,
        "rows": families.rows,
        "strengths": families.strengths,
        "draw_counts": np.array([*map(len, draws)], np.int32),
        "draws": _join([families.draws[family] for family in sorted(families.draws)]),
        "best": model.best.astype(np.int32),
        "members": np.array(model.members, np.int32, order="C"),
        "weights": model.weights,
        "arcs": np.ascontiguousarray(model.arcs),
        "curve_lengths": np.array([len(curve) for curve in model.record.curves], np.int32),
        "curves": _join(model.record.curves),
    }


def _unpack(manifest: _Manifest, arrays: Mapping[str, Any]) -> Model:
    families = _unpack_families(manifest.variables, arrays)
    best, members = arrays["best"].astype(np.int64), arrays["members"].astype(np.int64)
    graphs = np.vstack([best, members])
    _check(
        graphs.min() >= 0
        and (families.index.children[graphs] == np.arange(len(manifest.variables))).all()
        and arrays["weights"].shape == (len(members),)
    )
    curves = _Reader(arrays["curves"])
    settings = {
        name: value for name, value in manifest.config.items() if name in Config.model_fields
    }
    record = Record(
        config=Config.model_validate(settings),
        curves=tuple(curves.take([length]) for length in arrays["curve_lengths"].tolist()),
        **{name: getattr(manifest, name) for name in _RECORDED},
    )
    weights, arcs = arrays["weights"], arrays["arcs"]
    return Model(
        manifest.variables,
        families,
        best,
        members,
        weights,
        arcs,
        manifest.decisions,
        record,
    )


def _unpack_families(variables: Sequence[Variable], arrays: Mapping[str, Any]) -> Families:
    sizes = np.array([len(variable.states) for variable in variables], np.int64)
    children, ranks = arrays["children"].astype(np.int64), arrays["parent_counts"]
    named = np.concatenate((children, arrays["parents"]))
    _check(0 <= named.min() <= named.max() < len(sizes) and ranks.shape == children.shape)
    _check(ranks.max() < len(sizes))
    parents = np.full((len(children), ranks.max()), -1, np.int16)
    parents[np.arange(ranks.max()) < ranks[:, None]] = arrays["parents"]
    index = index_families(sizes, children, parents)
    cpts, rows, strengths = arrays["cpts"], arrays["rows"], arrays["strengths"]
    _check((np.diff(index.starts) > 0).all() and cpts.shape == (index.starts[-1],))
    _check(rows.shape == strengths.shape == (index.row_starts[-1],))
    drawn = _Reader(arrays["draws"])
    draws = {
        family: drawn.take([count, *index.locate(family)[2]])
        for family, count in enumerate(arrays["draw_counts"].tolist())
        if count
    }
    return Families(index, cpts, rows, strengths, draws)


def _check(sound: object) -> None:
    """The kernels trust a model's positions."""
    if not sound:
        raise ValueError("its tables do not match its variables")


def _join(pieces: Sequence[Floats]) -> Floats:
    return np.concatenate([np.empty(0), *map(np.ravel, pieces)])


class _Reader:
    """Takes consecutive pieces from a flat array."""

    def __init__(self, values: Any) -> None:
        self.values, self.at = values, 0

    def take(self, shape: Sequence[int]) -> Any:
        start, self.at = self.at, self.at + prod(shape)
        return self.values[start : self.at].reshape(shape)
