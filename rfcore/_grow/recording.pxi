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


cdef inline double threshold_of(const DraftNode* node, const Task* task,
                                const Bag* bag) noexcept nogil:
    """Looked up only now, so that the cache misses of many splits overlap."""
    cdef const Column* column = &task.columns[node.column]
    cdef int32_t below = node.threshold.sides.below, above = node.threshold.sides.above
    if task.random_thresholds:
        return node.threshold.value
    if below < 0:
        return INFINITY
    if column.first_level >= 0:
        return midpoint(task, level_score(bag, column, below), level_score(bag, column, above))
    if column.first_value < 0:
        return midpoint(task, cell_at(task, below, node.column), cell_at(task, above, node.column))
    return midpoint(task, value_at(task, column, below), value_at(task, column, above))


cdef void record_tree(Record* record, PackedNode* nodes, const Draft* draft, const Task* task,
                      const Bag* bag, Summary* summary) noexcept nogil:
    """Pack the nodes, summarise the leaves, and sum the impurity decrease by column."""
    cdef uint32_t[RECORDED_TOGETHER] splits, leaves
    cdef const DraftNode* node
    cdef size_t i, start, n_splits, n_leaves, first_leaf = record.n_leaves
    # With splits and leaves apart the branches are predictable, so cache misses overlap.
    for start from 0 <= start < draft.n_nodes by RECORDED_TOGETHER:
        n_splits = n_leaves = 0
        for i in range(start, min(draft.n_nodes, start + RECORDED_TOGETHER)):
            splits[n_splits] = leaves[n_leaves] = i
            n_splits += draft.nodes[i].child != 0
            n_leaves += draft.nodes[i].child == 0
        for i in range(n_splits):
            node = &draft.nodes[splits[i]]
            write_split(&nodes[splits[i]], record.column_bits, node.child, node.column,
                        threshold_of(node, task, bag), node.missing_left)
            record.decrease_by_column[node.column] += node.decrease
        for i in range(n_leaves):
            node = &draft.nodes[leaves[i]]
            write_leaf(&nodes[leaves[i]], record.column_bits, leaves[i],
                       record.n_leaves - first_leaf)
            summarise(summary, task, bag, bag.samples + node.start, node.n)
            record_leaf(record, task, summary,
                        draft.stats + leaves[i] * draft.n_stats if draft.n_stats else NULL, node.n)
            if record.member_row != NULL:
                record_members(record, bag, bag.samples + node.start, node.n)
    memcpy(record.node_stats + record.n_nodes * draft.n_stats, draft.stats,
           draft.n_nodes * draft.n_stats * sizeof(double))
    record.n_nodes += draft.n_nodes
    for i in range(task.n_columns):
        if record.decrease_by_column[i] > 0:
            record.decrease_column[record.n_decreases] = i
            record.decrease_value[record.n_decreases] = record.decrease_by_column[i] / bag.weight
            record.n_decreases += 1
            record.decrease_by_column[i] = 0
