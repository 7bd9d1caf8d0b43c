# Rows to leaves. A step waits on two loads, so many independent walks are interleaved.
# Each descent returns the number of steps that it took.

cdef enum:
    WALKS = 4  # in one iteration of the loop
    STEPS = 4  # between checks for finished walks
    GROUP_TREES = 128


cdef inline void step_rows(const PackedNode* tree, int bits, const char** cells, uint32_t* nodes,
                           size_t n, bint any_gaps) noexcept nogil:
    """All rows take a step before any takes the next, which gives each node time to arrive.

    On trees of 1 MB this was 1.5 to 2 times as fast as 8 walks held in registers.
    """
    cdef size_t i, j, at
    for _ in range(STEPS):
        for i from 0 <= i < n by WALKS:
            for j in range(WALKS):
                at = next_node(&tree[nodes[i + j]], bits, cells[i + j], any_gaps)
                prefetch(&tree[at])
                nodes[i + j] = at


cdef size_t descend_rows(const PackedNode* tree, int bits, const Block* block, const uint32_t* rows,
                         size_t n, uint32_t* reached) noexcept nogil:
    """Up to GROUP_ROWS rows down one tree. Finished rows drop out, so depths may differ freely."""
    cdef const char* cells[GROUP_ROWS + WALKS]
    cdef uint32_t[GROUP_ROWS + WALKS] nodes, places
    cdef size_t i, kept, steps = 0
    cdef uint32_t node
    for i in range(n):
        cells[i], nodes[i], places[i] = block.cells + rows[i] * block.row_bytes, 0, i
    while n:
        for i in range(WALKS):
            cells[n + i], nodes[n + i] = cells[0], nodes[0]
        # Constant arguments give each case its own, shorter loop.
        if bits == 8 and not block.any_gaps:
            step_rows(tree, 8, cells, nodes, n, False)
        elif bits == 8:
            step_rows(tree, 8, cells, nodes, n, True)
        elif not block.any_gaps:
            step_rows(tree, bits, cells, nodes, n, False)
        else:
            step_rows(tree, bits, cells, nodes, n, True)
        kept, steps = 0, steps + STEPS * n
        for i in range(n):
            node = nodes[i]
            reached[places[i]] = node
            cells[kept], nodes[kept], places[kept] = cells[i], node, places[i]
            kept += not is_leaf(&tree[node])
        n = kept
    return steps


cdef size_t descend_trees(const PackedNode* forest, Router router, const Block* block,
                          size_t first_tree, size_t n, uint32_t* reached) noexcept nogil:
    """The block's first row down up to GROUP_TREES trees. Wins on few rows or many categories."""
    cdef uint32_t[GROUP_TREES] walking
    cdef const int64_t* starts = router.node_start + first_tree
    cdef const PackedNode* node
    cdef size_t i, tree, kept, column, following, steps = 0
    cdef int bits = router.column_bits
    for i in range(n):
        walking[i], reached[i] = i, 0
    while n:
        kept, steps = 0, steps + n
        for i in range(n):
            tree = walking[i]
            node = forest + starts[tree] + reached[tree]
            column = column_of(node, bits)
            if router.n_categories and router.level_counts[column] >= 0:
                put_score(router, block, 0, category_at(router, column), first_tree + tree)
            following = next_node(node, bits, block.cells, True)
            prefetch(forest + starts[tree] + following)
            walking[kept] = tree
            kept += following != reached[tree]
            reached[tree] = following
        n = kept
    return steps


cdef inline size_t category_at(Router router, size_t column) noexcept nogil:
    return router.category_columns[router.n_categories + column]


cdef inline void put_score(Router router, const Block* block, size_t row, size_t category,
                           size_t tree) noexcept nogil:
    """Replace a category value by its level's score in this tree."""
    cdef int32_t at = block.score_at[row * router.n_categories + category]
    cdef size_t column = router.category_columns[category]
    cdef float score
    if at < 0:
        return
    if router.listed_start == NULL:
        score = router.level_scores[tree * router.n_scores + at]
    else:
        score = listed_score(router, tree, <int64_t>column << 32 | at - router.first_score[column])
    put_cell(router.narrow, block.cells + row * block.row_bytes, column, score)


cdef float listed_score(Router router, size_t tree, int64_t key) noexcept nogil:
    """A binary search, with no branch on the keys. A level that is not listed scores 0."""
    cdef int64_t at = router.listed_start[tree], n = router.listed_start[tree + 1] - at, half
    if n == 0:
        return 0
    while n > 1:
        half = n >> 1
        at += half * (router.listed_keys[at + half] <= key)
        n -= half
    return router.level_scores[at] if router.listed_keys[at] == key else 0
