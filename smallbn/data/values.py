"""What one cell means, however it was typed: a blank, a label or a number."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

BLANKS = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
"""Spellings that are missing in any column, unless declared as a state."""

NUMERIC_BLANKS = BLANKS | frozenset(
    {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "*", "nd", "n.d", "n/d", "nr", "tbd"}
    | {"none", "missing", "unknown", "unk", "not recorded", "not available", "not done"}
)
"""Spellings that are missing among numbers. Elsewhere `None` or `-` may well be a state."""

SYNONYMS = (("yes", "y", "true"), ("no", "n", "false"), ("male", "m"), ("female", "f"))

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
)
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩]|USD|EUR|GBP|CHF"
_PLAIN = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.I | re.A)


def _number_pattern(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:[{groups}]\d\d)+[{groups}]\d{{3}}"
    return re.compile(
        rf"(?P<bound>[<>≤≥]=?|~)? ?(?P<sign>[-+])?(?P<before>{_CURRENCY})? ?(?P<inner>-)?"
        rf"(?P<digits>(?:{whole}|\d+)(?:{point}\d*)?|{point}\d+)(?P<power>[eE][-+]?\d{{1,3}})?"
        rf" ?(?P<unit>{_CURRENCY}|[%‰°]|°?[^\W\d_]{{1,8}}(?:/[^\W_]{{1,8}})*)?"
    )


_NUMBERS = {".": _number_pattern(r"\.", ", '\u2019"), ",": _number_pattern(",", ". '\u2019")}


class Number(NamedTuple):
    value: float
    unit: str = ""
    bound: str = ""
    """`<` for a measurement written `<0.5`, and so on."""

    @property
    def bare(self) -> bool:
        return not (self.unit or self.bound)

    @property
    def position(self) -> float:
        """Where the number sorts: `<5` lies just below 5."""
        towards = {"<": -math.inf, ">": math.inf}.get(self.bound, self.value)
        return math.nextafter(self.value, towards)


def to_text(value: object) -> str:
    """A cell as tidy text, the same whether it came from a file or from a DataFrame."""
    if isinstance(value, str):
        if not (value.isascii() and value.isprintable()):
            whole = value.encode(errors="replace").decode()  # Lone surrogates cannot be saved.
            value = unicodedata.normalize("NFC", _INVISIBLE.sub("", whole))
        return " ".join(value.split())
    if isinstance(value, float | np.floating | Decimal):
        # By way of str, a 32-bit 0.1 stays 0.1.
        return "" if value != value else format_number(float(str(value)))
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bytes):
        return to_text(value.decode(errors="replace"))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return to_text(str(value))


def quote(text: str) -> str:
    """A cell or a name for a message, cut short so that no whole row can end up in a log."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def format_number(value: float) -> str:
    """Fifteen digits are all that a spreadsheet keeps, and they hide binary rounding."""
    return f"{value + 0.0:.15g}"


@lru_cache(maxsize=4096)
def parse_number(text: str, decimal: str = ".") -> Number | None:
    """Read tidy text such as `1,200.5`, `<0.5`, `$12`, `(30)` or `5 kg`."""
    if decimal == "." and _PLAIN.fullmatch(text):
        return Number(float(text))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
    bracketed = text.startswith("(") and text.endswith(")")
    found = _NUMBERS[decimal].fullmatch(text[1:-1] if bracketed else text)
    if found is None:
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", found["digits"]).replace(",", ".")
    value = float(digits + (found["power"] or ""))
    if bracketed or "-" in (found["sign"], found["inner"]):
        value = -value
    return Number(value, found["unit"] or found["before"] or "", found["bound"] or "")


@lru_cache(maxsize=4096)
def spelling(text: str) -> str:
    """What two spellings of one label share: `Yes` and `yes.`, or `1.0` and `01`."""
    text = unicodedata.normalize("NFKC", text)
    if _PLAIN.fullmatch(text) and abs(value := float(text)) < 1e15:
        return format_number(value)
    folded = text.casefold().replace("\u2019", "'")
    return folded.removesuffix(".") if folded.strip(".") else folded


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. `1,234` and `1.234` prove neither."""
    proven: set[str] = set()
    for text in texts:
        if ("," in text and "," not in proven) or ("." in text and "." not in proven):
            marks = [mark for mark in ".," if parse_number(text, mark)]
            proven.update(marks if len(marks) == 1 else ())
    return proven


def with_point(text: str, decimal: str) -> str:
    """Rewrite a number with a decimal point and no grouping. Other text stays as it is."""
    number = parse_number(text, decimal)
    if number is None or not ("," in text or (decimal == "," and "." in text)):
        return text
    return f"{number.bound}{format_number(number.value)} {number.unit}".rstrip()
