"""Sorting inside kernels. Numba's own `argsort` allocates, and takes seconds to compile."""

from smallbn.arrays import Floats, Ints
from smallbn.compiled import subroutine, unsigned


@subroutine
def sort_places(keys: Floats, places: Ints) -> None:
    """Shell's sort of `places`, by their `keys` and then by themselves."""
    gap = 1
    while 9 * gap < len(places):
        gap = 3 * gap + 1
    while gap:
        for end in range(gap, len(places)):
            place, at = places[unsigned(end)], end
            key = keys[unsigned(place)]
            while at >= gap:
                other = places[unsigned(at - gap)]
                if keys[unsigned(other)] < key or (keys[unsigned(other)] == key and other < place):
                    break
                places[unsigned(at)], at = other, at - gap
            places[unsigned(at)] = place
        gap //= 3
