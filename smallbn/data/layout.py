"""Find the table in a sheet: below its titles and header rows, above its totals and footnotes."""

import logging
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from smallbn.arrays import Ints
from smallbn.config import Config
from smallbn.data.limits import MAX_ROWS, check_shape
from smallbn.data.ordering import is_common_answer
from smallbn.data.values import BLANKS, NUMERIC_BLANKS, parse_number, spelling, to_text
from smallbn.errors import InputError

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_MARGIN = 50
"""Titles and footnotes are looked for in this many rows."""
_SAMPLE = 300
"""A row is compared with this many others to tell names from data."""
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?|mean|average|gesamt|[合总總][计計]", re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|%|[kmcµ]?[gml]|years?|days?|.*\w/\w.*")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Sheet:
    texts: list[str]
    """Every distinct cell; the first is the empty one."""
    cells: Ints
    """Positions in `texts`. Axes: row, column."""
    lines: Ints
    widths: Ints
    """How many cells each row was written with."""

    def row(self, position: int) -> list[str]:
        return [self.texts[cell] for cell in self.cells[position]]


def find_table(
    rows: Iterable[Row], config: Config, place: str, keep_empty_rows: bool
) -> pd.DataFrame:
    """Columns of text under the header's names, or under empty names if there is no header."""
    sheet = _collect(rows, config.skip_rows or 0, place)
    filled = np.flatnonzero(sheet.cells.any(axis=1))
    if not len(filled):
        raise InputError(f"{place} holds no table: it is empty.")
    start = _first_row(sheet, filled, config.header) if config.skip_rows is None else 0
    body: Ints = filled[start:]
    names = [""] * sheet.cells.shape[1]
    width = int(sheet.widths[body[0]])
    if config.header:
        names, body = _split_header(sheet, body, place, trusted=config.skip_rows is not None)
    body = _without_footer(sheet, body)
    _check_widths(sheet, body, names if config.header else sheet.row(filled[start]), width, place)

    for position in filled[~np.isin(filled, body)][:_MARGIN]:
        if sheet.row(position) != names or position > body.min(initial=filled[-1]):
            log.info("%s: line %d is a title, header or footer", place, sheet.lines[position])
    used = sheet.cells[body].any(axis=0) | np.array(names, dtype=object).astype(bool)
    if len(body) and (keep_empty_rows or used.sum() == 1):
        between = np.setdiff1d(np.arange(filled[start], body[-1]), filled)
        body = np.union1d(body, between[(sheet.widths[between] > 1) | (used.sum() == 1)])
    cells = np.array(sheet.texts, dtype=object)[sheet.cells[body][:, used].T]
    kept = [name for name, is_used in zip(names, used, strict=True) if is_used]
    return pd.DataFrame(cells.T, columns=kept, dtype=object, copy=False)


def _collect(rows: Iterable[Row], skip: int, place: str) -> _Sheet:
    """Keep each distinct cell once, so that a million rows fit in memory."""
    seen: dict[str, int] = defaultdict(count().__next__)
    flat, lines, widths = array("i"), array("i"), array("i")
    written = 0
    for line, row in rows:
        if line > skip:
            flat.extend(map(seen.__getitem__, row))
            lines.append(line)
            widths.append(len(row))
            written += any(row)
            if written > MAX_ROWS + _MARGIN:
                check_shape(written, 0, place)
    lengths = np.array(widths, dtype=np.int64)
    check_shape(0, int(lengths.max(initial=0)), place)
    # An apostrophe before a sign only stops a spreadsheet from taking the cell for a formula.
    plain = (text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text for text in seen)
    tidy, texts = pd.factorize(np.array(["", *map(to_text, plain)], dtype=object))
    cells = np.zeros((len(lengths), lengths.max(initial=0)), dtype=np.int32)
    cells[np.arange(cells.shape[1]) < lengths[:, None]] = tidy[1:].astype(np.int32)[flat]
    return _Sheet(list(texts), cells, np.array(lines), lengths)


