# Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984, chapter 3).

cdef void prune(Draft* draft, const Bag* bag, double leaf_price, double* worth) noexcept nogil:
    """Keep a split only if its subtree lowers the impurity by more than its leaves cost."""
    cdef DraftNode* nodes = draft.nodes
    cdef size_t i, child
    for i in range(draft.n_nodes - 1, -1, -1):  # children follow their parents
        child, worth[i] = nodes[i].child, 0
        if child:
            worth[i] = nodes[i].decrease - leaf_price + worth[child] + worth[child + 1]
            if worth[i] <= 0:
                worth[i] = 0
                collapse(draft, bag, i)
    drop_orphans(draft, <uint32_t*>worth)


cdef void collapse(Draft* draft, const Bag* bag, size_t index) noexcept nogil:
    """Make a node a leaf again, by bringing its leaves' rows back to its half of the bag."""
    cdef DraftNode* nodes = draft.nodes
    cdef DraftNode* node
    cdef size_t n_pending = 1, home = nodes[index].start // bag.half * bag.half
    draft.pending[0].index = index
    while n_pending:
        n_pending -= 1
        node = &nodes[draft.pending[n_pending].index]
        if node.child:
            draft.pending[n_pending].index = node.child
            draft.pending[n_pending + 1].index = node.child + 1
            n_pending += 2
        else:
            memmove(bag.samples + home + node.start % bag.half, bag.samples + node.start,
                    node.n * sizeof(Sample))
    nodes[index].child = 0


cdef void drop_orphans(Draft* draft, uint32_t* new_index) noexcept nogil:
    cdef DraftNode* nodes = draft.nodes
    cdef size_t i, kept = 0
    memset(new_index, 0, draft.n_nodes * sizeof(uint32_t))
    for i in range(draft.n_nodes):
        if i and not new_index[i]:
            continue
        if nodes[i].child:
            new_index[nodes[i].child] = new_index[nodes[i].child + 1] = True
        new_index[i], nodes[kept] = kept, nodes[i]
        memmove(draft.stats + kept * draft.n_stats, draft.stats + i * draft.n_stats,
                draft.n_stats * sizeof(double))
        kept += 1
    for i in range(kept):
        nodes[i].child = new_index[nodes[i].child]
    draft.n_nodes = kept
