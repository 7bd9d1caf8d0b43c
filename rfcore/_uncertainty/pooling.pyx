"""Pools the training rows in the leaves that a row reaches, and reads answers off the pool.

A training row's weight is its share of each such leaf, summed in tree order (Meinshausen, 2006).
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from rfcore._base.basics cimport address, bit_length, is_set, keyed, prefetch, scratch, sort_keyed
from rfcore._model.routing cimport Router

cnp.import_array()

cdef enum:
    MARK_EVERY = 16  # leaves: a cache line of their row counts

# Summed shares carry rounding, which must not move a quantile that falls on a step of the CDF.
cdef double STEP_SLACK = 1e-12

cdef struct TreeMembers:
    int64_t first  # its place among all trees' members
    const uint32_t* rows
    const uint8_t* counts  # one of these two is NULL
    const double* weights

cdef struct Leaf:
    uint32_t start, n  # among its tree's members

cdef struct Pool:
    size_t n
    uint32_t* rows  # distinct
    double* weights
    uint32_t* places  # a hash table from a row to 1 + its place in the pool
    uint64_t* items  # room to sort the pool
    uint64_t* spare_items


cdef inline double weight_at(const TreeMembers* members, size_t at) noexcept nogil:
    return members.weights[at] if members.counts == NULL else members.counts[at]


@cython.final
cdef class LeafIndex:
    """Finds the members of a leaf. It changes no state, so any threads may share one."""

    cdef TreeMembers* trees
    cdef size_t n_trees, n_rows
    cdef const uint32_t* leaf_rows
    cdef int64_t* marks  # the members before every MARK_EVERYth leaf; a start for each is 16× that
    cdef list memory
    cdef readonly size_t largest_leaf

    def __init__(self, members, leaf_rows, size_t n_rows):
        cdef list memory = []
        cdef size_t tree, leaf, n_leaves = len(leaf_rows)
        cdef int64_t first = 0
        self.memory, self.n_trees, self.n_rows = memory, len(members), n_rows
        self.trees = <TreeMembers*>scratch(memory, self.n_trees * sizeof(TreeMembers))
        for tree in range(self.n_trees):
            rows, weights = members[tree]
            self.trees[tree] = TreeMembers(
                first, <uint32_t*>address(memory, rows, cnp.NPY_UINT32), NULL, NULL)
            if weights.itemsize == 1:
                self.trees[tree].counts = <uint8_t*>address(memory, weights, cnp.NPY_UINT8)
            else:
                self.trees[tree].weights = <double*>address(memory, weights, cnp.NPY_FLOAT64)
            first += len(rows)
        self.leaf_rows = <uint32_t*>address(memory, leaf_rows, cnp.NPY_UINT32)
        self.marks = <int64_t*>scratch(memory, (n_leaves // MARK_EVERY + 1) * sizeof(int64_t))
        first = 0
        with nogil:
            for leaf in range(n_leaves):
                if leaf % MARK_EVERY == 0:
                    self.marks[leaf // MARK_EVERY] = first
                first += self.leaf_rows[leaf]
                self.largest_leaf = max(self.largest_leaf, <size_t>self.leaf_rows[leaf])

    cdef Leaf* locate(self, Router router, const int64_t[:, ::1] nodes, list memory) except NULL:
        """The leaf of each of `nodes`, rows x trees. Tree by tree, which suits the cache."""
        cdef size_t tree, row, leaf, before, n = nodes.shape[0]
        cdef Leaf* leaves = <Leaf*>scratch(memory, n * self.n_trees * sizeof(Leaf))
        cdef int64_t start
        with nogil:
            for tree in range(self.n_trees):
                for row in range(n):
                    leaf = router.leaf_at(tree, nodes[row, tree])
                    start = self.marks[leaf // MARK_EVERY] - self.trees[tree].first
                    for before in range(leaf - leaf % MARK_EVERY, leaf):
                        start += self.leaf_rows[before]
                    leaves[row * self.n_trees + tree] = Leaf(<uint32_t>start, self.leaf_rows[leaf])
        return leaves

    cdef size_t most_distinct(self, const Leaf* leaves) noexcept nogil:
        cdef size_t tree, n = 0
        for tree in range(self.n_trees):
            n += leaves[tree].n
        return min(n, self.n_rows)

    cdef int reserve(self, Pool* pool, const Leaf* leaves, size_t n, list memory) except -1:
        """Room for the largest pool of `n` rows."""
        cdef size_t row, most = 0
        with nogil:
            for row in range(n):
                most = max(most, self.most_distinct(leaves + row * self.n_trees))
        pool.rows = <uint32_t*>scratch(memory, most * sizeof(uint32_t))
        pool.weights = <double*>scratch(memory, most * sizeof(double))
        pool.places = <uint32_t*>scratch(memory, sizeof(uint32_t) << table_bits(most))
        pool.items = <uint64_t*>scratch(memory, most * sizeof(uint64_t))
        pool.spare_items = <uint64_t*>scratch(memory, most * sizeof(uint64_t))
        return 0

    cdef void fill(self, Pool* pool, const Leaf* leaves) noexcept nogil:
        """Pool one leaf of each tree. The weights sum to the number of trees."""
        cdef int bits = table_bits(self.most_distinct(leaves))
        cdef const TreeMembers* members
        cdef size_t tree, at, start, end
        cdef double total
        for tree in range(self.n_trees):
            prefetch(self.trees[tree].rows + leaves[tree].start)
        pool.n = 0
        memset(pool.places, 0, sizeof(uint32_t) << bits)
        for tree in range(self.n_trees):
            members, start = &self.trees[tree], leaves[tree].start
            end, total = start + leaves[tree].n, 0
            if end == start + 1:  # most leaves of a full tree, which spares loading a weight
                add_share(pool, bits, members.rows[start], 1)
                continue
            for at in range(start, end):
                total += weight_at(members, at)
            for at in range(start, end):
                add_share(pool, bits, members.rows[at], weight_at(members, at) / total)

    def quantiles(self, Router router, const int64_t[:, ::1] nodes, const uint32_t[:, ::1] ranks,
                  const double[:, ::1] targets, const double[::1] levels, double[:, :, ::1] out,
                  const uint8_t[::1] stop):
        """Fill `out`, rows x ascending `levels` x outputs. `ranks` is outputs x training rows."""
        cdef list memory = []
        cdef Pool pool
        cdef size_t row, output, n = nodes.shape[0], n_outputs = targets.shape[1]
        cdef const Leaf* leaves = self.locate(router, nodes, memory)
        self.reserve(&pool, leaves, n, memory)
        with nogil:
            for row in range(n):
                if is_set(&stop[0]):
                    break
                self.fill(&pool, leaves + row * self.n_trees)
                for output in range(n_outputs):
                    invert_cdf(&pool, &ranks[output, 0], &targets[0, output], n_outputs,
                               &levels[0], levels.shape[0], &out[row, 0, output])

    def heaviest(self, Router router, const int64_t[:, ::1] nodes, int64_t[:, ::1] indices,
                 double[:, ::1] weights, const uint8_t[::1] stop):
        """Fill each row of `indices` and `weights` from the left, as far as its pool goes."""
        cdef list memory = []
        cdef Pool pool
        cdef size_t row, i, n_kept, n = nodes.shape[0]
        cdef const Leaf* leaves = self.locate(router, nodes, memory)
        self.reserve(&pool, leaves, n, memory)
        with nogil:
            for row in range(n):
                if is_set(&stop[0]):
                    break
                self.fill(&pool, leaves + row * self.n_trees)
                for i in range(pool.n):  # before the sort, since dividing can make new ties
                    pool.weights[i] /= self.n_trees
                n_kept = min(pool.n, <size_t>indices.shape[1])
                sort_heaviest(&pool, n_kept)
                for i in range(n_kept):
                    indices[row, i], weights[row, i] = pool.rows[i], pool.weights[i]


cdef inline int table_bits(size_t n) noexcept nogil:
    """A table that `n` rows fill to a half at most."""
    return bit_length(n - 1) + 1


cdef inline void add_share(Pool* pool, int bits, uint32_t row, double share) noexcept nogil:
    cdef size_t slot = row * 0x9E3779B97F4A7C15ULL >> (64 - bits)  # Fibonacci hashing
    while pool.places[slot] and pool.rows[pool.places[slot] - 1] != row:
        slot = (slot + 1) & ((<size_t>1 << bits) - 1)
    if pool.places[slot]:
        pool.weights[pool.places[slot] - 1] += share
        return
    pool.rows[pool.n], pool.weights[pool.n] = row, share
    pool.n += 1
    pool.places[slot] = pool.n


cdef void invert_cdf(Pool* pool, const uint32_t* ranks, const double* targets, size_t stride,
                     const double* levels, size_t n_levels, double* out) noexcept nogil:
    """For each level, the least target that has at least this share of the weight at or below."""
    cdef size_t i, level
    cdef double wanted, below, total = 0
    for i in range(pool.n):
        pool.items[i] = keyed(ranks[pool.rows[i]], i)
        total += pool.weights[i]
    cdef const uint64_t* items = sort_keyed(pool.items, pool.spare_items, pool.n)
    i, below = 0, pool.weights[<uint32_t>items[0]]
    for level in range(n_levels):
        wanted = levels[level] * total * (1 - STEP_SLACK)
        while i + 1 < pool.n and (below < wanted or levels[level] == 1):
            i += 1
            below += pool.weights[<uint32_t>items[i]]
        out[level * stride] = targets[pool.rows[<uint32_t>items[i]] * stride]


cdef inline bint is_lighter(const Pool* pool, size_t i, size_t j) noexcept nogil:
    """Of equal weights, the later training row counts as lighter."""
    if pool.weights[i] == pool.weights[j]:
        return pool.rows[i] > pool.rows[j]
    return pool.weights[i] < pool.weights[j]


cdef inline void swap(Pool* pool, size_t i, size_t j) noexcept nogil:
    pool.rows[i], pool.rows[j] = pool.rows[j], pool.rows[i]
    pool.weights[i], pool.weights[j] = pool.weights[j], pool.weights[i]


cdef void sift_down(Pool* pool, size_t at, size_t n) noexcept nogil:
    """Restore a heap, in the pool's first `n` places, that has the lightest row on top."""
    cdef size_t child = 2 * at + 1
    while child < n:
        child += child + 1 < n and is_lighter(pool, child + 1, child)
        if not is_lighter(pool, child, at):
            return
        swap(pool, at, child)
        at, child = child, 2 * child + 1


cdef void sort_heaviest(Pool* pool, size_t k) noexcept nogil:
    """Bring the `k` heaviest rows to the front of the pool, heaviest first."""
    cdef size_t i
    for i in range(k // 2):
        sift_down(pool, k // 2 - 1 - i, k)
    for i in range(k, pool.n):
        if is_lighter(pool, 0, i):
            swap(pool, 0, i)
            sift_down(pool, 0, k)
    for i in range(1, k):
        swap(pool, 0, k - i)
        sift_down(pool, 0, k - i)
