"""Shortlisting the parent sets that some plausible order would use.

There are too many sets to score them all. Each variable's pool grows instead: under 64 trial
orders at once, the sets that come closest to being the best allowed are extended by every further
parent. A set's *margin* is how close it comes, in nats. Judging sets order by order keeps the
variable's strong children from crowding out its parents.
"""

from typing import NamedTuple

import numpy as np

from smallbn.arrays import Flags, Floats, Ints, starts
from smallbn.compiled import kernel, subroutine, wide
from smallbn.graph.padded import distinct_families, find_parent, toggle_parent
from smallbn.structure.enumeration import Useful
from smallbn.structure.menu import Menu, make_menu
from smallbn.structure.scoring import Scorer, Scratch, make_scratch, score_family
from smallbn.vectors import largest, load, masked

TRIALS = 64
_EXTENDED_AT_ONCE = 6
_KEPT_EXTENSIONS = 40
_WORTH_EXTENDING = -5.0
_WORTH_KEEPING = -11.0
_MOST_ADDED = 24
_SURE_SINGLES = 5
MENU_LENGTH = 64


class Pool(NamedTuple):
    """The scored parent sets of each variable. The first two axes are variable and entry."""

    parents: Ints
    scores: Floats
    margins: Floats
    extended: Flags
    listed: Flags
    """Whether a set is on the shortlist."""
    lengths: Ints
    """How many entries each variable has."""


def start_pool(scorer: Scorer, batches: int) -> Pool:
    """Each variable's required parents, with room for `batches` batches of extensions."""
    count, width = scorer.prior.required.shape
    room = 1 + _MOST_ADDED + batches * _EXTENDED_AT_ONCE * min(count, _KEPT_EXTENSIONS)
    parents = np.empty((count, room, width), np.int16)
    parents[:, 0] = scorer.prior.required
    shape = (count, room)
    extended, listed = np.zeros((2, *shape), np.bool_)
    lengths = np.ones(count, np.int64)
    return Pool(parents, np.zeros(shape), np.zeros(shape), extended, listed, lengths)


def trial_words(positions: Floats) -> Ints:
    """Bit t of `words[child, parent]` says that the parent comes first in trial order t."""
    by_variable = np.ascontiguousarray(positions.T)
    earlier = by_variable[None, :, :] < by_variable[:, None, :]
    return np.packbits(earlier, axis=2).view(np.int64)[:, :, 0].copy()


def grow(scorer: Scorer, pool: Pool, words: Ints, batches: int, children: Ints) -> None:
    """Extend the most promising sets of `children`, and bring their shortlists up to date."""
    count, room = pool.scores.shape
    floats = np.empty((2, max(count, TRIALS)))
    wanted, allowed_in = np.empty(count, np.bool_), np.empty(room, np.int64)
    _grow(scorer, make_scratch(scorer), pool, words, batches, children, floats, wanted, allowed_in)


def add_sets(pool: Pool, owners: Ints, useful: Useful) -> None:
    """Give each of `owners` its useful sets that gain most, unless it has them."""
    held = held_entries(pool, owners)
    children = np.concatenate((held[0], useful.children))
    new, _ = distinct_families(children, np.concatenate((pool.parents[held], useful.parents)))
    new = new[new >= len(held[0])] - len(held[0])
    new = new[np.lexsort((-useful.gains[new], useful.children[new]))]
    new = new[_ranks(useful.children[new]) < _MOST_ADDED]
    children = useful.children[new]
    entries = pool.lengths[children] + _ranks(children)
    pool.parents[children, entries] = useful.parents[new]
    pool.scores[children, entries] = useful.scores[new]
    np.add.at(pool.lengths, children, 1)


def _ranks(children: Ints) -> Ints:
    """Each entry's place among those of its child, when they are grouped by child."""
    return np.arange(len(children)) - np.searchsorted(children, children)


def held_entries(pool: Pool, owners: Ints) -> tuple[Ints, Ints]:
    lengths = pool.lengths[owners]
    children = owners.repeat(lengths)
    return children, np.arange(len(children)) - starts(lengths)[:-1].repeat(lengths)


