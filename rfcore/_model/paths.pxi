# Every node on a row's way to its leaves, for `decision_path`.

cdef inline size_t trace_path(const PackedNode* tree, int bits, const char* cells,
                              int64_t first_node, int64_t* path) noexcept nogil:
    """The number of nodes from the root to the row's leaf. Writes them too, unless to NULL."""
    cdef size_t node = 0, length = 0
    while True:
        if path != NULL:
            path[length] = first_node + node
        length += 1
        if is_leaf(&tree[node]):
            return length
        node = next_node(&tree[node], bits, cells, True)


cdef int trace_paths(Router router, Job* job, Block* block, int64_t* nodes) except -1 nogil:
    """`job.reached` holds each path's place in `nodes`, and is moved on by its length."""
    cdef size_t row, tree, length
    cdef uint32_t only_row = 0
    cdef int64_t start
    cdef int64_t* place = job.reached
    cdef int64_t* path = NULL
    for row in range(job.n_rows):
        router.next_row(block, &job.source, job.first + row, row > 0)
        for tree in range(router.n_trees):
            router.score_levels(block, tree, &only_row, 1)
            start = router.node_start[tree]
            if nodes != NULL:
                path = nodes + place[0]
            if router.narrow:
                length = trace_path(<NarrowNode*>router.nodes + start, router.column_bits,
                                    block.cells, start, path)
            else:
                length = trace_path(<WideNode*>router.nodes + start, router.column_bits,
                                    block.cells, start, path)
            place[0] += length
            place += 1
            if must_stop(job, length):
                return 0
    return 0
