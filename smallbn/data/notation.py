"""Decimal commas and thousands separators. One cell may be ambiguous where its table is not."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from smallbn.arrays import Floats
from smallbn.data.kinds import MANY_NUMBERS
from smallbn.data.table import Column
from smallbn.data.values import (
    BLANKS,
    NUMERIC_BLANKS,
    decimal_marks,
    parse_number,
    quote,
    spelling,
    with_point,
)
from smallbn.errors import InputError


def standard_numbers(
    raw: Mapping[str, Column], decimal: str | None, separator: str | None, place: str
) -> dict[str, Any]:
    """New cells for each column whose numbers lack a decimal point or have commas."""
    columns, proven, rewritten = {}, {}, {}
    for name, column in raw.items():
        if column.categories is None and column.array.dtype.kind in "OU":
            if (plain := _many_plain_numbers(column, decimal)) is not None:
                rewritten[name], proven[name] = plain
            elif _holds_marked_numbers(column):
                columns[name], proven[name] = column, decimal_marks(_typed(column))
    anywhere = set().union(*proven.values())
    for name, column in columns.items():
        marks = {decimal} if decimal else proven[name] or anywhere
        texts = _typed(column)
        if len(marks) != 1:
            # A semicolon is the mark of a place where 1.234 may well be a thousand and more.
            doubted = {",": "", ";": ".,"}.get(separator or "", ",")
            for text in texts:
                if any(mark in text for mark in doubted) and _is_ambiguous(text):
                    raise InputError(
                        f"{place}, column {name!r}: {quote(text)} has either decimals or "
                        "thousands. Name the decimal mark with --decimal . or --decimal ,"
                    )
        order = ",." if marks == {","} else ".,"
        if order == ",." or any("," in text for text in texts):
            cells = [
                _rewrite(text, order) if isinstance(value, str) else text
                for value, text in zip(column.values, column.texts, strict=True)
            ]
            rewritten[name] = column.respelled(cells)
    return rewritten


def _many_plain_numbers(column: Column, decimal: str | None) -> tuple[Floats, set[str]] | None:
    """A long column of measurements and its decimal mark, without a close look at each cell."""
    if len(column.values) <= MANY_NUMBERS or not all(type(v) is str for v in column.values):
        return None
    joined = "\n".join("nan" if text.lower() in BLANKS else text for text in column.values)
    marks = {mark for mark in ".," if mark in joined}
    shown = {decimal} if decimal else decimal_marks(column.values[:MANY_NUMBERS])
    if len(marks) > 1 or not marks <= shown or "_" in joined or re.search(r"(?m)^0\d", joined):
        return None
    try:
        numbers = np.array([*map(float, joined.replace(",", ".").split("\n")), np.nan])
    except ValueError:
        return None
    return (numbers[column.index], marks) if len(numbers) == len(column.values) + 1 else None


def _typed(column: Column) -> list[str]:
    pairs = zip(column.values, column.texts, strict=True)
    return [text for value, text in pairs if isinstance(value, str)]


def _holds_marked_numbers(column: Column) -> bool:
    texts = _typed(column)
    if not any("," in text or "." in text for text in texts):
        return False
    words = [t for t in texts if not (parse_number(t) or parse_number(t, ","))]
    words = [word for word in words if spelling(word) not in NUMERIC_BLANKS]
    # Beside 1,2,3 the cell 1,2 is a list of ticked boxes too.
    return 2 * len(words) < len(texts) and not any(re.fullmatch(r"[\d,]+", w) for w in words)


def _is_ambiguous(text: str) -> bool:
    point, comma = parse_number(text), parse_number(text, ",")
    return bool(point and comma and point != comma)


def _rewrite(text: str, order: str) -> str:
    return with_point(text, order[0] if parse_number(text, order[0]) else order[1])