def shortlist(pool: Pool) -> Menu:
    listed, (_, room, width) = np.flatnonzero(pool.listed), pool.parents.shape
    parents = pool.parents.reshape(-1, width).take(listed, axis=0)
    return make_menu(listed // room, parents, pool.scores.take(listed))


@kernel
def shift_scores(pool: Pool, free: Flags, by_size: Floats) -> None:
    """Add to each set's score the entry of `by_size` for its number of `free` parents."""
    for child in range(len(free)):
        for entry in range(pool.lengths[child]):
            size = 0
            for slot in range(pool.parents.shape[2]):
                parent = pool.parents[child, entry, slot]
                size += parent >= 0 and free[child, parent]
            pool.scores[child, entry] += by_size[size]


@subroutine
def _list_best(pool: Pool, child: int, believed: Flags) -> None:
    """List the sets with the best margins, and the pool's first entries.

    The very first gives every order a choice. The next add the best single parents, which only
    the right order may use, and which lead the search to it.
    """
    margins, length, room = pool.margins[child], pool.lengths[child], MENU_LENGTH
    for parent in range(len(believed)):  # It must not crowd out the sets that lack it.
        room += MENU_LENGTH * believed[parent]
    for entry in range(min(length, _SURE_SINGLES + 1)):
        margins[entry] = 1.0
    low, high, sure = _WORTH_KEEPING, 1.0, 0
    for _ in range(16):
        middle, above = (low + high) / 2, 0
        for entry in range(length):
            above += margins[entry] > middle
        if above > room:
            low = middle
        else:
            high, sure = middle, above
    for entry in range(length):  # Of those that tie at the cut, the first fill the list.
        tied = (low < margins[entry]) & (margins[entry] <= high) & (sure < room)
        pool.listed[child, entry], sure = tied | (margins[entry] > high), sure + tied


@subroutine
def _update_margins(pool: Pool, child: int, words: Ints, best: Floats, allowed_in: Ints) -> None:
    parents, scores, margins = pool.parents[child], pool.scores[child], pool.margins[child]
    for trial in range(TRIALS):
        best[trial] = -np.inf
    for entry in range(pool.lengths[child]):
        word = -1
        for slot in range(parents.shape[1]):
            if parents[entry, slot] >= 0:
                word &= words[parents[entry, slot]]
        allowed_in[entry], score = word, scores[entry]
        for trial in range(TRIALS):
            best[trial] = score if (word >> trial) & 1 and score > best[trial] else best[trial]
    # A set comes closest in the least demanding trial that allows it.
    ceiling = largest(load(best, 0, TRIALS)) + 1.0
    ease = ceiling - load(best, 0, TRIALS)
    for entry in range(pool.lengths[child]):
        easiest = largest(masked(ease, allowed_in[entry]))
        margins[entry] = scores[entry] - ceiling + easiest if allowed_in[entry] else -np.inf


@subroutine
def _want_new(pool: Pool, child: int, entry: int, wanted: Flags) -> None:
    """Leave out the extensions that an earlier extension of a neighbouring set has reached."""
    parents = pool.parents[child]
    for parent in range(len(wanted)):
        wanted[parent] = True
    for other in range(pool.lengths[child]):
        if pool.extended[child, other]:
            odd, strangers, same_size = -1, 0, True
            for slot in range(parents.shape[1]):
                parent = wide(parents[other, slot])
                same_size &= (parent < 0) == (parents[entry, slot] < 0)
                if parent >= 0 and find_parent(parents[entry], parent) < 0:
                    odd, strangers = parent, strangers + 1
            if same_size and strangers == 1:
                wanted[odd] = False


@kernel
def _grow(
    scorer: Scorer,
    scratch: Scratch,
    pool: Pool,
    words: Ints,
    batches: int,
    children: Ints,
    floats: Floats,
    wanted: Flags,
    allowed_in: Ints,
) -> None:
    results, best = floats[0, : len(wanted)], floats[1]
    for at in range(len(children)):
        child = children[at]
        parents, scores, margins = pool.parents[child], pool.scores[child], pool.margins[child]
        _update_margins(pool, child, words[child], best, allowed_in)
        for _ in range(batches):
            known, grown = pool.lengths[child], False
            for _ in range(_EXTENDED_AT_ONCE):
                base, margin = -1, _WORTH_EXTENDING
                for entry in range(known):
                    if margins[entry] > margin and not pool.extended[child, entry]:
                        base, margin = entry, margins[entry]
                if base < 0:
                    break
                _want_new(pool, child, base, wanted)
                scores[base] = score_family(scorer, scratch, child, parents[base], wanted, results)
                pool.extended[child, base] = grown = True
                for _ in range(_KEPT_EXTENSIONS):
                    parent, score = -1, scores[base] + _WORTH_KEEPING
                    for other in range(len(results)):
                        if results[other] > score:
                            parent, score = other, results[other]
                    if parent < 0:
                        break
                    entry, results[parent] = pool.lengths[child], -np.inf
                    for slot in range(parents.shape[1]):
                        parents[entry, slot] = parents[base, slot]
                    toggle_parent(parents[entry], parent)
                    scores[entry] = score
                    pool.lengths[child] += 1
            if not grown:
                break
            _update_margins(pool, child, words[child], best, allowed_in)
        _list_best(pool, child, scorer.prior.believed[child])
