"""Adds trees to each row's out-of-bag sums, and follows the error from tree to tree."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from rfcore._base.basics cimport address, scratch
from rfcore._model.routing cimport GROUP_ROWS, Block, Router, Source, add_leaf

cnp.import_array()

GROUP = GROUP_ROWS

cdef struct Losses:  # of one row, with the trees so far
    double error  # squared, or 1 if any output is misclassified
    double brier
    double squares  # of its sums

cdef struct Change:  # in the totals over the rows, by one tree
    double n_rows, error, brier


cdef inline bint in_bag(const uint8_t* bits, size_t row) noexcept nogil:
    return bits[row >> 3] >> (row & 7) & 1


@cython.final
cdef class Tally:
    """Writes to `sums`, `n_trees` and `losses`, all by row. Threads may add to different rows."""

    cdef double* sums
    cdef int32_t* n_trees
    cdef Losses* losses
    cdef const uint8_t* is_scored
    cdef const double* targets
    cdef const int32_t* slots
    cdef const int32_t* first_slot
    cdef int32_t positive  # -1 without a threshold
    cdef const double* factors
    cdef double threshold, floor
    cdef list memory

    def __init__(self, sums, n_trees, losses, is_scored, targets, first_slot):
        cdef list memory = []
        self.memory, self.positive = memory, -1
        self.sums = <double*>address(memory, sums, cnp.NPY_FLOAT64)
        self.n_trees = <int32_t*>address(memory, n_trees, cnp.NPY_INT32)
        self.is_scored = <uint8_t*>address(memory, is_scored, cnp.NPY_BOOL)
        self.losses = <Losses*>address(memory, losses, cnp.NPY_FLOAT64)
        if len(first_slot) == 1:
            self.targets = <double*>address(memory, targets, cnp.NPY_FLOAT64)
        else:
            self.slots = <int32_t*>address(memory, targets, cnp.NPY_INT32)
            self.first_slot = <int32_t*>address(memory, first_slot, cnp.NPY_INT32)

    def decide_by_threshold(self, int32_t positive, double threshold):
        """Of two classes, let the positive one win from this share up."""
        self.positive, self.threshold = positive, threshold

    def decide_by_factors(self, factors, double floor):
        """Of one output's classes, let the largest factor * (share + floor) win."""
        self.factors, self.floor = <double*>address(self.memory, factors, cnp.NPY_FLOAT64), floor

    cdef inline double squared_error(self, Router router, size_t row) noexcept nogil:
        cdef size_t k, n = router.n_outputs
        cdef double error, loss = 0
        for k in range(n):
            error = self.sums[row * n + k] / self.n_trees[row] - self.targets[row * n + k]
            loss += error * error
        return loss / n

    cdef inline bint is_wrong(self, Router router, size_t row) noexcept nogil:
        cdef const double* sums = self.sums + row * router.width
        cdef size_t k
        cdef int32_t slot, own = self.slots[row], wrong = 0
        cdef double rival, mine, floor = self.floor * self.n_trees[row]
        if self.positive >= 0:
            return ((sums[self.positive] / self.n_trees[row] >= self.threshold)
                    != (own == self.positive))
        if self.factors != NULL:
            mine = self.factors[own] * (sums[own] + floor)
            for slot in range(<int32_t>router.width):
                rival = self.factors[slot] * (sums[slot] + floor)
                wrong |= (rival > mine) | ((rival == mine) & (slot < own))
            return wrong
        for k in range(router.n_outputs):
            own = self.slots[row * router.n_outputs + k]
            for slot in range(self.first_slot[k], self.first_slot[k + 1]):
                wrong |= (sums[slot] > sums[own]) | ((sums[slot] == sums[own]) & (slot < own))
        return wrong

    cdef inline void judge_classes(self, Router router, size_t row, int64_t leaf,
                                   Losses* losses) noexcept nogil:
        cdef const double* sums = self.sums + row * router.width
        cdef size_t k, n_outputs = router.n_outputs
        cdef double own = 0, share = 1.0 / self.n_trees[row]
        # A leaf of one class changes one sum, which spares the loops when classes are many.
        cdef int32_t vote = router.leaf_vote[leaf] if router.width > 2 and n_outputs == 1 else -1
        if vote >= 0:
            losses.squares += 2 * sums[vote] - 1
        else:
            losses.squares = 0
            for k in range(router.width):
                losses.squares += sums[k] * sums[k]
        for k in range(n_outputs):
            own += sums[self.slots[row * n_outputs + k]]
        # The sum of (share - is own class)², expanded; halved for two classes, as usual.
        losses.brier = (losses.squares * share - 2 * own) * share + n_outputs
        losses.brier /= n_outputs * (2 if router.width == 2 * n_outputs else 1)
        # Nor can such a vote change the verdict if it is as right or wrong as the row was.
        if (vote < 0 or self.n_trees[row] == 1 or self.factors != NULL
                or (vote != self.slots[row]) != losses.error):
            losses.error = self.is_wrong(router, row)

    cdef inline void add_tree(self, Router router, size_t row, Change* change,
                              int64_t leaf) noexcept nogil:
        cdef Losses* losses = &self.losses[row]
        cdef Losses before = losses[0]
        add_leaf(router, leaf, self.sums + row * router.width)
        self.n_trees[row] += 1
        if not self.is_scored[row]:
            return
        if self.targets != NULL:
            losses.error = self.squared_error(router, row)
        else:
            self.judge_classes(router, row, leaf, losses)
        change.n_rows += self.n_trees[row] == 1
        change.error += losses.error - before.error
        change.brier += losses.brier - before.brier

    def add_trees(self, Router router, X, size_t first, size_t last, size_t first_tree,
                  const uint8_t[:, ::1] bags, double[:, :, ::1] changes):
        """Add trees from `first_tree` on, one for each row of `bags`, to rows `first` to `last`.

        `changes` is by GROUP of rows and by tree, and `first` is a multiple of GROUP. Keeping the
        groups apart makes the curves the same for any number of threads.
        """
        cdef list memory = []
        cdef Source source
        cdef Block block
        cdef size_t row, own, tree, i, n, n_added = bags.shape[0]
        cdef uint32_t[GROUP_ROWS + 1] rows
        cdef int64_t[GROUP_ROWS] leaves
        cdef uint32_t* nodes = <uint32_t*>scratch(memory, 4 * max(n_added, <size_t>GROUP_ROWS))
        router.open_source(&source, X, memory)
        router.reserve_block(&block, last - first if source.row_start == NULL else 1, memory)
        if source.row_start != NULL:
            with nogil:
                for row in range(first, last):
                    router.next_row(&block, &source, row, row > first)
                    router.descend_forest(&block, first_tree, n_added, nodes)
                    for tree in range(n_added):
                        if not in_bag(&bags[tree, 0], row):
                            self.add_tree(router, row,
                                          <Change*>&changes[row // GROUP_ROWS, tree, 0],
                                          router.leaf_at(first_tree + tree, nodes[tree]))
            return
        with nogil:
            router.load_block(&block, &source, first, last - first)
            for tree in range(n_added):
                row = first
                while row < last:
                    n = 0
                    while row < last and n < GROUP_ROWS:
                        rows[n] = row - first
                        n += not in_bag(&bags[tree, 0], row)
                        row += 1
                    router.score_levels(&block, first_tree + tree, rows, n)
                    router.descend(&block, first_tree + tree, rows, n, nodes)
                    router.fetch_leaves(first_tree + tree, nodes, n, leaves)
                    for i in range(n):
                        own = first + rows[i]
                        self.add_tree(router, own, <Change*>&changes[own // GROUP_ROWS, tree, 0],
                                      leaves[i])
