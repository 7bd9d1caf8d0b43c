# Reading the packed rows of a dense table.

cdef enum:
    PREFETCH_ROWS = 128
    FEWEST_PREFETCHED = 1024  # rows; fewer are in the cache since their parent was split
    LINE_WORDS = 16
    CACHED_WORDS = 1 << 17  # a smaller table stays in the cache


cdef inline bint is_far(const Task* task) noexcept nogil:
    """Whether whole rows are worth prefetching."""
    return task.row_words <= 4 * LINE_WORDS and task.row_words * task.n_rows > CACHED_WORDS


cdef inline bint prefetches_rows(const Search* s) noexcept nogil:
    """The sample buffers end in spare entries, so reading ahead is safe."""
    return s.n >= FEWEST_PREFETCHED and is_far(s.task)


cdef inline void prefetch_row(const int32_t* row, size_t n_words) noexcept nogil:
    """Rows come 1.5 times as fast by way of the outer cache, which awaits more lines at once."""
    cdef size_t at
    for at from 0 <= at < n_words by LINE_WORDS:
        prefetch_outer(row + at)
    prefetch_outer(row + n_words - 1)


cdef inline int32_t level_rank(const Search* s, const Column* column, int32_t level,
                               size_t row) noexcept nogil:
    return s.bag.level_ranks[(column.first_level + level) * FOLDS
                             + (s.bag.row_folds[row] if column.has_folds else 0)]


cdef inline int32_t dense_rank(const Search* s, const Column* column, size_t row) noexcept nogil:
    cdef int32_t rank = packed_rank(s.task, column, row)
    return rank if column.first_level < 0 else level_rank(s, column, rank, row)
