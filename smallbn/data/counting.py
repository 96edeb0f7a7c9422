"""Counting the rows of a complete table by family: a child and its padded parents."""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Codes, Floats, Ints
from smallbn.compiled import count_bits, inlined, kernel, section, subroutine, unsigned, wide
from smallbn.data.families import FamilyIndex

_MOST_BITSET_STATES = 12
_MOST_BITSET_CELLS = 96


class Columns(NamedTuple):
    """A complete table, laid out for counting."""

    codes: Codes
    """Axes: variable, row."""
    sizes: Ints
    bits: Ints
    """For each state but the first of each variable with few states, a bitset of its rows."""
    bit_starts: Ints


class Tally(NamedTuple):
    """One family's counts and the room to extend them; a thread needs its own."""

    cell_of_row: Ints
    slots: Ints
    """For each occupied cell, its line of `cell_bits`."""
    counts: Ints
    """The family's counts, with a row for at least each parent configuration that occurs."""
    extended: Ints
    """Those counts, with each row split by the states of one more parent."""
    cells: Ints
    """The occupied cells of `counts`."""
    cell_bits: Ints


def make_columns(codes: Codes, sizes: Ints) -> Columns:
    """`codes` has axes variable, row, and no missing cell."""
    sets = sum([size - 1 for size in sizes.tolist() if size <= _MOST_BITSET_STATES])
    bits = np.empty((sets, (codes.shape[1] + 63) // 64), np.int64)
    columns = Columns(np.ascontiguousarray(codes), sizes, bits, np.empty(len(sizes), np.int64))
    _set_bits(*columns)
    return columns


def make_tally(columns: Columns, most_cells: int) -> Tally:
    """Room for families of up to `most_cells` cells."""
    room = np.empty((4, most_cells), np.int32)
    return Tally(
        np.empty(columns.codes.shape[1], np.int32),
        room[0],
        room[1],
        room[2],
        room[3],
        np.empty((_MOST_BITSET_CELLS, columns.bits.shape[1]), np.int64),
    )


def count_families(codes: Codes, families: FamilyIndex) -> Floats:
    """Every cell of each family, laid end to end. `codes` has axes variable, row."""
    counts = np.zeros(families.starts[-1])
    _count(np.ascontiguousarray(codes), families, np.empty(codes.shape[1], np.int32), counts)
    return counts


@kernel
def _set_bits(codes: Codes, sizes: Ints, bits: Ints, starts: Ints) -> None:
    line = 0
    for variable in range(len(codes)):
        starts[variable] = line
        for state in range(1, sizes[variable] if sizes[variable] <= _MOST_BITSET_STATES else 0):
            for word in range(bits.shape[1]):
                block, packed = codes[variable, word * 64 : word * 64 + 64], 0
                for bit in range(len(block)):
                    packed |= wide(block[bit] == state) << bit
                bits[line, word] = packed
            line += 1


@subroutine
def _configurations(codes: Codes, sizes: Ints, parents: Ints, index: Ints) -> int:
    """Fill `index` with each row's configuration of `parents`, and return how many can exist."""
    possible = 1
    for row in range(len(index)):
        index[row] = 0
    for parent in parents:
        if parent < 0:
            break
        size, column = np.int32(sizes[parent]), codes[parent]
        possible *= sizes[parent]
        for row in range(len(index)):
            index[row] = index[row] * size + column[row]
    return possible


@kernel
def _count(codes: Codes, families: FamilyIndex, index: Ints, counts: Floats) -> None:
    sizes, children, parents, starts, _ = families
    for family in range(len(children)):
        _configurations(codes, sizes, parents[family], index)
        column, size = codes[children[family]], sizes[children[family]]
        own = counts[starts[family] : starts[family + 1]]
        for row in range(len(index)):
            own[unsigned(index[row] * size + column[row])] += 1.0


@subroutine
def tally_family(
    columns: Columns, child: int, parents: Ints, extending: bool, tally: Tally
) -> tuple[int, int, int]:
    """Fill `tally.counts`, and if `extending` what `tally_extension` needs.

    Returns how many rows the counts have, how many parent configurations can exist, and how many
    cells are occupied.
    """
    index, slots, counts, _, cells, cell_bits = tally
    codes, sizes = columns.codes, columns.sizes
    column, size = codes[child], sizes[child]
    seen = possible = _configurations(codes, sizes, parents, index)
    widest = size
    for parent in parents:
        widest = max(widest, sizes[parent] if parent >= 0 else 0)
    by_bits = widest <= _MOST_BITSET_STATES and seen * size <= min(
        len(index) // 8, _MOST_BITSET_CELLS
    )
    if by_bits:
        _split_rows(columns, child, parents, counts, cell_bits)
        for row in range(len(index) * extending):
            index[row] = index[row] * size + column[row]
    else:
        for configuration in range(possible):
            slots[configuration] = -1
        seen = 0
        for row in range(len(index)):
            slot = unsigned(index[row])
            if slots[slot] < 0:
                slots[slot] = seen * size
                for state in range(size):
                    counts[seen * size + state] = 0
                seen += 1
            place = unsigned(slots[slot] + column[row])
            index[row] = place
            counts[place] += 1

    occupied = 0
    for cell in range(seen * size * extending):
        if counts[cell]:
            cells[occupied], slots[cell] = cell, cell if by_bits else occupied
            occupied += 1
    if extending and not by_bits and occupied <= _MOST_BITSET_CELLS:
        for cell in range(occupied):
            for word in range(cell_bits.shape[1]):
                cell_bits[cell, word] = 0
        for row in range(len(index)):
            cell_bits[unsigned(slots[unsigned(index[row])]), row >> 6] |= 1 << (row & 63)
    return seen, possible, occupied


@section
def _split_rows(columns: Columns, child: int, parents: Ints, counts: Ints, cell_bits: Ints) -> None:
    """Find each cell's rows as a bitset, by splitting all the rows by one member after another."""
    codes, sizes, bits, bit_starts = columns
    cells, words = 1, bits.shape[1]
    for word in range(words):
        cell_bits[0, word] = -1 if word < codes.shape[1] >> 6 else (1 << (codes.shape[1] & 63)) - 1
    for slot in range(len(parents) + 1):
        member = wide(parents[slot]) if slot < len(parents) else child
        size = sizes[member] if member >= 0 else 1
        for cell in range(cells - 1 if size > 1 else -1, -1, -1):
            rest = unsigned(cell)
            for state in range(size - 1, -1, -1):
                part, bitset = (
                    unsigned(cell * size + state),
                    unsigned(bit_starts[member] + state - 1),
                )
                for word in range(words):
                    rows = cell_bits[rest, word] & (bits[bitset, word] if state else -1)
                    cell_bits[rest, word] ^= rows
                    cell_bits[part, word] = rows
        cells *= size
    for cell in range(cells):
        count = 0
        for word in range(words):
            count += count_bits(cell_bits[cell, word])
        counts[cell] = count


@inlined
def tally_extension(
    columns: Columns, parent: int, length: int, occupied: int, tally: Tally
) -> None:
    """Fill `tally.extended`: a block of `length` cells for each state of the further `parent`."""
    index, slots, counts, extended, cells, cell_bits = tally
    codes, sizes, bits, bit_starts = columns
    size, words, first = sizes[parent], bits.shape[1], bit_starts[parent]
    for cell in range(length * size):
        extended[cell] = 0
    by_bits = occupied * (size - 1) * (words + 3)
    if size > _MOST_BITSET_STATES or occupied > _MOST_BITSET_CELLS or by_bits > 3 * len(index):
        for row in range(len(index)):
            extended[unsigned(codes[parent, row] * length + index[row])] += 1
        return
    for place in range(occupied):
        cell = unsigned(cells[place])
        rest, line = wide(counts[cell]), unsigned(slots[cell])
        for state in range(1, size):
            shared, bitset = 0, unsigned(first + state - 1)
            for word in range(words):
                shared += count_bits(cell_bits[line, word] & bits[bitset, word])
            extended[unsigned(state * length + cell)] = shared
            rest -= shared
        extended[cell] = rest
