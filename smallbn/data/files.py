"""A file or a DataFrame becomes raw cells under tidy names. Nothing is decided about columns."""

import csv
import gzip
import io
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from smallbn.config import Config
from smallbn.data.layout import Row, find_table
from smallbn.data.limits import MAX_BYTES, MAX_ROWS, check_shape
from smallbn.data.notation import standard_numbers
from smallbn.data.table import Column, Table, columns_of, labels_of
from smallbn.data.values import to_text
from smallbn.errors import InputError, suggest

Data = str | os.PathLike[str] | pd.DataFrame | Table

_SEPARATORS = "\t;|,"
"""In order of preference: a comma is the likeliest to stand inside a cell."""


def describe(source: object) -> str:
    """A source's name for messages, without the password or token that a URL may hold."""
    if not isinstance(source, str | os.PathLike):
        return str(getattr(source, "attrs", {}).get("source", "The table"))
    name = os.fspath(source)
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", name) if "://" in name else str(name)


def read_bytes(source: str | os.PathLike[str]) -> bytes:
    """The content of a local file or an fsspec URL, unpacked if its name ends in `.gz`."""
    name, place = os.fspath(source), describe(source)
    try:
        if "://" in name:
            import fsspec

            system, path = fsspec.url_to_fs(name)
            size, file = system.size(path) or 0, system.open(path)
        else:
            local = Path(name).expanduser()
            size, file = local.stat().st_size, local.open("rb")
        with file:
            stream = gzip.open(file) if place.lower().endswith(".gz") else file  # noqa: SIM115
            parts = []
            while size <= MAX_BYTES and (part := stream.read(2**24)):
                parts.append(part)
                size = max(size, 2**24 * len(parts))
    except (OSError, EOFError, ImportError, ValueError, zlib.error) as error:
        # A remote system's own words may repeat the URL's secrets.
        telling = name == place or isinstance(error, ImportError)
        reason = (
            (getattr(error, "strerror", None) or str(error)) if telling else type(error).__name__
        )
        raise InputError(f"Cannot read {place}: {reason.rstrip('.')}.") from None
    if size > MAX_BYTES:
        raise InputError(f"{place} is larger than {MAX_BYTES >> 30} GB, the limit. Use a sample.")
    return b"".join(parts)


def read_cells(data: Data, config: Config, *, keep_empty_rows: bool = False) -> pd.DataFrame:
    """The cells in their own order. `keep_empty_rows` keeps `,,,` between the rows of a file."""
    return read_columns(data, config, keep_empty_rows=keep_empty_rows)[0]


def read_columns(
    data: Data, config: Config, *, keep_empty_rows: bool = False
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """The cells and their columns, which keep what was found out about them on the way."""
    place = describe(data)
    if isinstance(data, Table):
        frame = data.to_pandas()
        if left_out := [decision.column for decision in data.decisions if not decision.used]:
            frame.attrs["left_out"] = left_out
        return frame, columns_of(frame)
    if isinstance(data, pd.DataFrame):
        return _tidy(data, config, place)
    if not isinstance(data, str | os.PathLike):
        kind = type(data).__name__
        raise InputError(f"Data must be a path, a pandas DataFrame or a Table, not {kind}.")
    content, separator = read_bytes(data), None
    if content.startswith(b"PAR1"):
        frame = _parquet(content, place)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        frame = find_table(_workbook(content, config.sheet, place), config, place, keep_empty_rows)
    elif _is_json(text := _decode(content, config.encoding, place), place):
        frame = _records(text, place)
    else:
        separator, rows = _delimited(text, config.separator, place)
        frame = find_table(rows, config, place, keep_empty_rows)
    frame, columns = _tidy(frame, config, place, separator)
    frame.attrs = {"source": place, "standard": True}
    return frame, columns


def _tidy(
    frame: pd.DataFrame, config: Config, place: str, separator: str | None = None
) -> tuple[pd.DataFrame, dict[str, Column]]:
    check_shape(*frame.shape, place)
    columns = columns_of(frame)
    if list(columns) != [label for label in labels_of(frame) if isinstance(label, str)]:
        frame = frame.set_axis(list(columns), axis="columns")
    if frame.attrs.get("standard"):  # Read twice under a decimal comma, 1.234 would grow.
        return frame, columns
    rewritten = {
        name: column.respelled(column.texts) for name, column in columns.items() if column.is_odd
    }
    if rewritten := rewritten | standard_numbers(columns, config.decimal, separator, place):
        frame = frame.copy(deep=False)
        for name, cells in rewritten.items():
            frame[name], columns[name] = pd.Series(cells, frame.index, cells.dtype), Column(cells)
        frame.attrs["standard"] = True
    return frame, columns


def _decode(content: bytes, encoding: str | None, place: str) -> str:
    try:
        return content.decode(encoding or json.detect_encoding(content)).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or gb18030.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{place}, line {line}: this is not {encoding or 'UTF-8'} text. Save it as "
            "'CSV UTF-8', or name its encoding: --encoding cp1252 for Western Windows, gb18030 "
            "for Chinese."
        ) from None


