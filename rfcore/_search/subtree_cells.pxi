# Once a node of a sparse matrix is small, its rows' cells are sorted by column for its whole
# subtree. That copy stays in the cache, and most candidates have nothing in it.

cdef enum:
    MOST_SUBTREE_CELLS = 0xFFFF  # counted in 16 bits; half and twice as many were slower
    # Rows of a subtree, times the share of the columns that a node reads. Past this, nodes
    # would pass over more cells of other nodes than a second, smaller copy would have.
    MOST_ROWS_READ = 16
    SURE_ROWS = 64  # so few rows pay for their copy even if it serves one node
    FEWEST_LEVELS = 8  # of the tree that a larger copy must be able to serve
    # Of copying a cell, over passing over it. A node that would pass over that many more cells of
    # other rows takes a copy of its own, as when a third of the columns are candidates.
    COPY_COST = 3
    ROWS_AHEAD = 3


cdef int reserve_subtree(Subtree* t, const Task* task, list memory) except -1:
    cdef size_t n = min(<size_t>task.row_start[task.n_rows], <size_t>MOST_SUBTREE_CELLS) + 2
    t.number = <uint16_t*>zeroed(memory, task.n_columns * sizeof(uint16_t))
    t.columns = <int32_t*>scratch(memory, n * sizeof(int32_t))
    t.ends = <uint16_t*>zeroed(memory, n * sizeof(uint16_t))
    t.cells = <RowCell*>scratch(memory, n * sizeof(RowCell))
    return 0


cdef inline bint subtree_pays(const Search* s) noexcept nogil:
    cdef const Task* task = s.task
    cdef size_t i, n_cells = 0
    cdef size_t n_read = s.subtree.end - s.subtree.start if s.subtree.covers_node else task.n_rows
    if s.n * COPY_COST * task.n_columns > n_read * task.max_features and (
            s.subtree.covers_node or s.n > SURE_ROWS and (
                s.n * task.max_features > MOST_ROWS_READ * task.n_columns
                or task.max_leaves or s.node.depth + FEWEST_LEVELS > task.max_depth)):
        return False
    for i in range(s.n):
        n_cells += task.row_start[s.samples[i].row + 1] - task.row_start[s.samples[i].row]
        if n_cells > MOST_SUBTREE_CELLS:
            return False
    return True


cdef inline void enter_sparse_node(Search* s) noexcept nogil:
    """A node's rows lie within those of its ancestors, so its place tells if it is covered."""
    cdef Subtree* t = &s.subtree
    cdef size_t start = place_in_half(s.bag, s.samples)
    t.covers_node = t.start <= start and start + s.n <= t.end
    if subtree_pays(s):
        number_columns(s)
        copy_cells(s)
        t.start, t.end, t.covers_node = start, start + s.n, True


cdef inline uint32_t row_ahead(const Search* s, size_t i) noexcept nogil:
    """A sample past the node may hold no row: good enough to prefetch by, but not as an index."""
    return s.samples[min(i + ROWS_AHEAD, s.n - 1)].row


cdef void number_columns(Search* s) noexcept nogil:
    """Number the columns in which the node stores a cell, and leave each one's start in `ends`."""
    cdef Subtree* t = &s.subtree
    cdef const int32_t* columns = s.task.row_columns
    cdef const int64_t* row_start = s.task.row_start
    cdef uint16_t* numbers = t.number
    cdef uint16_t* ends = t.ends
    cdef int32_t* listed = t.columns
    cdef size_t i, at, row, n = 0
    cdef uint32_t count, total = 0
    for i in range(t.n_columns):
        numbers[listed[i]] = 0
    for i in range(s.n):  # `numbers` holds counts at first
        prefetch(row_start + s.samples[i + 2 * ROWS_AHEAD].row)
        prefetch_row(columns + row_start[row_ahead(s, i)], 4 * LINE_WORDS)
        row = s.samples[i].row
        for at in range(<size_t>row_start[row], <size_t>row_start[row + 1]):
            listed[n], count = columns[at], numbers[columns[at]]
            numbers[columns[at]] = count + 1
            n += count == 0
    for i in range(n):
        ends[i + 1] = total
        total += numbers[listed[i]]
        numbers[listed[i]] = i + 1
    t.n_columns = n


cdef void copy_cells(Search* s) noexcept nogil:
    cdef const int32_t* columns = s.task.row_columns
    cdef const int32_t* ranks = s.task.row_ranks
    cdef const int64_t* row_start = s.task.row_start
    cdef const uint16_t* numbers = s.subtree.number
    cdef uint16_t* ends = s.subtree.ends
    cdef RowCell* cells = s.subtree.cells
    cdef size_t i, at
    cdef uint32_t row, number, place
    for i in range(s.n):
        row = s.samples[i].row
        prefetch_row(ranks + row_start[row_ahead(s, i)], 4 * LINE_WORDS)
        for at in range(<size_t>row_start[row], <size_t>row_start[row + 1]):
            number = numbers[columns[at]]
            place = ends[number]
            ends[number], cells[place] = place + 1, RowCell(row, ranks[at])


cdef inline bint only_zeros(const Search* s, int32_t column) noexcept nogil:
    return s.subtree.covers_node and not s.subtree.number[column]


cdef inline size_t list_live(Search* s, int32_t n_candidates) noexcept nogil:
    """List the candidates that may vary in `live`, and ask for their cells all at once."""
    cdef const Subtree* t = &s.subtree
    cdef const Candidate* candidates = s.candidates
    cdef int32_t* live = s.live
    cdef size_t i, n_live = 0
    cdef int32_t column
    for i in range(<size_t>n_candidates):
        live[n_live] = i
        n_live += not t.covers_node or t.number[candidates[i].column] != 0
    for i in range(n_live if t.covers_node else 0):
        column = candidates[live[i]].column
        prefetch(&s.columns[column].zero_rank)
        prefetch(t.cells + t.ends[t.number[column] - 1])
    return n_live


cdef inline size_t read_subtree(Search* s, int32_t j) noexcept nogil:
    """As `read_column`, in a covered node and for a column that is not `only_zeros`."""
    cdef const RowCell* cells = s.subtree.cells
    cdef const uint32_t* position_of_row = s.position_of_row
    cdef uint64_t* items = s.items
    cdef size_t i, n_items = 0, n = s.n, number = s.subtree.number[j]
    cdef uint32_t position, start = place_in_half(s.bag, s.samples)
    for i in range(s.subtree.ends[number - 1], s.subtree.ends[number]):
        position = position_of_row[cells[i].row] - start
        items[n_items] = keyed(cells[i].rank, position)
        n_items += position < n
    return n_items
