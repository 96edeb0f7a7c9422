"""The log of a rising factorial, of which every Dirichlet marginal likelihood is a sum.

Each function takes a float or a `Vector` of them.
"""

import math

from smallbn.compiled import inlined, subroutine
from smallbn.vectors import Vector

SHORT_RISE = 16
"""Up to this count, multiplying the factors out is the quickest way."""
_SHIFT = 12


@subroutine
def log_rise(pseudo: Vector, count: float) -> Vector:
    """log Gamma(pseudo + count) - log Gamma(pseudo)."""
    whole = count == int(count)
    steps = int(count) if whole and count <= SHORT_RISE else _SHIFT
    product = pseudo * 0.0 + 1.0
    for step in range(steps):
        product *= pseudo + step
    if steps == count:
        return math.log(product)
    if not whole:
        for step in range(_SHIFT):
            product /= pseudo + count + step
        count += _SHIFT
    return math.log(product) + stirling(pseudo + count) - stirling(pseudo + _SHIFT)


@inlined
def stirling(value: Vector) -> Vector:
    """log Gamma, less a constant. From 12 up, this much of the series is exact to 1e-12."""
    inverse = 1.0 / value
    square = inverse * inverse
    tail = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
    return (value - 0.5) * math.log(value) - value + tail