def _parquet(content: bytes, place: str) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        check_shape(file.metadata.num_rows, file.metadata.num_columns, place)
        frame: pd.DataFrame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{place} is a damaged Parquet file. Export it again.") from None
    return frame


def _is_json(text: str, place: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text) or re.search(r"(?i)jsonl?(\.gz)?$", place))


def _records(text: str, place: str) -> pd.DataFrame:
    """JSON Lines, or one JSON array of objects."""
    whole = text.lstrip().startswith("[")
    records = []
    for line, part in enumerate([text] if whole else io.StringIO(text, newline=None), 1):
        try:
            found = json.loads(part) if part.strip() else []
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1 if whole else 0
            raise InputError(
                f"{place}, line {line}: this is not valid JSON. Give one object a line."
            ) from None
        found = found if isinstance(found, list) else [found]
        if not all(isinstance(record, dict) for record in found):
            raise InputError(f'{place}, line {line}: a row must be an object: {{"name": value}}.')
        records += found
        check_shape(len(records), 0, place)
    if not (names := {name for record in records for name in record}):
        raise InputError(f"{place} holds no table: it is empty.")
    check_shape(0, len(names), place)
    return pd.DataFrame(records, dtype=object)


def _workbook(content: bytes, sheet: str | int | None, place: str) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        if sheet is None:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            tables = [s.name for s in sheets if s.height > 1 and s.width > 1] or names[:1]
            if len(tables) != 1:
                raise InputError(f"{place} has several sheets. Give --sheet. {suggest('', tables)}")
            sheet = tables[0]
        by_name = {str(number): name for number, name in enumerate(names, 1)}
        by_name |= {name: name for name in names}
        if str(sheet) not in by_name:
            raise InputError(f"{place} has no sheet {sheet!r}. {suggest(str(sheet), names)}")
        merges = b"opendocument" not in content[:100]  # The library cannot list those of ODS.
        chosen = book.get_sheet_by_name(by_name[str(sheet)], load_merged_cells=merges)
        cells = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{place} cannot be opened as a workbook: {error}") from None
    # A value that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in chosen.merged_cell_ranges if merges else ():
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    for line, row in enumerate(cells, 1):
        texts = [to_text(cell) for cell in row]
        yield line, texts if any(texts) else []


def _delimited(text: str, separator: str | None, place: str) -> tuple[str, Iterator[Row]]:
    if stated := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's own hint.
        separator, text = separator or stated[1], text[stated.end() :]
    sample = text[: 2**17]
    single, double = (
        len(re.findall(rf"(?m)(?:^|[,;\t|]) *{q}[^{q}\n]*{q}(?= *[,;\t|\r\n]|$)", sample))
        for q in "'\""
    )
    quote = "'" if single > double and 4 * single > sample.count("\n") else '"'
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    separator = separator or _find_separator(sample, quote)
    if len(separator) != 1 or separator in "\"'\r\n":
        raise InputError(f"The separator must be one character, tab or space, not {separator!r}.")
    if text.count("\n") > MAX_ROWS and all(
        line.count(quote) % 2 == 0 for line in sample.split("\n")[:-1]
    ):
        # Counting is far quicker than reading. Lines that may be empty get the benefit of doubt.
        empty = sum(text.count(last + end) for last in (separator, " ", "\n") for end in "\r\n")
        check_shape(text.count("\n") - 2 * empty - 100, 0, place)
    return separator, _rows(text, separator, quote, place)


def _rows(text: str, separator: str, quote: str, place: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A quote that is never closed swallows the rows after it into one cell.
            if reader.line_num > line and _swallowed(row, separator):
                raise csv.Error
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{place}, line {line}: a quote opens here and is not closed. Close or remove it."
        ) from None


def _swallowed(row: list[str], separator: str) -> bool:
    inner = (line for cell in row for line in cell.split("\n")[1:])
    return any(line.count(separator) >= max(len(row) - 1, 2) for line in inner) or (
        row[-1].endswith("\n") and separator in row[-1]
    )


def _find_separator(sample: str, quote: str) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str, least: int = 2) -> float:
        lines = io.StringIO(sample, newline=None)
        reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
        widths = Counter(len(row) for row in islice(reader, 100) if row)
        alike = [count for width, count in widths.items() if width >= least]
        return max(alike, default=0) / max(widths.total(), 1)

    best = max(_SEPARATORS, key=agreement)
    if agreement(best) < 0.5 and agreement(" ", least=3) > 0.9:
        return " "
    return best if agreement(best) else ","
