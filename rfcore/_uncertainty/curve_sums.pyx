"""Averages the Kaplan-Meier or Nelson-Aalen curves of the leaves that each row reaches."""

from libc.stdint cimport int64_t, uint32_t

from rfcore._model.routing cimport Router


def mean_curves(Router router, const int64_t[:, ::1] nodes, const int64_t[::1] step_start,
                const uint32_t[::1] step_place, const double[::1] step_size,
                const int64_t[::1] columns, bint survival, double[:, ::1] out):
    """Fill `out`, which starts as 0. `columns` has the first that a step at each place moves."""
    cdef Py_ssize_t row, tree, step, column, n_trees = nodes.shape[1], n_columns = out.shape[1]
    cdef int64_t leaf
    cdef double alive, total
    with nogil:
        for tree in range(n_trees):
            for row in range(nodes.shape[0]):
                leaf, alive = router.leaf_at(tree, nodes[row, tree]), 1
                for step in range(step_start[leaf], step_start[leaf + 1]):
                    column = columns[step_place[step]]
                    if column >= n_columns:
                        break
                    out[row, column] += alive * step_size[step]
                    if survival:
                        alive *= 1 - step_size[step]
        for row in range(nodes.shape[0]):
            total = 0
            for column in range(n_columns):
                total += out[row, column]
                out[row, column] = max(1 - total / n_trees, 0) if survival else total / n_trees
