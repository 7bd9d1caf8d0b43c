# What a cut gains on the rows that its tree did not draw: the step between its sides, as learned
# from the drawn rows, times the step that the others show. For a column of noise the product is as
# often negative as positive, however many values the column has (Li et al., 2019).

cdef void sum_undrawn(State* s, Node* leaf) noexcept nogil:
    cdef size_t shard, i, k, row
    cdef Run run
    for shard in range(s.n_shards):
        run = leaf.runs[2 * shard + 1]
        for i in range(run.start, run.start + run.n):
            row = s.order[i]
            if s.n_lanes == 2:
                leaf.undrawn[0] += s.rows.curvatures[row]
                leaf.undrawn[1] += s.rows.descents[row]
            else:
                for k in range(s.n_lanes):
                    leaf.undrawn[k] += s.sketch[row * s.n_lanes + k]


cdef void audit_cuts(State* s) noexcept nogil:
    cdef Node* node
    cdef Node* left
    cdef Node* right
    cdef double learned, shown
    cdef size_t i, k
    for i in reversed(range(s.n_nodes)):
        node = &s.nodes[i]
        if not node.child:
            sum_undrawn(s, node)
            continue
        left, right = &s.nodes[node.child], &s.nodes[node.child + 1]
        for k in range(s.n_lanes):
            node.undrawn[k] = left.undrawn[k] + right.undrawn[k]
        for k in range(1, s.n_lanes if node.undrawn[0] > 0 else 1):
            learned = (left.totals[k] / (<double>left.totals[0] + s.ridge)
                       - right.totals[k] / (<double>right.totals[0] + s.ridge))
            shown = left.undrawn[k] - left.undrawn[0] * node.undrawn[k] / node.undrawn[0]
            s.features[node.cut.feature].proven += (
                learned * shown * s.curvature_scale / s.descent_scale)
