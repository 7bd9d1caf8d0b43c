# A fitted tree's nodes, and the one rule that routes a row through them.
#
# link = child << (column_bits + 1) | missing_goes_right << column_bits | column
#
# The right child follows the left one. A leaf is its own child, so extra steps are harmless:
# its threshold is a NaN, which no value exceeds, and the NaN's payload is the leaf's number.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef struct NarrowNode:
    float threshold
    uint32_t link

cdef struct WideNode:
    double threshold
    uint64_t link

ctypedef fused PackedNode:
    NarrowNode
    WideNode


cdef inline void write_split(PackedNode* node, int column_bits, uint64_t child, uint64_t column,
                             double threshold, bint missing_left) noexcept nogil:
    node.threshold = threshold
    node.link = (2 * child + (not missing_left)) << column_bits | column


cdef inline void write_leaf(PackedNode* node, int column_bits, uint64_t index,
                            uint32_t leaf) noexcept nogil:
    cdef uint32_t narrow = 0x7FC00000U | leaf
    cdef uint64_t wide = 0x7FF8000000000000ULL | leaf
    if PackedNode is NarrowNode:
        memcpy(&node.threshold, &narrow, 4)
    else:
        memcpy(&node.threshold, &wide, 8)
    node.link = 2 * index << column_bits


cdef inline bint is_leaf(const PackedNode* node) noexcept nogil:
    return node.threshold != node.threshold


cdef inline uint32_t leaf_number(const PackedNode* node) noexcept nogil:
    cdef uint32_t narrow
    cdef uint64_t wide
    if PackedNode is NarrowNode:
        memcpy(&narrow, &node.threshold, 4)
        return narrow & 0x3FFFFF
    else:
        memcpy(&wide, &node.threshold, 8)
        return <uint32_t>wide


cdef inline size_t column_of(const PackedNode* node, int column_bits) noexcept nogil:
    return node.link & ((<uint32_t>1 << column_bits) - 1)


cdef inline size_t left_child(const PackedNode* node, int column_bits) noexcept nogil:
    return node.link >> (column_bits + 1)


cdef inline size_t missing_goes_right(const PackedNode* node, int column_bits) noexcept nogil:
    return node.link >> column_bits & 1


cdef inline size_t next_node(const PackedNode* node, int column_bits, const void* row,
                             bint any_gaps) noexcept nogil:
    """The child that a row goes to. Its cells have the type of the node's threshold."""
    cdef size_t right, missing, column = column_of(node, column_bits)
    if PackedNode is NarrowNode:
        right = (<const float*>row)[column] > node.threshold
        missing = (<const float*>row)[column] != (<const float*>row)[column]
    else:
        right = (<const double*>row)[column] > node.threshold
        missing = (<const double*>row)[column] != (<const double*>row)[column]
    if any_gaps:
        right |= missing & node.link >> column_bits
    return left_child(node, column_bits) + right


cdef inline float float_at_most(double value) noexcept nogil:
    cdef float nearest = <float>value
    cdef int32_t bits
    memcpy(&bits, &nearest, 4)
    bits -= (nearest > value) * (1 | bits >> 31)
    memcpy(&nearest, &bits, 4)
    return nearest


cdef inline float float_at_least(double value) noexcept nogil:
    """Exceeds a float32 threshold exactly when `value` does."""
    return -float_at_most(-value)
