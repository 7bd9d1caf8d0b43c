# A grown tree's draft becomes the arrays of a fitted forest, which `Trees` describes.

cdef enum:
    RECORDED_TOGETHER = 256

cdef struct Record:
    size_t n_nodes, n_leaves, n_shares, n_decreases, n_members
    int column_bits
    void* nodes
    double* node_stats
    uint32_t* leaf_rows
    double* leaf_weight
    double* leaf_impurity
    double* leaf_value
    uint32_t* leaf_classes
    int32_t* share_slot
    double* share_value
    int32_t* decrease_column
    double* decrease_value
    double* decrease_by_column  # zero between trees
    uint32_t* member_row  # NULL unless the rows are kept
    double* member_weight


cdef inline void record_leaf(Record* record, const Task* task, const Summary* summary,
                             double* stats, size_t n_rows) noexcept nogil:
    cdef size_t k, leaf = record.n_leaves, first = record.n_shares
    cdef const double* values = summary.values if stats == NULL else stats + 1
    record.n_leaves += 1
    record.leaf_rows[leaf], record.leaf_weight[leaf] = n_rows, summary.weight
    if task.n_slots == 0:
        record.leaf_impurity[leaf] = summary.impurity
        for k in range(task.n_outputs):
            record.leaf_value[leaf * task.n_outputs + k] = values[k]
        return
    # Monotonic bounds can give a share to a class that the leaf does not hold.
    for k in range(summary.n_slots if stats == NULL else 2):
        record.share_slot[record.n_shares] = summary.slots[k] if stats == NULL else k
        record.share_value[record.n_shares] = values[record.share_slot[record.n_shares]]
        record.n_shares += record.share_value[record.n_shares] > 0
    record.leaf_classes[leaf] = record.n_shares - first


cdef void record_members(Record* record, const Bag* bag, const Sample* samples,
                         size_t n) noexcept nogil:
    cdef size_t i
    for i in range(n):
        record.member_row[record.n_members + i] = samples[i].row
        record.member_weight[record.n_members + i] = weight_of(bag, &samples[i])
    record.n_members += n


cdef inline size_t index_of(const Draft* draft, size_t number) noexcept nogil:
    """A node's index in the draft. The split at place p has the children 2 p + 1 and 2 p + 2."""
    return 2 * <size_t>draft.slots[(number - 1) >> 1] + ((number - 1) & 1) if number else 0


cdef void record_tree(Record* record, PackedNode* nodes, const Draft* draft, const Task* task,
                      Summary* summary) noexcept nogil:
    """Pack the nodes, summarise the leaves, and sum the impurity decrease by column."""
    cdef uint32_t[RECORDED_TOGETHER] splits, leaves
    cdef Side[RECORDED_TOGETHER] sides
    cdef const Bag* bag = draft.bag
    cdef const Fork* fork
    cdef Side side
    cdef size_t i, k, start, n_splits, n_leaves, first_leaf = record.n_leaves
    cdef size_t n_nodes = 2 * draft.n_splits + 1, n_stats = draft.n_stats
    cdef double* stats = record.node_stats + record.n_nodes * n_stats
    for i in range(n_nodes if n_stats else 0):
        prefetch_outer(draft.stats + index_of(draft, min(n_nodes - 1, i + FORKS_AHEAD)) * n_stats)
        for k in range(n_stats):
            stats[i * n_stats + k] = draft.stats[index_of(draft, i) * n_stats + k]
    # With splits and leaves apart the branches are predictable, so cache misses overlap.
    for start from 0 <= start < n_nodes by RECORDED_TOGETHER:
        n_splits = n_leaves = 0
        for i in range(min(n_nodes - start, <size_t>RECORDED_TOGETHER)):
            sides[i] = side_at(draft, index_of(draft, start + i))[0]
            prefetch_outer(side_at(draft, index_of(
                draft, min(n_nodes - 1, start + i + RECORDED_TOGETHER))))
        for i in range(min(n_nodes - start, <size_t>RECORDED_TOGETHER)):
            splits[n_splits] = leaves[n_leaves] = i
            n_splits += sides[i].fork != 0
            n_leaves += sides[i].fork == 0
        for i in range(n_leaves):
            prefetch_outer(bag.samples + sides[leaves[i]].start)
        for i in range(n_splits):
            side = sides[splits[i]]
            fork = &draft.forks[side.fork]
            write_split(&nodes[start + splits[i]], record.column_bits,
                        2 * <uint64_t>draft.places[side.fork] + 1, fork.column,
                        fork.threshold.value, fork.missing_left)
            record.decrease_by_column[fork.column] += fork.decrease
        for i in range(n_leaves):
            side = sides[leaves[i]]
            write_leaf(&nodes[start + leaves[i]], record.column_bits, start + leaves[i],
                       record.n_leaves - first_leaf)
            summarise(summary, task, bag, bag.samples + side.start, side.n)
            record_leaf(record, task, summary,
                        stats + (start + leaves[i]) * n_stats if n_stats else NULL, side.n)
            if record.member_row != NULL:
                record_members(record, bag, bag.samples + side.start, side.n)
    record.n_nodes += n_nodes
    for i in range(task.n_columns):
        if record.decrease_by_column[i] > 0:
            record.decrease_column[record.n_decreases] = i
            record.decrease_value[record.n_decreases] = record.decrease_by_column[i] / bag.weight
            record.n_decreases += 1
            record.decrease_by_column[i] = 0
