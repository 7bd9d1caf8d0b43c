"""The rows of each tree. A tree's seed fixes its sample, so samples are drawn again, not stored."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport SIZE_MAX, UINT32_MAX
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport address, is_set, random_below, random_bits, random_fraction

from itertools import pairwise

import numpy as np

from rfcore._input import MAX_ROWS

cnp.import_array()

cdef uint32_t MOST_COPIES = MAX_ROWS  # of rows in one tree: the kernels' sums rely on it
cdef enum:
    POLL_DRAWS = 1 << 20  # some milliseconds


cdef inline int must_stop(size_t step, const uint8_t* stop) except -1 nogil:
    """Now and then, look at a flag that another thread may set, or without one for Ctrl-C."""
    if (step + 1) % POLL_DRAWS:
        return False
    if stop != NULL:
        return is_set(stop) != 0
    with gil:
        return PyErr_CheckSignals()


def tree_seeds(uint64_t forest_seed, uint64_t first, size_t n):
    """The seeds of `n` trees from number `first` on."""
    cdef uint64_t random = random_bits(&forest_seed) + first * 0x9E3779B97F4A7C15ULL
    seeds = np.empty(n, np.uint64)
    cdef uint64_t[::1] view = seeds
    cdef size_t i
    for i in range(n):
        view[i] = random_bits(&random)
    return seeds


cdef inline uint32_t priority(double fraction, double odds) noexcept nogil:
    """The leading bits of fraction / odds, which keep its order. No odds come last of all."""
    cdef double ratio = fraction / odds if odds > 0 else 0
    cdef uint64_t bits
    memcpy(&bits, &ratio, sizeof(bits))
    return bits >> 31 if odds > 0 else UINT32_MAX


@cython.final
cdef class Sampler:
    """Draws `n_draws` units, which are rows or whole groups. With no draws, takes each row once.

    With no draws and no replacement, `weights` are the counts of a bag that was drawn elsewhere.
    `groups` are numbered in order of first appearance. `classes` are to be balanced: without
    groups each is a stratum that gets an even part of the draws; with groups, the drawn rows are
    thinned afterwards. `Sampling.is_drawable` states what the arguments must satisfy.
    """

    def __init__(self, size_t n_rows, size_t n_draws, weights=None, bint replace=True,
                 groups=None, classes=None):
        cdef list memory = []
        self.n_rows, self.n_draws, self.replace, self.memory = n_rows, n_draws, replace, memory
        self.plain = replace and groups is None and classes is None
        self.most_rows = min(n_rows, n_draws or n_rows) if groups is None else n_rows
        self.n_units = n_rows if groups is None else groups.max() + 1
        odds, starts = weights, np.array([0, self.n_units], np.int32)
        if groups is not None:
            self.groups = <int32_t*>address(memory, groups, cnp.NPY_INT32)
            if weights is not None:
                self.row_weights = <double*>address(memory, weights, cnp.NPY_FLOAT64)
                odds = np.bincount(groups, weights) / np.bincount(groups)
        if classes is not None:
            rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
            rows = rows[classes[rows].argsort(kind="stable")].astype(np.int32)
            sizes = np.bincount(classes[rows])
            class_start = np.append(0, sizes[sizes > 0].cumsum()).astype(np.int32)
            self.n_classes = len(class_start) - 1
            self.class_rows = <int32_t*>address(memory, rows, cnp.NPY_INT32)
            self.class_start = <int32_t*>address(memory, class_start, cnp.NPY_INT32)
            if groups is None:
                self.units, starts = self.class_rows, class_start
                odds = None if weights is None else weights[rows]
        self.n_strata = len(starts) - 1
        self.stratum_start = <int32_t*>address(memory, starts, cnp.NPY_INT32)
        if odds is not None:
            self.lay_out_odds(odds, starts)

    cdef lay_out_odds(self, odds, starts):
        if not self.replace:
            self.odds = <double*>address(self.memory, odds, cnp.NPY_FLOAT64)
            return
        running, guide = np.empty(len(odds)), np.empty(len(odds), np.int32)
        for first, last in pairwise(starts):
            own, n = running[first:last], last - first
            np.cumsum(odds[first:last], out=own)
            own /= own[n - 1]
            # Chen and Asau's guide table: where to start looking for each nth of the weight.
            guide[first:last] = first + own.searchsorted((np.arange(n) - 0.5) / n, side="right")
        self.running_odds = <double*>address(self.memory, running, cnp.NPY_FLOAT64)
        self.guide = <int32_t*>address(self.memory, guide, cnp.NPY_INT32)

    cdef inline uint32_t unit_at(self, size_t place) noexcept nogil:
        return place if self.units == NULL else <size_t>self.units[place]

    cdef inline uint32_t draw(self, uint64_t* random, size_t first, size_t n) noexcept nogil:
        """One of the `n` units from place `first` on."""
        if self.guide == NULL:
            return self.unit_at(first + random_below(random, n))
        cdef double fraction = random_fraction(random)
        cdef uint32_t place = self.guide[first + min(<size_t>(fraction * n), n - 1)]
        while self.running_odds[place] <= fraction:
            place += 1
        return self.unit_at(place)

    cdef void draw_distinct(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                            uint32_t* counts) noexcept nogil:
        """Floyd's algorithm (Bentley and Floyd, 1987): every subset is equally likely."""
        cdef size_t last
        cdef uint32_t unit
        for last in range(n - wanted, n):
            unit = self.unit_at(first + random_below(random, last + 1))
            counts[self.unit_at(first + last) if counts[unit] else unit] = 1

    cdef void draw_by_priority(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                               uint32_t* counts) noexcept nogil:
        """Sequential Poisson sampling (Ohlsson, 1998): take the least of fraction / odds.

        A unit's chance is then close to proportional to its odds, up to 1. Drawing again until
        enough units are distinct could take for ever where the odds are very uneven.
        """
        cdef size_t[256] tally
        cdef size_t place, digit
        cdef uint32_t key, unit, limit = 0, known = 0
        cdef int shift
        cdef bint tied
        for place in range(first, first + n):
            counts[self.unit_at(place)] = priority(random_fraction(random), self.odds[place])
        # Find the largest priority taken, byte by byte. `wanted` ends as its number of copies.
        for shift in range(24, -1, -8):
            memset(tally, 0, sizeof(tally))
            for place in range(first, first + n):
                key = counts[self.unit_at(place)]
                if key & known == limit:
                    tally[key >> shift & 255] += 1
            digit = 0
            while tally[digit] < wanted:
                wanted -= tally[digit]
                digit += 1
            limit |= digit << shift
            known |= 255U << shift
        for place in range(first, first + n):
            unit = self.unit_at(place)
            tied = counts[unit] == limit and wanted > 0
            wanted -= tied
            counts[unit] = (counts[unit] < limit) | tied

    cdef int draw_again(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                        uint32_t* counts, const uint8_t* stop) except -1 nogil:
        """With replacement. Draws come in runs, so that none waits for the count before it."""
        cdef uint32_t[256] units
        cdef uint64_t state = random[0]
        cdef size_t i, done, size
        for done from 0 <= done < wanted by 256:
            size = min(<size_t>256, wanted - done)
            for i in range(size):
                units[i] = self.draw(&state, first, n)
            for i in range(size):
                counts[units[i]] += 1
            if must_stop(done - 1, stop):
                break
        random[0] = state
        return 0

    cdef int draw_units(self, uint64_t* random, uint32_t* counts,
                        const uint8_t* stop) except -1 nogil:
        """How often each row, or its group, is drawn. Those with 0 are out of bag."""
        cdef size_t row, stratum, first, n, wanted = self.n_draws // self.n_strata
        if self.n_draws == 0:
            for row in range(self.n_rows):
                counts[row] = 1 if self.odds == NULL else <uint32_t>self.odds[row]
            return 0
        memset(counts, 0, self.n_units * sizeof(uint32_t))
        for stratum in range(self.n_strata):
            first = self.stratum_start[stratum]
            n = self.stratum_start[stratum + 1] - first
            if self.replace:
                self.draw_again(random, first, n, wanted, counts, stop)
            elif self.odds == NULL:
                self.draw_distinct(random, first, n, wanted, counts)
            else:
                self.draw_by_priority(random, first, n, wanted, counts)
        if self.groups != NULL:
            # No group's number is past its first row, so going back overwrites nothing needed.
            for row in reversed(range(self.n_rows)):
                counts[row] = counts[self.groups[row]]
        return 0

    cdef int thin_classes(self, uint64_t* random, uint32_t* counts,
                          const uint8_t* stop) except -1 nogil:
        """Of each class, keep as many drawn rows as the rarest has, by selection sampling."""
        cdef size_t k, place, total, wanted, least = SIZE_MAX
        cdef uint32_t row, copies
        cdef bint kept
        for k in range(self.n_classes):
            total = sum_at(counts, self.class_rows, self.class_start[k], self.class_start[k + 1])
            least = min(least, total or least)
        for k in range(self.n_classes):
            total = sum_at(counts, self.class_rows, self.class_start[k], self.class_start[k + 1])
            wanted = least
            for place in range(<size_t>self.class_start[k], <size_t>self.class_start[k + 1]):
                row = self.class_rows[place]
                copies, counts[row] = counts[row], 0
                for _ in range(copies):
                    kept = random_below(random, total) < wanted
                    counts[row] += kept
                    wanted -= kept
                    total -= 1
                    if must_stop(total, stop):
                        return 0
        return 0

    cdef int count(self, uint64_t seed, uint32_t* counts, const uint8_t* stop) except -1 nogil:
        """How often the tree with this seed grows on each row; incomplete if `stop` gets set."""
        cdef size_t row
        cdef uint32_t room = MOST_COPIES
        self.draw_units(&seed, counts, stop)
        if self.groups == NULL:
            return 0
        for row in range(self.n_rows):
            if self.row_weights != NULL and self.row_weights[row] == 0:
                counts[row] = 0
            counts[row] = min(counts[row], room)
            room -= counts[row]
        return self.thin_classes(&seed, counts, stop) if self.n_classes else 0

    def rows(self, uint64_t seed):
        """The rows that the tree with this seed grows on. A plain bootstrap's come as drawn."""
        cdef uint32_t[::1] view
        cdef size_t i
        if self.plain and self.n_draws:
            view = rows = np.empty(self.n_draws, np.uint32)
            with nogil:
                for i in range(self.n_draws):
                    view[i] = self.draw(&seed, 0, self.n_rows)
                    must_stop(i, NULL)
            return rows.view(np.int32)
        view = counts = np.empty(self.n_rows, np.uint32)
        with nogil:
            self.count(seed, &view[0], NULL)
        return np.arange(self.n_rows, dtype=np.int32).repeat(counts)

    def counts(self, uint64_t seed, size_t first, size_t n):
        """How often the tree with this seed grows on each of the `n` rows from `first` on."""
        # A part of a plain bootstrap needs no room for the other rows.
        cdef bint in_part = self.plain and self.n_draws and n < self.n_rows
        cdef uint32_t[::1] view
        cdef size_t i, place
        view = counts = np.zeros(n + 1 if in_part else self.n_rows, np.uint32)
        with nogil:
            if in_part:
                for i in range(self.n_draws):
                    must_stop(i, NULL)
                    place = self.draw(&seed, 0, self.n_rows) - first
                    view[min(place, n)] += 1
            else:
                self.count(seed, &view[0], NULL)
        return counts[:n] if in_part else counts[first:first + n]

    def mark_in_bag(self, const uint64_t[::1] seeds, cnp.uint8_t[:, ::1] bits, stop=None):
        """Set bit `row` of zeroed `bits[tree]`, lowest bit first, unless it is out of bag."""
        cdef uint32_t[::1] counts = np.empty(1 if self.plain else self.n_rows, np.uint32)
        cdef list memory = []
        cdef const uint8_t* flag = <uint8_t*>address(memory, stop, cnp.NPY_UINT8)
        cdef Py_ssize_t tree
        cdef size_t i
        cdef uint64_t random
        cdef uint32_t row
        with nogil:
            for tree in range(seeds.shape[0]):
                random = seeds[tree]
                if self.plain:  # straight to the bits, which fit the cache
                    for i in range(self.n_draws):
                        if must_stop(i, flag):
                            break
                        row = self.draw(&random, 0, self.n_rows)
                        bits[tree, row >> 3] |= 1 << (row & 7)
                else:
                    self.draw_units(&random, &counts[0], flag)
                    for row in range(self.n_rows):
                        bits[tree, row >> 3] |= (counts[row] > 0) << (row & 7)


cdef inline size_t sum_at(const uint32_t* counts, const int32_t* rows, size_t first,
                          size_t last) noexcept nogil:
    cdef size_t place, total = 0
    for place in range(first, last):
        total += counts[rows[place]]
    return total
