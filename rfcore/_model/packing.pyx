"""Between the packed nodes that prediction walks and plain arrays, one entry per node."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t

from rfcore._model.nodes cimport (
    NarrowNode, PackedNode, WideNode, column_of, is_leaf, leaf_number, left_child,
    missing_goes_right, write_leaf, write_split,
)

import numpy as np

cnp.import_array()

NARROW = np.dtype((np.void, sizeof(NarrowNode)))
WIDE = np.dtype((np.void, sizeof(WideNode)))

cdef struct Plain:
    int32_t* column
    int32_t* child
    double* threshold
    uint8_t* missing_left


def column_bits(n_columns):
    """At least a byte, which prediction reads without a shift or mask."""
    return max(8, int(n_columns - 1).bit_length())


def node_dtype(n_columns, most_nodes, float32_thresholds):
    """The narrow node if it loses nothing. Its leaf numbers have 22 bits."""
    fits = most_nodes <= 1 << min(23, 31 - column_bits(n_columns))
    return NARROW if fits and float32_thresholds else WIDE


cdef Plain view_of(int32_t[::1] column, int32_t[::1] child, double[::1] threshold, missing_left):
    cdef uint8_t[::1] flags = missing_left.view(np.uint8)
    return Plain(&column[0], &child[0], &threshold[0], &flags[0])


cdef void unpack_nodes(const PackedNode* nodes, size_t n, int bits, Plain plain) noexcept nogil:
    cdef size_t i
    cdef bint leaf
    for i in range(n):
        leaf = is_leaf(&nodes[i])
        plain.column[i] = column_of(&nodes[i], bits) | -leaf
        plain.child[i] = left_child(&nodes[i], bits) | -leaf
        plain.threshold[i] = 0 if leaf else nodes[i].threshold
        plain.missing_left[i] = not (leaf | missing_goes_right(&nodes[i], bits))


def unpack(nodes, n_columns):
    """Return (column, left child, threshold, missing_left). A leaf has -1, -1, 0, False."""
    cdef cnp.ndarray packed = np.ascontiguousarray(nodes)
    cdef size_t n = len(packed)
    cdef int bits = column_bits(n_columns)
    arrays = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n), np.empty(n, bool)
    cdef Plain plain = view_of(arrays[0], arrays[1], arrays[2], arrays[3])
    if packed.dtype == NARROW:
        unpack_nodes(<NarrowNode*>cnp.PyArray_DATA(packed), n, bits, plain)
    else:
        unpack_nodes(<WideNode*>cnp.PyArray_DATA(packed), n, bits, plain)
    return arrays


def widen(nodes):
    """The same nodes as wide ones."""
    if nodes.dtype == WIDE:
        return nodes
    cdef cnp.ndarray source = np.ascontiguousarray(nodes), widened = np.empty(len(nodes), WIDE)
    cdef const NarrowNode* narrow = <NarrowNode*>cnp.PyArray_DATA(source)
    cdef WideNode* wide = <WideNode*>cnp.PyArray_DATA(widened)
    cdef Py_ssize_t i
    for i in range(len(source)):
        wide[i].threshold = narrow[i].threshold
        if is_leaf(&narrow[i]):
            write_leaf(&wide[i], 0, 0, leaf_number(&narrow[i]))
        wide[i].link = narrow[i].link
    return widened


cdef int pack_nodes(PackedNode* nodes, const int64_t[::1] node_counts, int64_t n_columns,
                    Plain plain) except -1:
    cdef int bits = column_bits(n_columns)
    cdef int64_t tree, i, at, n, child, n_leaves, start = 0
    cdef uint8_t[::1] has_parent = np.zeros(np.sum(node_counts), np.uint8)
    for tree in range(node_counts.shape[0]):
        n, n_leaves = node_counts[tree], 0
        for i in range(n):
            at = start + i
            if i and not has_parent[at]:
                raise ValueError(f"node {i} of tree {tree} is the child of no node")
            if plain.column[at] == -1:
                write_leaf(&nodes[at], bits, i, n_leaves)
                n_leaves += 1
                continue
            child = plain.child[at]
            if not i < child < n - 1 or has_parent[start + child] or has_parent[start + child + 1]:
                raise ValueError(f"node {i} of tree {tree} has the child index {child}, which "
                                 "points outside the tree, back up it, or into another branch")
            if not 0 <= plain.column[at] < n_columns:
                raise ValueError(f"node {i} of tree {tree} splits on column {plain.column[at]}, "
                                 f"but there are {n_columns} columns")
            if plain.threshold[at] != plain.threshold[at]:
                raise ValueError(f"node {i} of tree {tree} has a NaN threshold")
            has_parent[start + child] = has_parent[start + child + 1] = True
            write_split(&nodes[at], bits, child, plain.column[at], plain.threshold[at],
                        plain.missing_left[at])
        start += n
    return 0


def pack(column, child, threshold, missing_left, node_counts, n_columns):
    """The reverse of `unpack`. Raises a ValueError unless the nodes form binary trees."""
    n = len(column)
    if not (n == len(child) == len(threshold) == len(missing_left) and len(node_counts)
            and 0 < node_counts.min() <= node_counts.max() <= n == node_counts.sum()):
        raise ValueError("the node counts do not match the node arrays")
    with np.errstate(over="ignore", invalid="ignore"):
        float32_thresholds = np.array_equal(threshold.astype(np.float32), threshold)
    cdef cnp.ndarray nodes = np.empty(
        n, node_dtype(n_columns, node_counts.max(), float32_thresholds))
    cdef Plain plain = view_of(column, child, threshold, missing_left)
    cdef const int64_t[::1] counts = node_counts
    if nodes.dtype == NARROW:
        pack_nodes(<NarrowNode*>cnp.PyArray_DATA(nodes), counts, <int64_t>n_columns, plain)
    else:
        pack_nodes(<WideNode*>cnp.PyArray_DATA(nodes), counts, <int64_t>n_columns, plain)
    return nodes
