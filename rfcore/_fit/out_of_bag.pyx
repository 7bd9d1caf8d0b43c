"""Adds trees to each row's out-of-bag sums, and follows the error from tree to tree."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from rfcore._base.basics cimport address, scratch
from rfcore._model.routing cimport GROUP_ROWS, Block, Router, Source, add_leaf

cnp.import_array()

GROUP = GROUP_ROWS

cdef struct Tally:
    # By row.
    double* sums
    int32_t* n_trees
    double* loss
    const uint8_t* is_scored
    const double* targets
    const int32_t* slots
    const int32_t* first_slot
    # Two classes: the positive one wins from this share up. -1 for the largest class.
    int32_t positive
    double threshold
    # [group of rows, tree, (change in summed loss, rows scored for the first time)]. Keeping the
    # groups apart makes the curve the same for any number of threads.
    double* changes
    size_t n_added


cdef inline double row_loss(const Tally* tally, Router router, size_t row) noexcept nogil:
    """Squared error, or 1 if any output is misclassified."""
    cdef const double* sums = tally.sums + row * router.width
    cdef size_t k, n_outputs = router.n_outputs
    cdef int32_t slot, own, wrong = 0
    cdef double error, loss = 0
    if tally.targets != NULL:
        for k in range(n_outputs):
            error = sums[k] / tally.n_trees[row] - tally.targets[row * n_outputs + k]
            loss += error * error
        return loss / n_outputs
    if tally.positive >= 0:
        return ((sums[tally.positive] / tally.n_trees[row] >= tally.threshold)
                != (tally.slots[row] == tally.positive))
    for k in range(n_outputs):
        own = tally.slots[row * n_outputs + k]
        for slot in range(tally.first_slot[k], tally.first_slot[k + 1]):
            wrong |= (sums[slot] > sums[own]) | ((sums[slot] == sums[own]) & (slot < own))
    return wrong


cdef inline bint confirms_verdict(const Tally* tally, Router router, size_t row,
                                  int64_t leaf) noexcept nogil:
    """A whole vote as right or wrong as the row was changes no loss. Wins on many classes."""
    if router.width <= 2 or tally.targets != NULL or router.n_outputs > 1:
        return False
    return (tally.n_trees[row] > 1 and router.leaf_vote[leaf] >= 0
            and (router.leaf_vote[leaf] != tally.slots[row]) == tally.loss[row])


cdef inline void add_tree(Tally* tally, Router router, size_t row, size_t tree,
                          int64_t leaf) noexcept nogil:
    cdef double* changes = tally.changes + 2 * (row // GROUP_ROWS * tally.n_added + tree)
    cdef double loss
    add_leaf(router, leaf, tally.sums + row * router.width)
    tally.n_trees[row] += 1
    if tally.is_scored[row] and not confirms_verdict(tally, router, row, leaf):
        loss = row_loss(tally, router, row)
        changes[0] += loss - tally.loss[row]
        changes[1] += tally.n_trees[row] == 1
        tally.loss[row] = loss


cdef inline bint in_bag(const uint8_t* bits, size_t row) noexcept nogil:
    return bits[row >> 3] >> (row & 7) & 1


def add_trees(Router router, X, size_t first, size_t last, size_t first_tree,
              const uint8_t[:, ::1] bags, state, double[:, :, ::1] changes):
    """Add trees from `first_tree` on, one for each row of `bags`, to rows `first` to `last`.

    `first` is a multiple of GROUP. `state` is an `OutOfBagSums`.
    """
    cdef list memory = []
    cdef Tally tally
    cdef Source source
    cdef Block block
    cdef size_t row, tree, i, n, n_added = bags.shape[0]
    cdef uint32_t[GROUP_ROWS + 1] rows
    cdef int64_t[GROUP_ROWS] leaves
    cdef uint32_t* nodes = <uint32_t*>scratch(memory, 4 * max(n_added, <size_t>GROUP_ROWS))
    tally.sums = <double*>address(memory, state.sums, cnp.NPY_FLOAT64)
    tally.n_trees = <int32_t*>address(memory, state.n_trees, cnp.NPY_INT32)
    tally.loss = <double*>address(memory, state.loss, cnp.NPY_FLOAT64)
    tally.is_scored = <uint8_t*>address(memory, state.is_scored, cnp.NPY_BOOL)
    tally.targets, tally.positive, tally.threshold = NULL, state.positive, state.threshold
    if router.leaf_value != NULL:
        tally.targets = <double*>address(memory, state.targets.values, cnp.NPY_FLOAT64)
    else:
        tally.slots = <int32_t*>address(memory, state.targets.values, cnp.NPY_INT32)
        tally.first_slot = <int32_t*>address(memory, state.targets.first_slot, cnp.NPY_INT32)
    tally.changes, tally.n_added = &changes[0, 0, 0], n_added
    router.open_source(&source, X, memory)
    router.reserve_block(&block, last - first if source.row_start == NULL else 1, memory)
    if source.row_start != NULL:
        with nogil:
            for row in range(first, last):
                router.next_row(&block, &source, row, row > first)
                router.descend_forest(&block, first_tree, n_added, nodes)
                for tree in range(n_added):
                    if not in_bag(&bags[tree, 0], row):
                        add_tree(&tally, router, row, tree,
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
                    add_tree(&tally, router, first + rows[i], tree, leaves[i])
