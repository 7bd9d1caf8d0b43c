# Reading sparse columns, in time that follows their stored cells.

cdef enum:
    CELLS_PER_LOOKUP = 64  # marking this many cells takes as long as reading one column's


cdef void mark_stored_columns(Search* s) noexcept nogil:
    """Wins on small nodes, where most candidates hold only zeros and need not be read at all."""
    cdef const Task* task = s.task
    cdef const int32_t* columns = task.row_columns
    cdef uint8_t* marks = s.column_marks
    cdef size_t i, at, row
    cdef uint8_t mark
    s.marked = (s.n * <double>task.row_start[task.n_rows] / task.n_rows
                < CELLS_PER_LOOKUP * task.max_features)
    if not s.marked:
        return
    if s.mark == 255:
        memset(marks, 0, task.n_columns)
        s.mark = 0
    s.mark = mark = s.mark + 1
    for i in range(s.n):
        row = s.samples[i].row
        for at in range(<size_t>task.row_start[row], <size_t>task.row_start[row + 1]):
            marks[columns[at]] = mark


cdef inline bint only_zeros(const Search* s, int32_t column) noexcept nogil:
    return s.marked and s.column_marks[column] != s.mark


cdef inline void prefetch_column(const Search* s, int32_t turn, int32_t n_turns) noexcept nogil:
    cdef const Task* task = s.task
    if turn + 8 < n_turns:
        prefetch(task.cell_start + (s.candidates[turn + 8] >> 1))
        prefetch(s.columns + (s.candidates[turn + 8] >> 1))
    if turn + 4 < n_turns:
        prefetch(task.cell_row + task.cell_start[s.candidates[turn + 4] >> 1])
        prefetch(task.cell_rank + task.cell_start[s.candidates[turn + 4] >> 1])


cdef inline size_t stored_cells(Search* s, int32_t candidate) noexcept nogil:
    """List the node's cells of a sparse column as keyed(rank + 1, position), leaving out zeros."""
    cdef const Task* task = s.task
    cdef int32_t j = candidate >> 1, rank
    cdef const int32_t* rows = task.cell_row + task.cell_start[j]
    cdef uint64_t* cells = s.cells
    cdef size_t i, at, step, n_cells = 0, n = s.n, kept = 0
    cdef size_t n_stored = task.cell_start[j + 1] - task.cell_start[j]
    cdef uint32_t position, start = place_in_half(s.bag, s.samples)
    if 2 * n * bit_length(n_stored) < n_stored:
        for i in range(n):
            at, step = 0, n_stored
            while step > 1:
                at += step // 2 if rows[at + step // 2] <= <int32_t>s.samples[i].row else 0
                step -= step // 2
            cells[n_cells] = keyed(at, i)
            n_cells += rows[at] == <int32_t>s.samples[i].row
    else:
        for at in range(n_stored):
            position = s.position_of_row[rows[at]] - start
            cells[n_cells] = keyed(at, position)
            n_cells += position < n
    for i in range(n_cells):
        rank = task.cell_rank[task.cell_start[j] + (cells[i] >> 32)]
        if candidate & 1 and rank == s.columns[j].gap_rank:
            rank = -1
        cells[kept] = keyed(rank + 1, <uint32_t>cells[i])
        kept += rank != s.columns[j].zero_rank
    return kept


cdef inline bint cells_vary(const Search* s, size_t n_cells) noexcept nogil:
    cdef size_t i
    if n_cells < s.n:
        return n_cells > 0
    for i in range(1, n_cells):
        if s.cells[i] >> 32 != s.cells[0] >> 32:
            return True
    return False


cdef void load_sparse(Search* s, int32_t turn) noexcept nogil:
    """Spread one sparse candidate over the first lane of `keys`."""
    cdef int32_t* keys = <int32_t*>s.keys
    cdef size_t i, n_cells = stored_cells(s, s.candidates[turn])
    cdef int32_t rank = s.columns[s.candidates[turn] >> 1].zero_rank
    cdef int32_t low = rank if n_cells < s.n else INT32_MAX, high = rank if n_cells < s.n else -1
    for i in range(s.n):
        keys[i * LANES] = rank
    for i in range(n_cells):
        rank = <int32_t>(s.cells[i] >> 32) - 1
        keys[<size_t><uint32_t>s.cells[i] * LANES] = rank
        low, high = min(low, rank), max(high, rank)
    s.batch.first_turn, s.batch.n_lanes = turn, 1
    s.batch.low[0], s.batch.high[0] = low, high
