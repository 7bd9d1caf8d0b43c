# Copying the caller's rows into a block, whatever their type and layout.

cdef inline void put_cell(bint narrow, char* row, size_t column, double value) noexcept nogil:
    if narrow:
        (<float*>row)[column] = float_at_least(value)
    else:
        (<double*>row)[column] = value


cdef inline double cell_at(const Source* source, Py_ssize_t offset) noexcept nogil:
    if source.float32:
        return (<const float*>(source.data + offset))[0]
    return (<const double*>(source.data + offset))[0]


cdef inline bint any_nan(const floating* cells, size_t n) noexcept nogil:
    cdef int32_t found = 0
    cdef size_t i
    for i in range(n):
        found |= cells[i] != cells[i]
    return found


cdef void load_dense(Router router, Block* block, const Source* source, Py_ssize_t first,
                     Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j, n_columns = router.n_columns
    cdef bint narrow = router.narrow
    if source.float32 == narrow and source.column_stride == (4 if narrow else 8):
        for i in range(n):
            memcpy(block.cells + i * block.row_bytes,
                   source.data + (first + i) * source.row_stride, block.row_bytes)
    else:
        for i in range(n):
            for j in range(n_columns):
                put_cell(narrow, block.cells + i * block.row_bytes, j, cell_at(
                    source, (first + i) * source.row_stride + j * source.column_stride))
    if narrow:
        block.any_gaps = any_nan(<float*>block.cells, n * n_columns)
    else:
        block.any_gaps = any_nan(<double*>block.cells, n * n_columns)


cdef void spread_row(Router router, char* row, const Source* source, size_t index,
                     bint erase) noexcept nogil:
    cdef int64_t at
    for at in range(source.row_start[index], source.row_start[index + 1]):
        put_cell(router.narrow, row, source.columns[at],
                 0 if erase else cell_at(source, at * source.column_stride))


cdef inline double code_at(const Source* source, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """A sparse row stores all its cells up to the last category."""
    if source.row_start == NULL:
        return cell_at(source, row * source.row_stride + column * source.column_stride)
    cdef int64_t at = source.row_start[row] + column
    return cell_at(source, at * source.column_stride) if at < source.row_start[row + 1] else NAN


cdef void locate_scores(Router router, Block* block, const Source* source, Py_ssize_t first,
                        Py_ssize_t n) noexcept nogil:
    """Missing cells stay NaN, and unseen levels get 0: the score of an average level."""
    cdef Py_ssize_t i, category, column
    cdef int32_t* score_at = block.score_at
    cdef double code
    for i in range(n):
        for category in range(<Py_ssize_t>router.n_categories):
            column = router.category_columns[category]
            code = code_at(source, first + i, column)
            score_at[0] = -1
            if 0 <= code < router.level_counts[column]:
                score_at[0] = router.first_score[column] + <int32_t>code
            elif code == code:
                put_cell(router.narrow, block.cells + i * block.row_bytes, column, 0)
            score_at += 1
