# One tree of a Router, for kernels that visit its inner nodes and not only its leaves.

from libc.stdint cimport int32_t, int64_t

from rfcore._model.nodes cimport NarrowNode, WideNode, column_of, left_child, next_node
from rfcore._model.routing cimport Router

cdef struct Tree:
    const NarrowNode* narrow  # one of these two is NULL
    const WideNode* wide
    size_t index, n_nodes
    int column_bits


cdef inline Tree tree_at(Router router, size_t index) noexcept nogil:
    cdef Tree tree
    cdef size_t start = router.node_start[index]
    tree.narrow, tree.wide = NULL, NULL
    if router.narrow:
        tree.narrow = <const NarrowNode*>router.nodes + start
    else:
        tree.wide = <const WideNode*>router.nodes + start
    tree.index, tree.n_nodes = index, router.node_start[index + 1] - start
    tree.column_bits = router.column_bits
    return tree


cdef inline size_t left_of(const Tree* tree, size_t node) noexcept nogil:
    """The left child, which comes after `node` and before the right one. For a leaf, itself."""
    if tree.narrow != NULL:
        return left_child(tree.narrow + node, tree.column_bits)
    return left_child(tree.wide + node, tree.column_bits)


cdef inline size_t column_at(const Tree* tree, size_t node) noexcept nogil:
    if tree.narrow != NULL:
        return column_of(tree.narrow + node, tree.column_bits)
    return column_of(tree.wide + node, tree.column_bits)


cdef inline size_t step(const Tree* tree, size_t node, const char* cells) noexcept nogil:
    """The child that a row of a Block goes to. A leaf leads to itself."""
    if tree.narrow != NULL:
        return next_node(tree.narrow + node, tree.column_bits, cells, True)
    return next_node(tree.wide + node, tree.column_bits, cells, True)


cdef inline size_t read_leaf(Router router, int64_t leaf, int32_t* slots,
                             double* values) noexcept nogil:
    """List what `add_leaf` adds, without the zeros. Returns how many, at most the width."""
    cdef size_t k, n = router.n_outputs
    cdef int64_t first
    if router.leaf_value != NULL:
        for k in range(n):
            slots[k], values[k] = k, router.leaf_value[leaf * n + k]
    elif router.leaf_vote[leaf * n] >= 0:
        for k in range(n):
            slots[k], values[k] = router.leaf_vote[leaf * n + k], 1
    else:
        first = router.share_start[leaf]
        n = router.share_start[leaf + 1] - first
        for k in range(n):
            slots[k], values[k] = router.share_slot[first + k], router.share_value[first + k]
    return n


cdef inline void share_weight(Router router, const Tree* tree, const double* leaf_weight,
                              double* shares) noexcept nogil:
    """Each node's share of its parent's training weight. The root has 1."""
    cdef size_t left
    cdef Py_ssize_t node
    cdef double total
    # A node holds its weight until its parent is reached.
    for node in range(<Py_ssize_t>tree.n_nodes - 1, -1, -1):
        left = left_of(tree, node)
        if left == <size_t>node:
            shares[node] = leaf_weight[router.leaf_at(tree.index, node)]
            continue
        total = shares[left] + shares[left + 1]
        shares[node] = total
        shares[left] = shares[left] / total if total > 0 else 0.5
        shares[left + 1] = shares[left + 1] / total if total > 0 else 0.5
    shares[0] = 1
