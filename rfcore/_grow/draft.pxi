# A tree while it grows. Nodes are split in whatever order is quickest, and on several threads, so
# each split takes the next free slot. Only the finished tree is numbered.

cdef enum:
    FORKS_AHEAD = 32  # to prefetch

cdef struct Side:  # a node
    uint32_t start, n  # its samples in the bag
    uint32_t fork  # the slot of its split; 0 in a leaf

cdef struct Fork:
    Side[2] sides
    int32_t column
    bint missing_left
    Threshold threshold
    double decrease

cdef struct Slots:
    size_t first, end

cdef struct Draft:
    const Bag* bag
    Fork* forks  # the root is the first side of slot 0. A node's index is 2 * slot + side.
    Slots* branches  # the slots that each thread's branches took. Parents come before children.
    size_t n_branches
    size_t n_lent  # branches that other threads are still growing
    # Impurity and values by node, where they do not follow from those of the leaves.
    double* stats
    size_t n_stats
    # The splits in depth-first order, left before right.
    size_t n_splits
    uint32_t* places  # by slot
    uint32_t* slots  # by place


cdef inline size_t most_splits(const Task* task, size_t n_rows, size_t depth) noexcept nogil:
    """Under a node. Its children's bounds sum to less than its own."""
    cdef size_t by_depth = <size_t>1 << min(task.max_depth - depth, 31)
    return max(1, min(n_rows // task.min_leaf, task.max_leaves or n_rows, by_depth)) - 1


cdef int reserve_draft(Draft* draft, const Task* task, list memory, size_t n_rows) except -1:
    cdef size_t n_slots = most_splits(task, n_rows, 0) + 1
    if task.criterion == ABSOLUTE_ERROR or task.monotonic != NULL:
        draft.n_stats = 1 + (task.n_slots or task.n_outputs)
    draft.forks = <Fork*>scratch(memory, n_slots * sizeof(Fork))
    draft.branches = <Slots*>scratch(memory, (n_rows // LEAST_LENT_ROWS + 1) * sizeof(Slots))
    draft.stats = <double*>scratch(memory, 2 * n_slots * draft.n_stats * sizeof(double))
    draft.places = <uint32_t*>scratch(memory, n_slots * sizeof(uint32_t))
    draft.slots = <uint32_t*>scratch(memory, (n_slots + 1) * sizeof(uint32_t))
    return 0


cdef inline Side* side_at(const Draft* draft, size_t index) noexcept nogil:
    return &draft.forks[index >> 1].sides[index & 1]


cdef inline double threshold_of(const Task* task, const Bag* bag, int32_t j,
                                Threshold threshold) noexcept nogil:
    cdef const Column* column = &task.columns[j]
    cdef int32_t below = threshold.sides.below, above = threshold.sides.above
    if task.random_thresholds:
        return threshold.value
    if below < 0:
        return INFINITY
    if column.first_level >= 0:
        return midpoint(task, level_score(bag, column, below), level_score(bag, column, above))
    if column.first_value < 0:
        return midpoint(task, cell_at(task, below, j), cell_at(task, above, j))
    return midpoint(task, value_at(task, column, below), value_at(task, column, above))


cdef inline void prefetch_cells(const Task* task, const Fork* fork) noexcept nogil:
    cdef const char* column = task.cells + fork.column * task.column_stride
    if task.columns[fork.column].first_value < 0 and fork.threshold.sides.below >= 0:
        prefetch_outer(column + fork.threshold.sides.below * task.row_stride)
        prefetch_outer(column + fork.threshold.sides.above * task.row_stride)


cdef void look_up_thresholds(Draft* draft, const Task* task, Slots branch) noexcept nogil:
    """For a whole branch at once, so that the cache misses of many splits overlap."""
    cdef Fork* fork
    cdef size_t slot
    for slot in range(branch.first, branch.end):
        if not task.random_thresholds and slot + FORKS_AHEAD < branch.end:
            prefetch_cells(task, &draft.forks[slot + FORKS_AHEAD])
        fork = &draft.forks[slot]
        fork.threshold.value = threshold_of(task, draft.bag, fork.column, fork.threshold)


cdef void number_splits(Draft* draft) noexcept nogil:
    """Count the splits under each, and then place each after its parent and its left sibling's.

    Both passes run straight through the slots, where a walk down the tree would wait for each.
    """
    cdef uint32_t* places = draft.places  # a split's count, until its parent places it
    cdef const Side* sides
    cdef size_t b, slot, root = side_at(draft, 0).fork
    cdef uint32_t place, n_left
    places[0] = 0
    for b in reversed(range(draft.n_branches)):
        for slot in reversed(range(draft.branches[b].first, draft.branches[b].end)):
            sides = draft.forks[slot].sides
            places[slot] = 1 + places[sides[0].fork] + places[sides[1].fork]
    draft.n_splits, places[root] = places[root], 0
    for b in range(draft.n_branches):
        for slot in range(draft.branches[b].first, draft.branches[b].end):
            sides = draft.forks[slot].sides
            if sides[0].n == 0:  # pruned
                continue
            place, n_left = places[slot], places[sides[0].fork] * (sides[0].fork != 0)
            places[sides[0].fork], places[sides[1].fork] = place + 1, place + 1 + n_left
            draft.slots[place] = slot
