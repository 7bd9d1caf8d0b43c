# Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984, chapter 3).

cdef void prune(Draft* draft, double leaf_price, double* worth) noexcept nogil:
    """Keep a split only if its subtree lowers the impurity by more than its leaves cost."""
    cdef Fork* fork
    cdef size_t b, slot
    worth[0] = 0
    for b in reversed(range(draft.n_branches)):
        for slot in reversed(range(draft.branches[b].first, draft.branches[b].end)):
            fork = &draft.forks[slot]
            worth[slot] = (fork.decrease - leaf_price + kept_worth(draft, &fork.sides[0], worth)
                           + kept_worth(draft, &fork.sides[1], worth))
    kept_worth(draft, side_at(draft, 0), worth)


cdef inline double kept_worth(Draft* draft, Side* node, const double* worth) noexcept nogil:
    if node.fork and worth[node.fork] <= 0:
        collapse(draft, node)
    return worth[node.fork]


cdef void collapse(Draft* draft, Side* node) noexcept nogil:
    """Make a node a leaf again, by bringing its leaves' rows back to its half of the bag."""
    cdef const Bag* bag = draft.bag
    cdef uint32_t* pending = draft.slots  # free until the splits are numbered
    cdef size_t k, n_pending = 1, home = node.start // bag.half * bag.half
    cdef Side* sides
    pending[0], node.fork = node.fork, 0
    while n_pending:
        n_pending -= 1
        sides = draft.forks[pending[n_pending]].sides
        for k in range(2):
            if sides[k].fork:
                pending[n_pending] = sides[k].fork
                n_pending += 1
            else:
                memmove(bag.samples + home + sides[k].start % bag.half,
                        bag.samples + sides[k].start, sides[k].n * sizeof(Sample))
            sides[k] = Side(0, 0, 0)
