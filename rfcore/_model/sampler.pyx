"""Bootstrap samples. A tree's seed fixes its sample, so samples are drawn again, not stored."""

cimport cython
cimport numpy as cnp
from libc.string cimport memset

from rfcore._base.basics cimport address, random_below, random_bits, random_fraction

import numpy as np

cnp.import_array()


def tree_seeds(uint64_t forest_seed, uint64_t first, size_t n):
    """The seeds of `n` trees from number `first` on."""
    cdef uint64_t random = random_bits(&forest_seed) + first * 0x9E3779B97F4A7C15ULL
    seeds = np.empty(n, np.uint64)
    cdef uint64_t[::1] view = seeds
    cdef size_t i
    for i in range(n):
        view[i] = random_bits(&random)
    return seeds


@cython.final
cdef class Sampler:
    """Draws `n_draws` rows in proportion to `weights`. With no draws, takes each row once."""

    def __init__(self, size_t n_rows, size_t n_draws, weights=None):
        self.n_rows, self.n_draws, self.memory = n_rows, n_draws, []
        self.most_rows = min(n_rows, n_draws or n_rows)
        if weights is None:
            return
        running = np.cumsum(weights)
        running /= running[n_rows - 1]
        # Chen and Asau's guide table: where to start looking for each nth of the weight.
        guide = running.searchsorted((np.arange(n_rows) - 0.5) / n_rows, side="right")
        self.running_weights = <double*>address(self.memory, running, cnp.NPY_FLOAT64)
        self.guide = <int32_t*>address(self.memory, guide.astype(np.int32), cnp.NPY_INT32)

    cdef uint32_t draw(self, uint64_t* random) noexcept nogil:
        if self.guide == NULL:
            return random_below(random, self.n_rows)
        cdef double fraction = random_fraction(random)
        cdef uint32_t row = self.guide[min(<size_t>(fraction * self.n_rows), self.n_rows - 1)]
        while self.running_weights[row] <= fraction:
            row += 1
        return row

    cdef void count(self, uint64_t seed, uint32_t* counts) noexcept nogil:
        """How often the tree with this seed draws each row."""
        cdef size_t i
        if self.n_draws == 0:
            for i in range(self.n_rows):
                counts[i] = 1
            return
        memset(counts, 0, self.n_rows * sizeof(uint32_t))
        for _ in range(self.n_draws):
            counts[self.draw(&seed)] += 1

    def rows(self, uint64_t seed):
        """The rows that the tree with this seed draws, in order."""
        if self.n_draws == 0:
            return np.arange(self.n_rows, dtype=np.int32)
        rows = np.empty(self.n_draws, np.int32)
        cdef int32_t[::1] view = rows
        cdef size_t i
        with nogil:
            for i in range(self.n_draws):
                view[i] = self.draw(&seed)
        return rows

    def mark_in_bag(self, const uint64_t[::1] seeds, cnp.uint8_t[:, ::1] bits):
        """Set bit `row` of zeroed `bits[tree]`, lowest bit first, where the tree draws the row."""
        cdef Py_ssize_t tree
        cdef uint64_t random
        cdef uint32_t row
        with nogil:
            for tree in range(seeds.shape[0]):
                random = seeds[tree]
                for _ in range(self.n_draws):
                    row = self.draw(&random)
                    bits[tree, row >> 3] |= 1 << (row & 7)
