"""Scores one tree by the leaves that rows reach: predictions, losses and impurity decrease."""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from rfcore._base.basics cimport address, is_set, scratch, zeroed
from rfcore._model.one_tree cimport Tree, column_at, left_of, read_leaf, share_weight, tree_at
from rfcore._model.routing cimport Router, add_leaf

import numpy as np

cnp.import_array()

cdef struct Truth:
    # Rows x outputs. One of the two is NULL.
    const double* targets
    const int32_t* slots

cdef struct Nodes:
    # By node. The last two are for one slot at a time.
    double* share  # of the parent's training weight
    double* n_rows  # out of bag, by weight
    double* total  # of the targets out of bag
    double* value  # the weighted mean of the leaves below


cdef Truth open_truth(Router router, values, list memory):
    if router.leaf_value != NULL:
        return Truth(<double*>address(memory, values, cnp.NPY_FLOAT64), NULL)
    return Truth(NULL, <int32_t*>address(memory, values, cnp.NPY_INT32))


def predictions(Router router, size_t tree, const uint32_t[:] nodes):
    """What these leaf nodes predict, nodes x width."""
    out = np.zeros((nodes.shape[0], router.width))
    cdef double[:, ::1] view = out
    cdef Py_ssize_t i
    with nogil:
        for i in range(nodes.shape[0]):
            add_leaf(router, router.leaf_at(tree, nodes[i]), &view[i, 0])
    return out


def squared_losses(Router router, size_t tree, const uint32_t[:] nodes, const uint32_t[:] rows,
                   targets):
    """Each row's squared distance from its node's prediction, over all outputs and classes."""
    cdef list memory = []
    cdef Truth truth = open_truth(router, targets, memory)
    cdef int32_t* slots = <int32_t*>scratch(memory, 4 * router.width)
    cdef double* values = <double*>scratch(memory, 8 * router.width)
    cdef Py_ssize_t* true_at = <Py_ssize_t*>zeroed(memory, sizeof(Py_ssize_t) * router.width)
    out = np.empty(nodes.shape[0])
    cdef double[::1] losses = out
    cdef size_t k, n, first, n_outputs = router.n_outputs
    cdef Py_ssize_t i
    cdef double loss, error
    with nogil:
        for i in range(nodes.shape[0]):
            n = read_leaf(router, router.leaf_at(tree, nodes[i]), slots, values)
            first = rows[i] * n_outputs
            if truth.targets != NULL:
                loss = 0
                for k in range(n):
                    error = values[k] - truth.targets[first + k]
                    loss += error * error
            else:  # |p - y|² = |y|² + p·(p - 2y), so the classes that a leaf lacks cost no time
                loss = n_outputs
                for k in range(n_outputs):
                    true_at[truth.slots[first + k]] = i + 1
                for k in range(n):
                    loss += values[k] * (values[k] - 2 * (true_at[slots[k]] == i + 1))
            losses[i] = loss
    return out


def add_decreases(Router router, size_t index, const double[::1] leaf_weight,
                  const uint32_t[::1] reached, const uint32_t[::1] rows,
                  const double[::1] weights, targets, const int32_t[::1] output_of_slot,
                  double[::1] by_column, const uint8_t[::1] stop):
    """Add each split's out-of-bag decrease, summed over rows and slots, to its column.

    On the rows that grew it, a split lowers the summed Gini impurity or squared error by

        n_left * n_right / n * (mean_left - mean_right)².

    Here one factor of the square is the tree's own, and all else is from the out-of-bag rows.
    Those had no say in the split, so for a column of noise their factor is 0 on average. This is
    MDI-oob (Li et al., 2019, arXiv:1906.10845) with the targets centred within each node.
    """
    cdef list memory = []
    cdef Truth truth = open_truth(router, targets, memory)
    cdef Tree tree = tree_at(router, index)
    cdef double* sums = <double*>zeroed(memory, 4 * 8 * tree.n_nodes)
    cdef Nodes nodes = Nodes(
        sums, sums + tree.n_nodes, sums + 2 * tree.n_nodes, sums + 3 * tree.n_nodes)
    cdef int32_t* slots = <int32_t*>scratch(memory, 4 * router.width)
    cdef double* values = <double*>scratch(memory, 8 * router.width)
    cdef Py_ssize_t i
    cdef size_t slot
    with nogil:
        share_weight(router, &tree, &leaf_weight[0], nodes.share)
        for i in range(rows.shape[0]):
            nodes.n_rows[reached[i]] += weights[i]
        for slot in range(router.width):
            if is_set(&stop[0]):
                break
            memset(nodes.total, 0, 8 * tree.n_nodes)
            for i in range(rows.shape[0]):
                nodes.total[reached[i]] += weights[i] * target_at(
                    truth, router.n_outputs, rows[i], rows[0], output_of_slot[slot], slot)
            fill_leaves(router, &tree, slot, nodes.value, slots, values)
            score_splits(&tree, nodes, &by_column[0])


cdef inline double target_at(Truth truth, size_t n_outputs, size_t row, size_t origin,
                             size_t output, int32_t slot) noexcept nogil:
    """Real targets count from those of row `origin`, so that a huge offset costs no digits."""
    if truth.targets == NULL:
        return truth.slots[row * n_outputs + output] == slot
    return truth.targets[row * n_outputs + output] - truth.targets[origin * n_outputs + output]


cdef void fill_leaves(Router router, const Tree* tree, int32_t slot, double* by_node,
                      int32_t* slots, double* values) noexcept nogil:
    cdef size_t node, k
    for node in range(tree.n_nodes):
        if left_of(tree, node) == node:
            by_node[node] = 0
            for k in range(read_leaf(router, router.leaf_at(tree.index, node), slots, values)):
                by_node[node] += values[k] * (slots[k] == slot)


cdef void score_splits(const Tree* tree, Nodes nodes, double* by_column) noexcept nogil:
    """Fill the inner nodes from the leaves up, and add their decreases."""
    cdef Py_ssize_t node, left, right
    cdef double gap, contrast
    for node in range(<Py_ssize_t>tree.n_nodes - 1, -1, -1):
        left = left_of(tree, node)
        if left == node:
            continue
        right = left + 1
        gap = nodes.value[left] - nodes.value[right]
        nodes.value[node] = nodes.value[right] + nodes.share[left] * gap
        nodes.n_rows[node] = nodes.n_rows[left] + nodes.n_rows[right]
        nodes.total[node] = nodes.total[left] + nodes.total[right]
        contrast = nodes.total[left] * nodes.n_rows[right] - nodes.total[right] * nodes.n_rows[left]
        if nodes.n_rows[node] > 0:
            by_column[column_at(tree, node)] += gap * (contrast / nodes.n_rows[node])
