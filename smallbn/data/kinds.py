"""Tell what a column holds from its name and its cells alone."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from smallbn.arrays import Floats
from smallbn.data.limits import MAX_STATES
from smallbn.data.ordering import order_by_meaning
from smallbn.data.table import Column, without
from smallbn.data.values import (
    BLANKS,
    NUMERIC_BLANKS,
    SYNONYMS,
    Number,
    parse_number,
    quote,
    spelling,
)
from smallbn.errors import InputError

MANY_NUMBERS = 2 * MAX_STATES
"""More distinct numbers than this can never be states."""
_FEW = 10
"""Up to this many distinct numbers can be states rather than measurements."""
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|identifier|mrn|row ?names?|unnamed: 0|编号)\W*$"
    r"|^(id[\W_]|index$|no\.?$)"
    r"|(sample|patient|record|case|subject|serial|hospital|row)[\W_]*(number|num|no|nr)\W*$)"
    r"|[a-z]I[dD]$"
)
_CODE_NAME = re.compile(r"(^|[\W_])(code|zip|postcode|zipcode)\W*$", re.I)
_DATE_NAME = re.compile(r"(^|[\W_])(date|dob|timestamp|datum|fecha)($|[\W_])|日期", re.I)
_TEXT_NAME = re.compile(r"(^|[\W_])(comment|note|remark|description)s?\W*$|备注", re.I)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|(19|20)\d\d-(0\d|1[012])"
    rf"|([a-z]+,? )?(\d\d?\w*[-. ]+{_MONTH}|{_MONTH}( \d\d?\w*)?),?[- ]\d\d(\d\d)?)"
    rf"([ t]{_TIME})?|(?=\d\d:|\d:\d\d[: ]){_TIME}",
    re.I,
)
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "sí", "hi", "lo"}


@dataclass(frozen=True, eq=False)
class Reading:
    """What a column holds. It has `states` or `values` even where its kind leaves it out."""

    kind: str
    note: str = ""
    states: tuple[str, ...] = ()
    ordered: bool = False
    values: Floats | None = None
    """For measurements, a number for each distinct cell; NaN where missing."""
    unit: str = ""


def read_column(name: str, column: Column, missing: tuple[str, ...], binned: bool) -> Reading:
    """`missing` holds the values declared so; `binned` says that these must be measurements."""
    if column.numbers is not None and (binned or len(column.numbers) > MANY_NUMBERS):
        return _measurements(name, column, without(column.numbers, missing), "", binned)

    blanks = BLANKS | set(map(spelling, missing))
    keys = {text: spelling(text) for text in column.texts}
    counts: Counter[str] = Counter()
    for text, rows in zip(column.texts, column.counts.tolist(), strict=True):
        if rows and keys[text] not in blanks:
            counts[text] += rows
    numbers = {text: number for text in counts if (number := parse_number(text))}
    words = [text for text in counts if text not in numbers and keys[text] not in NUMERIC_BLANKS]

    if not binned:
        if not counts:
            return Reading("empty", "no cell has a value")
        if sum(counts[word] for word in words if _DATE.fullmatch(word)) >= 0.8 * counts.total():
            return Reading("date", "dates or times", tuple(sorted(counts)))
        if not _are_measurements(name, counts, numbers, words):
            return _categories(name, counts, keys, numbers, words)

    units = Counter(number.unit for number in numbers.values() if number.unit)
    unit = min(units, key=lambda unit: (-units[unit], unit), default="")
    odd = [text for text, n in numbers.items() if n.unit and n.unit.casefold() != unit.casefold()]
    values = np.array([numbers[t].position if t in numbers else np.nan for t in column.texts])
    reading = _measurements(name, column, values, unit, binned)
    if reading.kind == "numeric" and (words or odd):
        raise InputError(
            f"{name!r} holds numbers{f' in {unit}' if unit else ''}, but also "
            f"{quote(min(words or odd))}. Correct the cell, or list it under `missing` for this "
            "variable in the knowledge file."
        )
    if unread := sum(counts[text] for text in counts if text not in numbers):
        return replace(reading, note=f"{reading.note}; {unread} cells such as n.d. read as missing")
    if bounded := sum(counts[text] for text, number in numbers.items() if number.bound):
        return replace(
            reading, note=f"{reading.note}; {bounded} cells such as <5 put at their bound"
        )
    return reading


def _are_measurements(
    name: str, counts: Counter[str], numbers: dict[str, Number], words: list[str]
) -> bool:
    """Whether to bin the column, rather than give each number a state."""
    rows = sum(counts[text] for text in numbers)
    values = {number.value for number in numbers.values()}
    if len(values) <= 2 or rows < sum(counts[word] for word in words):
        return False
    if len({number.unit.casefold() for number in numbers.values()}) > 3:
        return False  # Labels such as 3a, 4b and 12c.
    whole = all(value.is_integer() for value in values)
    if len(values) <= _FEW:
        scale = whole and max(values) - min(values) <= _FEW
        plain = not words and len({number.unit for number in numbers.values()}) == 1
        return plain and not scale and rows < 3 * len(values) and not _padded(numbers)
    named = _CODE_NAME.search(name) or _ID_NAME.search(name)
    return not (whole and (named or _padded(numbers)))


def _are_day_numbers(name: str, least: float) -> bool:
    """A spreadsheet counts days from 1900."""
    return least > 10_000 and bool(_DATE_NAME.search(name))


def _padded(numbers: dict[str, Number]) -> bool:
    return any(re.fullmatch(r"0\d\d+", text) for text in numbers)


def _measurements(name: str, column: Column, values: Floats, unit: str, binned: bool) -> Reading:
    seen = np.isfinite(values)
    distinct, rows = np.unique(values[seen]), int(column.counts[seen].sum())
    reading = Reading("numeric", f"{len(distinct)} distinct numbers", values=values, unit=unit)
    if binned or unit or len(distinct) < 3 or (distinct != distinct.round()).any():
        return reading
    low, quarter, middle, three_quarters, high = np.quantile(distinct, [0, 0.25, 0.5, 0.75, 1])
    if _are_day_numbers(name, low):
        return replace(reading, kind="date", note="dates written as numbers")
    counting = len(distinct) == rows and high - low < 1.25 * rows and rows > _FEW
    # Serial numbers are long and hardly repeat, and unlike incomes they crowd together.
    serial = len(distinct) > 0.9 * rows and low >= 1e5 and three_quarters - quarter < middle / 50
    if counting or serial or _ID_NAME.search(name) or _CODE_NAME.search(name):
        return replace(reading, kind="id", note="numbers that name the rows")
    for extreme, neighbour in ((high, distinct[-2]), (low, distinct[1])):
        if re.fullmatch(r"-9+|99+", f"{extreme:.0f}") and abs(extreme) > 3 * abs(neighbour):
            note = f"{reading.note}; if {extreme:.0f} means not recorded, declare it `missing`"
            return replace(reading, note=note)
    return reading


def _categories(
    name: str,
    counts: Counter[str],
    keys: dict[str, str],
    numbers: dict[str, Number],
    words: list[str],
) -> Reading:
    coded = bool(numbers) and not words and all(number.bare for number in numbers.values())
    if coded and "none" not in keys.values():
        counts = Counter({text: counts[text] for text in numbers})
    spellings = defaultdict(list)
    for text in counts:
        spellings[keys[text]].append(text)
    if coded and _are_day_numbers(name, min(numbers.values()).value):
        return Reading("date", "dates written as numbers", tuple(sorted(counts)))
    if kind := _unusable(name, counts, len(spellings), coded):
        return Reading(*kind, tuple(sorted(counts)))

    if all(any(key in group for group in SYNONYMS) for key in spellings):
        joined = [[t for key in group for t in spellings.get(key, ())] for group in SYNONYMS]
        labels = [_label(texts, counts) for texts in joined if texts]
    else:
        labels = [s for key, texts in spellings.items() for s in _states(name, key, texts, counts)]
    if len(labels) == 1:
        return Reading("constant", "one value only", tuple(labels))
    if coded and all(label in numbers or label in spellings for label in labels):
        ranks = {label: parse_number(label) or Number(-np.inf) for label in labels}
        states = sorted(labels, key=lambda label: (ranks[label], label))
        ordered = len(labels) <= _FEW and not (_padded(numbers) or _CODE_NAME.search(name))
    else:
        states, ordered = order_by_meaning(labels)
    notes = ["numbers kept as states"] * coded
    if len(labels) < len(counts) and not coded:
        notes.append(f"{len(counts)} spellings joined into {len(labels)} states")
    if len(labels) > len(spellings):
        notes.append("letter case tells states apart")
    rare = sum(sum(counts[text] for text in texts) == 1 for texts in spellings.values())
    if rare and counts.total() > 3 * len(labels):
        notes.append(f"{rare} of the states seen only once")
    return Reading("ordered" if ordered else "unordered", "; ".join(notes), tuple(states), ordered)


def _unusable(
    name: str, counts: Counter[str], distinct: int, coded: bool
) -> tuple[str, str] | None:
    rows = counts.total()
    length = sum(len(text.split()) + len(text) // 25 for text in counts) / len(counts)
    once = sum(count == 1 for count in counts.values())
    prose = length >= 4 and distinct > 5 and 3 * once >= distinct
    varied = distinct > 20 and 2 * distinct > rows
    if distinct >= 8 and distinct > 0.8 * rows and not varied:
        varied = not order_by_meaning(list(counts))[1] or bool(_ID_NAME.search(name))
        varied |= distinct == rows > _FEW
    if prose or (length >= 2 and once and _TEXT_NAME.search(name)) or (varied and length >= 3):
        return "text", "free text"
    if varied or (
        _ID_NAME.search(name) and (distinct == rows > 2 or distinct > max(_FEW, rows / 5))
    ):
        return "id", f"{'numbers' if coded else 'labels'} that name the rows"
    if distinct > MAX_STATES:
        return "text", f"{distinct} different values, where a variable can have {MAX_STATES} states"
    return None


def _states(name: str, key: str, texts: list[str], counts: Counter[str]) -> list[str]:
    """The states that cells differing only in case or notation stand for: usually one."""
    if (number := parse_number(key)) and number.bare:
        padded = [text for text in texts if re.fullmatch(r"0\d+", text)]
        return [_label(padded, counts) if padded else key]
    if len({text.rstrip(".") for text in texts}) > 1:
        if _GENOTYPE.fullmatch(key):
            return texts
        if len(key) <= 2 and key.isascii() and key not in _SHORT_WORDS:
            raise InputError(
                f"{name!r} holds {quote(key)} in more than one letter case, which may be one "
                "state or several. List its `states` in the knowledge file."
            )
    return [_label(texts, counts)]


def _label(texts: list[str], counts: Counter[str]) -> str:
    """The commonest spelling. Ties must not depend on the order of the rows."""
    return min(texts, key=lambda text: (-counts[text], not text.istitle(), text))
