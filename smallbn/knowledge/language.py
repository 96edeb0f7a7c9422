"""Parse a statement about probabilities. Names and states stay text until there is a table."""

import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from smallbn.data.values import format_number, quote
from smallbn.errors import InputError
from smallbn.knowledge.file import Said, unquote

STRICTNESS = 1e-6
"""`a > b` means that a exceeds b by this much, so that it clashes with `a <= b`."""

_LARGEST_FACTOR = 1e4
_SYMBOLS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "\u00d7": "*", "\u2212": "-", "\uff5c": "|"}
)


class Event(NamedTuple):
    name: str
    test: str
    """=, !=, <, <=, > or >=."""
    state: str

    def __str__(self) -> str:
        return "".join(self)


class Term(NamedTuple):
    event: Event
    given: tuple[Event, ...]

    def __str__(self) -> str:
        given = ", ".join(map(str, self.given))
        return f"P({self.event} | {given})" if given else f"P({self.event})"


Sum = dict[Term | None, float]
"""Each term's factor; the constant stands under None."""


class Relation(NamedTuple):
    factors: dict[Term, float]
    lower: float
    upper: float

    def __str__(self) -> str:
        parts = (
            f"{'-' if factor < 0 else '+'} {format_number(abs(factor))} * {term}"
            for term, factor in self.factors.items()
        )
        return " ".join(parts).replace(" 1 * ", " ").removeprefix("+ ")


@dataclass(frozen=True)
class Comparison:
    said: Said
    relations: tuple[Relation, ...]
    always: bool

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for r in self.relations for term in r.factors))

    @property
    def child(self) -> str:
        return self.terms[0].event.name

    @property
    def events(self) -> list[Event]:
        return [event for term in self.terms for event in (term.event, *term.given)]

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys(event.name for term in self.terms for event in term.given))


@dataclass(frozen=True)
class Influence:
    said: Said
    cause: str
    child: str
    sign: int
    events: tuple[Event, ...] = ()

    @property
    def parents(self) -> list[str]:
        return [self.cause]


Constraint = Comparison | Influence


def parse_constraint(said: Said) -> Constraint:
    from lark import UnexpectedInput

    text = said.text.translate(_SYMBOLS)
    try:
        tree = _parser().parse(text)
        if tree.data == "relation":
            return _comparison(said, tree.children)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        where = (
            "ends too early" if ended else f"cannot be read at {quote(text[error.pos_in_stream :])}"
        )
        raise said.error(
            f"{said.text!r} {where}. Write `A increases B`, or a linear relation such as "
            "`P(B=yes | A=no) <= 0.1`, one to a line. Quote a name that holds symbols."
        ) from None
    except InputError as error:
        raise said.error(f"{said.text!r} {error}") from None
    except RecursionError:
        raise said.error("this statement is too long.") from None
    cause, verb, effect = tree.children
    return Influence(said, unquote(cause), unquote(effect), 1 if verb[0] in "iI" else -1)


@cache
def _parser() -> Any:
    from lark import Lark

    grammar = files("smallbn.knowledge").joinpath("constraints.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr")


def _comparison(said: Said, parts: list[Any]) -> Comparison:
    always, *chain, tolerance = parts
    sides, signs = [_evaluate(side) for side in chain[::2]], chain[1::2]
    if tolerance and (len(signs) > 1 or signs[0][0] not in "~="):
        raise InputError("has a tolerance, which belongs to a single `~` or `=`.")
    if not tolerance and any("~" in sign for sign in signs):
        raise InputError("needs a tolerance, as in `~ 0.7 +- 0.1`.")
    relations: list[Relation] = []
    for left, sign, right in zip(sides, signs, sides[1:], strict=False):
        relation = _relation(left, sign, right, _number(tolerance or "0"))
        if relations and relations[-1].factors == relation.factors:  # a <= P <= b
            _, lower, upper = relations.pop()
            lower, upper = max(lower, relation.lower), min(upper, relation.upper)
            relation = Relation(relation.factors, lower, upper)
        relations.append(relation)
    for factors, _, upper in relations:
        if list(factors.values()) == [1] and 2 <= upper < math.inf:
            raise InputError("bounds a probability by more than 1. Write a percentage as `10%`.")
    comparison = Comparison(said, tuple(relations), bool(always))
    children = sorted({term.event.name for term in comparison.terms})
    if len(children) > 1:
        raise InputError(
            f"relates the tables of {children[0]!r} and {children[1]!r}. Each table is estimated "
            "by itself, so a statement can speak of one variable's probabilities only."
        )
    return comparison


def _relation(left: Sum, sign: str, right: Sum, tolerance: float) -> Relation:
    if _is_constant(left):
        left, sign, right = right, sign.translate(str.maketrans("<>", "><")), left
    difference = _add(left, right, -1)
    bound = -difference.get(None, 0.0)
    factors = {term: factor for term, factor in difference.items() if term and factor}
    if not factors:
        raise InputError("says nothing about a probability.")
    sizes = [abs(factor) for factor in factors.values()]
    if not all(size <= _LARGEST_FACTOR for size in sizes) or not abs(bound) + tolerance < 1e9:
        raise InputError(f"has too large a number: factors may reach {_LARGEST_FACTOR:.0f}.")
    margin = STRICTNESS if sign in ("<", ">") else -tolerance
    lower = -math.inf if sign[0] == "<" else bound + margin
    upper = math.inf if sign[0] == ">" else bound - margin
    return Relation(factors, lower, upper)


def _evaluate(node: Any) -> Sum:
    if node.data == "number":
        return {None: _number(node.children[0])}
    if node.data == "probability":
        events, given = ([*map(_event, part.children)] if part else [] for part in node.children)
        if len(events) > 1:
            raise InputError(
                "has a joint probability, which is a product of several tables' entries. "
                "Name one variable before the `|`."
            )
        return {Term(events[0], tuple(sorted(given))): 1.0}
    sums = [_evaluate(child) for child in node.children]
    if node.data == "negate":
        return _add({}, sums[0], -1)
    left, right = sums
    if node.data in ("add", "subtract"):
        return _add(left, right, 1 if node.data == "add" else -1)
    if node.data == "multiply" and _is_constant(left):
        left, right = right, left
    if node.data == "power" or not _is_constant(right):
        raise InputError(
            "is not linear: probabilities can be added, and multiplied by numbers only. "
            "Write a ratio as `P(...) >= 2 * P(...)`."
        )
    if node.data == "divide" and not right[None]:
        raise InputError("divides by zero.")
    return _add({}, left, right[None] if node.data == "multiply" else 1 / right[None])


def _event(node: Any) -> Event:
    name, test, state = node.children
    return Event(unquote(name), test.replace("==", "="), unquote(state))


def _number(text: str) -> float:
    return float(text.rstrip(" %").replace(",", ".")) / (100 if text.endswith("%") else 1)


def _is_constant(terms: Sum) -> bool:
    return all(term is None for term in terms)


def _add(left: Sum, right: Sum, factor: float) -> Sum:
    return left | {term: left.get(term, 0.0) + factor * value for term, value in right.items()}
