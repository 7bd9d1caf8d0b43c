# The end of a tree: each leaf's value, from all training rows that reach it, and the new scores.

cdef void fit_leaf(void* state, size_t index) noexcept nogil:
    cdef State* s = <State*>state
    cdef Node* node = &s.nodes[index]
    cdef uint32_t* rows = s.spare + node.place
    cdef size_t i, part, n = 0
    cdef double weight = 0
    if node.child:
        return
    for part in range(2 * s.n_shards):
        memcpy(rows + n, s.order + node.runs[part].start, node.runs[part].n * sizeof(uint32_t))
        n += node.runs[part].n
    for i in range(n):
        weight += s.rows.weights[rows[i]]
    node.weight = weight
    (<Loss>s.loss).find_step(&s.rows, rows, n, s.settings.ridge,
                             NULL if s.room == NULL else s.room + node.place,
                             s.values + index * s.rows.width)


cdef void constrain_leaves(State* s) noexcept nogil:
    """The values are not those that the search foresaw, so their bounds are set again."""
    cdef Node* node
    cdef size_t i, child
    for i in reversed(range(s.n_nodes)):
        node, child = &s.nodes[i], s.nodes[i].child
        if child:
            node.weight = s.nodes[child].weight + s.nodes[child + 1].weight
            s.values[i] = (s.nodes[child].weight * s.values[child]
                           + s.nodes[child + 1].weight * s.values[child + 1]) / node.weight
    for i in range(s.n_nodes):
        node = &s.nodes[i]
        if node.child:
            pass_bounds(s, node, s.values[node.child], s.values[node.child + 1])
        else:
            s.values[i] = max(node.low, min(node.high, s.values[i]))


cdef void move_scores(void* state, size_t shard) noexcept nogil:
    """Several scores fill a cache line, so their rows are marked first and then taken in order."""
    cdef State* s = <State*>state
    cdef size_t index, part, i, k, width = s.rows.width
    cdef double* scores = s.rows.scores
    cdef uint32_t* leaf_of = s.spare
    cdef const uint32_t* rows
    cdef const double* values
    cdef double value
    for index in range(s.n_nodes):
        if s.nodes[index].child:
            continue
        value = s.values[index]
        for part in range(2 * shard, 2 * shard + 2):
            rows = s.order + s.nodes[index].runs[part].start
            if width == 1:
                for i in range(s.nodes[index].runs[part].n):
                    scores[rows[i]] += value
            else:
                for i in range(s.nodes[index].runs[part].n):
                    leaf_of[rows[i]] = index
    if width > 1:
        for i in range(s.shards[shard].first, s.shards[shard].last):
            values = s.values + leaf_of[i] * width
            for k in range(width):
                scores[i * width + k] += values[k]


cdef void fit_leaves(State* s) noexcept nogil:
    cdef size_t i, place = 0
    cdef double step = s.settings.step
    step = max(step, min(0.5, step + s.settings.hurry * s.n_grown))
    s.n_grown += 1
    for i in range(s.n_nodes):
        if not s.nodes[i].child:
            s.nodes[i].place = place
            place += s.nodes[i].n_rows
    share_out(&s.team, fit_leaf, s.n_nodes, s.n_rows)
    if s.constrained:
        constrain_leaves(s)
    for i in range(s.n_nodes * s.rows.width):
        s.values[i] = <float>(step * s.values[i])  # as it is recorded
    share_out(&s.team, move_scores, s.n_shards, s.n_rows)