def _first_row(sheet: _Sheet, filled: Ints, header: bool) -> int:
    """How many of the filled rows are titles."""
    top = sheet.cells[filled[:_MARGIN]] != 0
    sizes = top.sum(axis=1)
    written = sheet.widths[filled[:_MARGIN]]
    full = np.sort(sizes)[len(sizes) * 3 // 4]
    after_gap = np.diff(filled[:_MARGIN], prepend=filled[0]) > 1
    if not header:
        # A sparse row may be data, so only a narrow one, or a lone cell set apart, is a title.
        narrow = 2 * written <= np.median(written)
        return int(np.argmin(narrow | (sizes == 1) & (full > 2) & np.append(after_gap[1:], False)))
    # The header of a table with unnamed row labels starts with an empty cell.
    wide = 2 * (sizes + (~top[:, 0] & (full == 2))) > full
    first = int(np.argmax(wide))
    complete = int(np.argmax(sizes >= full))
    if complete > first and after_gap[complete] and top[first, 0]:
        return first if _votes(sheet, filled[complete], filled[complete + 1 :]).native else complete
    return first


def _split_header(sheet: _Sheet, rows: Ints, place: str, trusted: bool) -> tuple[list[str], Ints]:
    """The names, and the rows of data."""
    header, body = rows[0], rows[1:]
    names = sheet.row(header)
    repeats = (sheet.cells[body] == sheet.cells[header]).all(axis=1)
    if len(names) > 1 and repeats.sum() <= len(body) / 5:  # Files that were joined end to end.
        body = body[~repeats]
    native, alien, _ = _votes(sheet, header, body)
    numbered = len(names) > 3 and names == [str(n) for n in range(len(names))]
    if native > alien and not (trusted or numbered):
        line = sheet.lines[header]
        raise InputError(
            f"{place}, line {line}: this row looks like data, not column names. If the file has "
            "no header, give --no-header (header=False); the columns are then V1, V2 and so on. "
            f"If these are the names, give --skip-rows {line - 1} (skip_rows={line - 1})."
        )
    for _ in range(2):
        if len(body) < 6 or not _is_second_header(sheet, names, body):
            break
        second = sheet.row(body[0])
        if _tells_more(second, names):  # The first row only grouped the columns.
            names = [below or above for above, below in zip(names, second, strict=True)]
        body = body[1:]
    return names, body


def _is_second_header(sheet: _Sheet, names: list[str], body: Ints) -> bool:
    """Rare answers alone do not make a row a header: it must also read like one."""
    given = [cell for cell in sheet.row(body[0]) if cell]
    if not "".join(given).strip("-:"):  # A rule, or units that nobody filled in.
        return True
    votes = _votes(sheet, body[0], body[1:])
    if votes.native or not votes.alien:
        return False
    [(commonest, times)] = Counter(given).most_common(1)
    return (
        _tells_more(given, names)
        or votes.worded > 1
        or (votes.worded == 1 and (votes.alien > 2 or any(map(_UNIT.fullmatch, given))))
        or (times > 1 and votes.alien > 1 and not is_common_answer(commonest))
    )


def _tells_more(row: list[str], names: list[str]) -> bool:
    return len(set(row) - {""}) > len(set(names) - {""})


def _is_number(text: str) -> bool:
    return bool(parse_number(text) or parse_number(text, ","))


class _Votes(NamedTuple):
    """How many of a row's cells look like the data in their columns, and how many do not."""

    native: int
    alien: int
    worded: int
    """The aliens that are words among numbers."""


def _votes(sheet: _Sheet, position: int, others: Ints) -> _Votes:
    native = unseen = worded = 0
    for cell, column in zip(sheet.row(position), sheet.cells[others[:_SAMPLE]].T, strict=True):
        if not cell:
            continue
        below = Counter({sheet.texts[text]: n for text, n in Counter(column.tolist()).items()})
        values = [text for text in below if text.casefold() not in BLANKS][:30]
        numeric = 2 * sum(map(_is_number, values)) > len(values)
        if cell in below or (numeric and (_is_number(cell) or spelling(cell) in BLANKS)):
            native += 1
        elif numeric:
            worded += spelling(cell) not in NUMERIC_BLANKS
        elif re.search(r"\d.*\d", cell) and _shape(cell) in map(_shape, values):
            native += 1  # A date or an id like those below it.
        else:
            unseen += 2 * len(below) <= below.total()
    return _Votes(native, unseen + worded, worded)


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _without_footer(sheet: _Sheet, body: Ints) -> Ints:
    """Drop a row of totals, and notes that stand apart from the table."""
    for _ in range(_MARGIN):
        if len(body) < 2 or sheet.cells.shape[1] < 2:
            break
        last = body[-1]
        column = int(np.argmax(sheet.cells[last] != 0))
        first, *rest = (cell for cell in sheet.row(last) if cell)
        if _is_number(first) or sheet.cells[last, column] in sheet.cells[body[:-1], column]:
            break
        lone = (sheet.cells[body[-_MARGIN:]] != 0).sum(axis=1) == 1
        above = body[-_MARGIN:][~lone]
        apart = len(above) and last - above[-1] > (body > above[-1]).sum()
        is_note = not rest and (apart or sheet.widths[last] == 1)
        if not (is_note or (_TOTAL.fullmatch(first) and rest and all(map(_is_number, rest)))):
            break
        body = body[:-1]
    return body


def _check_widths(sheet: _Sheet, body: Ints, first: Sequence[str], width: int, place: str) -> None:
    """A row with too many or too few cells has its values under the wrong names."""
    needed = max((position for position, cell in enumerate(first, 1) if cell), default=1)
    wrong = (sheet.widths[body] < needed) | sheet.cells[body, width:].any(axis=1)
    if wrong.any():
        row = body[np.argmax(wrong)]
        raise InputError(
            f"{place}, line {sheet.lines[row]}: this row has {sheet.widths[row]} cells but the "
            f"first has {width}. Put quotes round a cell that holds the separator, and keep the "
            "separators of empty cells. If the table was misread, give --separator or --skip-rows."
        )
