"""Put labels in the order of their meaning: bands of numbers, and common scales."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from smallbn.data.values import spelling
from smallbn.data.variable import Variable

Rank = tuple[float, ...]

# Rungs rise from left to right; words joined by a bar share a rung.
_LADDERS = [
    {word: rung for rung, words in enumerate(ladder.split(", ")) for word in words.split("|")}
    for ladder in (
        "no|n|false|f|absent|negative|neg|off|non|nein|否|无, maybe|possibly|borderline|partly,"
        " yes|y|true|t|present|positive|pos|on|oui|ja|sí|si|是|有",
        "none|normal|absent|no, mild, moderate, severe, very severe|critical|profound",
        "none|no|zero|nil|absent|not at all|无, trace|minimal, very low|vlow|very small|tiny,"
        " low|lo|small|short|little|a little|few|light|weak|slight|slightly|mild|minor|低|小|轻,"
        " below average|medium low|lower middle, some|somewhat,"
        " medium|med|mid|middle|moderate|moderately|intermediate|normal|average|avg|中,"
        " above average|medium high|upper middle|elevated|quite a bit,"
        " high|hi|large|big|long|tall|many|much|a lot|very|heavy|strong|severe|major|高|大|重,"
        " very high|vhigh|very large|very much|very severe|huge, extreme|extremely|critical",
        "never|none|no, almost never|very rarely, rarely|seldom|rare,"
        " occasionally|occasional|occas, sometimes|some, regularly|regular|regul,"
        " often|frequently|frequent|freq,"
        " very often|usually|most of the time|heavy, almost always, always",
        "never, yearly|annually, quarterly, monthly, weekly, daily, hourly",
        "never|non smoker|never smoked, former|ex|past|ex smoker|formerly smoked, current|smokes",
        "terrible|awful, very poor|very bad, poor|bad, below average, fair|ok|okay|neutral,"
        " average|satisfactory, above average, good, very good, great|excellent, outstanding",
        "much worse, worse|decreased|lower|less|down, same|the same|unchanged|no change|stable,"
        " better|improved|increased|higher|more|up, much better",
        "underweight, normal|normal weight|healthy, overweight, obese, morbidly obese",
        "infant|baby, toddler, child, teen|teenager|adolescent, young|youth|young adult,"
        " adult, middle|middle aged, old|senior|elderly",
        "freezing, cold, cool, mild, warm, hot",
        "xxs, xs, s, m, l, xl, xxl",
        "first, second, third, fourth, fifth, sixth",
        "zero|none, one, two, three, four, five, six, seven, eight, nine, ten",
        "blue, rare, medium rare, medium, medium well, well|well done",
        "none, primary|elementary, less than high school,"
        " secondary|high school, some college|some college or associate, associate,"
        " bachelor|bachelors|college|university|tertiary|undergraduate,"
        " master|masters|graduate|postgraduate, doctorate|doctoral|phd",
        "mon|monday, tue|tues|tuesday, wed|wednesday, thu|thur|thurs|thursday, fri|friday,"
        " sat|saturday, sun|sunday",
        "jan|january, feb|february, mar|march, apr|april, may, jun|june, jul|july, aug|august,"
        " sep|sept|september, oct|october, nov|november, dec|december",
        "-, +/-|±, +, ++, +++, ++++",
    )
]
_STRENGTHS = {"slightly": 1, "a little": 1, "somewhat": 2, "tend to": 2, "moderately": 3}
_STRENGTHS |= {"fairly": 3, "mostly": 3, "": 4, "quite": 5, "very": 6, "strongly": 6, "highly": 6}
_STRENGTHS |= {"extremely": 7, "completely": 7, "totally": 7}
_ATTITUDE = re.compile(
    rf"(?:({'|'.join(filter(None, _STRENGTHS))}) )?(not at all |not very |not so |not |dis|un)?"
    r"(agree|satisfied|likely|important|happy|approve|comfortable|favou?rable|useful|helpful"
    r"|confident|concerned|interested|familiar)(?: (strongly|somewhat|slightly|completely))?"
)
_OFF_SCALE = re.compile(
    r"(i )?(don't|dont|do not) know|not sure|unsure|unknown|other|refused|not applicable"
    r"|no (answer|opinion)|prefer not to (say|answer)"
)
_ROMAN = ["0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"]
_AMOUNT = re.compile(r"((?<![\w%+)] )(?<![\w%])-)?(\d+(?:,\d{3})*(?:[.,]\d+)?|\binf\b)(k\b)?")
_BELOW = r"<(?!=)|\b(?:less than|fewer than|younger than|under|below|lt)(?![a-z])"
_UP_TO = r"<=|≤|\b(?:up to|at most|or (?:less|fewer|under|younger)|and (?:under|below))\b|以下"
_ABOVE = r">=?|≥|\+|以上|\b(?:(?:more|older|greater)(?: than)?|at least|over|above|g[et])(?![a-z])"
_DAYS = {"minute": 1 / 1440, "min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
_DAYS |= {"month": 365 / 12, "year": 365}


def order_by_meaning(labels: Sequence[str]) -> tuple[list[str], bool]:
    """The labels in rising order, and whether all of them have a place in it.

    Answers such as "don't know" follow the scale. Labels on no known scale come in plain order.
    """
    rising, known = _order(tuple(sorted(labels)))
    return list(rising), known


@lru_cache(maxsize=1024)
def _order(labels: tuple[str, ...]) -> tuple[list[str], bool]:
    """Columns often share their labels, and so do the folds of a table."""
    words = {label: spelling(label).replace("_", " ") for label in labels}
    scale = [label for label, text in words.items() if not _OFF_SCALE.fullmatch(text)]
    rankers: list[Callable[[list[str]], list[Rank | None]]]
    rankers = [*(partial(_rungs, ladder) for ladder in _LADDERS), _bands, _attitudes, _negation]
    for ranker in [*rankers, _numbered]:
        ranks = ranker([words[label] for label in scale])
        if len(scale) > 1 and None not in ranks and len(set(ranks)) == len(ranks):
            rising = [label for _, label in sorted(zip(ranks, scale, strict=True))]
            return rising + [label for label in words if label not in scale], scale == list(words)
    return list(words), False


def rising_states(variable: Variable) -> list[int] | None:
    """The positions of the states from lowest to highest, if anything shows their order."""
    states = variable.states
    if variable.ordered:
        return list(range(len(states)))
    rising, known = order_by_meaning(states)
    if known:
        return [states.index(state) for state in rising]
    # States that are not in the order we would give them were put in order by someone.
    return None if list(states) in (rising, sorted(states)) else list(range(len(states)))


def is_common_answer(label: str) -> bool:
    word = spelling(label)
    return any(word in ladder for ladder in _LADDERS) or bool(
        _OFF_SCALE.fullmatch(word) or _ATTITUDE.fullmatch(word)
    )


def _rungs(ladder: dict[str, int], texts: list[str]) -> list[Rank | None]:
    words = (
        re.sub(r"(?<=\w)-(?=\w)", " ", t).replace("'", "").removesuffix(" degree") for t in texts
    )
    return [(ladder[word],) if word in ladder else None for word in words]


def _negation(texts: list[str]) -> list[Rank | None]:
    """`no-recurrence` lies below `recurrence`."""
    cores = [re.sub(r"^(not?[- ]|non[- ]?|without )", "", text) for text in texts]
    if len(texts) != 2 or cores[0] != cores[1]:
        return [None]
    return [(core == text,) for core, text in zip(cores, texts, strict=True)]


def _attitudes(texts: list[str]) -> list[Rank | None]:
    """Scales with two poles, such as strongly disagree to strongly agree."""

    def rank(text: str) -> Rank | None:
        if re.fullmatch(r"neutral|undecided|neither.*", text):
            return (0,)
        if not (found := _ATTITUDE.fullmatch(text)):
            return None
        strength = _STRENGTHS[found[1] or found[4] or ""]
        strength = {"not at all ": 8, "not very ": 2, "not so ": 2}.get(found[2], strength)
        return (-strength if found[2] else strength,)

    return [rank(text) for text in texts]


def _numbered(texts: list[str]) -> list[Rank | None]:
    """`1 = poor`, `2 = fair`; or `stage II`, `stage IIIa`."""
    leading = [
        re.match(r"(\d{1,3})(?:[a-c]?$|st\b|nd\b|rd\b|th\b| ?[-=:.)] ?[^\W\d])", t) for t in texts
    ]
    if all(leading):
        return [
            (int(m[1]), ord(t[-1]) * (len(t) == len(m[1]) + 1))
            for m, t in zip(leading, texts, strict=True)
            if m
        ]
    found = [re.fullmatch(rf"(.* )?({'|'.join(_ROMAN)})([abc]?)", text) for text in texts]
    if len({match[1] for match in found if match}) != 1:
        return [None]
    return [m and (_ROMAN.index(m[2]), ord(m[3] or " ")) for m in found]


def _bands(texts: list[str]) -> list[Rank | None]:
    """`<5`, `5-9`, `$150,000+`, `(1.5, 3]` or `2 weeks`, if all have the same words."""
    ranks: list[Rank | None] = []
    wordings = set()
    for text in texts:
        if text in ("none", "never", "no"):
            ranks.append((-math.inf, -math.inf))
            continue
        # In (100,200] the comma parts two numbers.
        text = re.sub(r"^([(\[][^,]*),(?=[^,]*[)\]]$)", r"\1, ", text)
        amounts = [_amount(*parts) for parts in _AMOUNT.findall(text)]
        if not 1 <= len(amounts) <= 2:
            return [None]
        if len(amounts) == 2 and text.endswith("k") and amounts[0] * 1000 <= amounts[1]:
            amounts[0] *= 1000 if text.count("k") == 1 else 1
        rest = re.sub(f"{_BELOW}|{_UP_TO}|{_ABOVE}", " ", _AMOUNT.sub(" ", text))
        units = [word.removesuffix("s") for word in re.findall(r"[^\W\d]+", rest)]
        days = [_DAYS[unit] for unit in units if unit in _DAYS] or [1]
        wordings.add(frozenset(units) - {"to", "and", "or", "from", "between", "至", *_DAYS})
        low, high = amounts[0] * days[0], amounts[-1] * days[-1]
        if len(amounts) == 1 and re.search(f"{_BELOW}|{_UP_TO}", text):
            low = -math.inf
        elif len(amounts) == 1 and re.search(_ABOVE, text):
            high = math.inf
        ranks.append((low, high) if low <= high else None)
    return ranks if len(wordings - {frozenset()}) <= 1 else [None]


def _amount(sign: str, digits: str, thousands: str) -> float:
    plain = re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", digits).replace(",", ".")
    whole, _, decimals = plain.partition(".")
    return float(f"{sign}{whole}.{decimals.replace('.', '')}".rstrip(".")) * (
        1000 if thousands else 1
    )
