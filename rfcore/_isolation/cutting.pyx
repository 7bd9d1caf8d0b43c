"""Grows isolation trees. Each reads a few hundred rows, so the table is neither ranked nor copied.

A node draws columns until one varies, and cuts it at a uniform point of the node's range. Before
the first cut of a column on a path, a *screen* sends its rare gaps and levels down a branch of
their own, which may hold no training row. That branch is one step deeper. Other rows pass for free.
"""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from rfcore._base.basics cimport (
    address, is_set, random_below, random_bits, random_fraction, scratch, zeroed,
)
from rfcore._model.nodes cimport float_at_most
from rfcore._model.sampler cimport Sampler

import numpy as np

cnp.import_array()

cdef enum:
    # A tree of n rows has under 2n nodes that hold rows, and each adds at most two empty screens.
    NODES_PER_ROW = 12
    OWN_TURN = 4  # a column with many derived ones is itself tried first once in so many draws
    RUN = 16  # rows that are tested at once for whether any was drawn

cdef double RARE_SHARE = 0.1  # the chance that a tree finds a cell rare falls to 0 at this share
cdef double RARE_SCORE = 0.5  # above the 0 of rare and unseen levels, and below all other scores
cdef uint64_t COLUMN_STREAM = 0x6A09E667F3BCC909ULL  # the rows are drawn from the seed itself

cdef struct Cells:
    # Of one column in one node.
    double low, high
    size_t n_gaps


cdef uint64_t draw_columns(uint64_t seed, int32_t* columns, size_t n, size_t wanted) noexcept nogil:
    """Move a tree's columns to the front. Returns the state of its random numbers."""
    cdef uint64_t random = seed ^ COLUMN_STREAM
    cdef size_t k
    for k in range(wanted if wanted < n else 0):
        draw_column(&random, columns, k, n)
    return random


cdef inline int32_t draw_column(uint64_t* random, int32_t* columns, size_t k,
                                size_t n) noexcept nogil:
    cdef size_t other = k + random_below(random, n - k)
    columns[k], columns[other] = columns[other], columns[k]
    return columns[k]


def columns_of_tree(uint64_t seed, usable, size_t wanted):
    """The columns that the tree with this seed may cut."""
    cdef int32_t[::1] columns = np.array(usable, np.int32)
    draw_columns(seed, &columns[0], len(usable), wanted)
    return np.sort(columns[:wanted])


@cython.final
cdef class Cutter:
    """One thread's grower. `matrix` is a float array, or a `SparseMatrix` by rows.

    `usable` are the user's columns; `parts` has the first and the end of each one's derived ones.
    `gap_shares` and `level_shares` are those of `Rarity`. `rest` holds, for each number of rows
    up to the sampler's draws, the mean length of the path that would isolate one of them.
    """

    cdef Sampler sampler
    cdef list memory
    cdef const uint8_t* stop
    cdef const char* data
    cdef bint float32
    cdef Py_ssize_t row_stride, column_stride
    cdef const int64_t* row_start  # NULL unless sparse
    cdef const int32_t* cell_columns
    cdef size_t n_usable, n_drawn, n_scores, max_depth
    cdef const int32_t* usable
    cdef const int32_t* parts
    cdef const int32_t* level_counts
    cdef const int64_t* first_score
    cdef const double* gap_shares
    cdef const double* unseen_shares
    cdef const double* level_shares
    cdef const double* rest

    # The tree in hand.
    cdef uint64_t random, salt
    cdef uint32_t* counts
    cdef uint32_t* rows
    cdef double* values  # of the column that was read last, beside `rows`
    cdef int32_t* columns
    cdef uint8_t* is_screened  # by column, on the path to the node in hand
    cdef int32_t* screened  # the same as a stack
    cdef size_t n_screened, n_nodes
    cdef float* scores
    cdef int32_t* node_column
    cdef int32_t* node_child
    cdef double* node_value  # a threshold, or a leaf's path length
    cdef uint8_t* node_gaps_left
    cdef uint32_t* node_rows

    def __init__(self, matrix, Sampler sampler, *, usable, parts, size_t n_drawn, size_t max_depth,
                 level_counts, first_score, gap_shares, unseen_shares, level_shares, rest, stop):
        cdef list memory = [matrix]
        cdef cnp.ndarray data
        self.sampler, self.memory = sampler, memory
        self.stop = <uint8_t*>address(memory, stop, cnp.NPY_UINT8)
        if cnp.PyArray_Check(matrix):
            data = matrix
            self.row_stride, self.column_stride = data.strides[0], data.strides[1]
        else:
            data = matrix.data
            self.column_stride = data.strides[0]
            self.row_start = <int64_t*>address(memory, matrix.indptr, cnp.NPY_INT64)
            self.cell_columns = <int32_t*>address(memory, matrix.indices, cnp.NPY_INT32)
        self.data, self.float32 = <char*>cnp.PyArray_DATA(data), data.dtype == np.float32
        self.n_usable, self.n_drawn, self.max_depth = len(usable), n_drawn, max_depth
        self.n_scores = len(level_shares)
        self.usable = <int32_t*>address(memory, usable, cnp.NPY_INT32)
        self.parts = <int32_t*>address(memory, parts, cnp.NPY_INT32)
        self.level_counts = <int32_t*>address(memory, level_counts, cnp.NPY_INT32)
        self.first_score = <int64_t*>address(memory, first_score, cnp.NPY_INT64)
        self.gap_shares = <double*>address(memory, gap_shares, cnp.NPY_FLOAT64)
        self.unseen_shares = <double*>address(memory, unseen_shares, cnp.NPY_FLOAT64)
        self.level_shares = <double*>address(memory, level_shares, cnp.NPY_FLOAT64)
        self.rest = <double*>address(memory, rest, cnp.NPY_FLOAT64)
        self.counts = <uint32_t*>zeroed(memory, 4 * (sampler.n_rows + RUN))
        self.rows = <uint32_t*>scratch(memory, 4 * sampler.n_draws)
        self.values = <double*>scratch(memory, 8 * sampler.n_draws)
        self.columns = <int32_t*>scratch(memory, 4 * self.n_usable)
        self.screened = <int32_t*>scratch(memory, 4 * self.n_usable)
        self.is_screened = <uint8_t*>zeroed(memory, len(level_counts))

    def grow(self, const uint64_t[::1] seeds):
        """Return (node counts, level scores), and by node (column, child, value, gaps left, rows).

        A leaf has the column -1, and its path length in place of a threshold.
        """
        cdef size_t tree, start = 0, n_trees = seeds.shape[0]
        cdef size_t room = NODES_PER_ROW * self.sampler.n_draws * n_trees
        cdef int64_t[::1] node_counts = np.empty(n_trees, np.int64)
        cdef cnp.ndarray table = np.zeros((n_trees, self.n_scores), np.float32)
        cdef int32_t[::1] column = np.empty(room, np.int32), child = np.empty(room, np.int32)
        cdef double[::1] value = np.empty(room)
        cdef uint8_t[::1] gaps_left = np.empty(room, np.uint8)
        cdef uint32_t[::1] n_rows = np.empty(room, np.uint32)
        cdef float* scores = <float*>cnp.PyArray_DATA(table)
        with nogil:
            for tree in range(n_trees):
                self.node_column, self.node_child = &column[start], &child[start]
                self.node_value, self.node_gaps_left = &value[start], &gaps_left[start]
                self.node_rows, self.scores = &n_rows[start], scores + tree * self.n_scores
                self.n_nodes = 1
                if is_set(self.stop):
                    self.close(0, 0, 0)
                else:
                    self.start_tree(seeds[tree])
                    self.grow_node(0, 0, self.sampler.n_draws, 0, 0)
                node_counts[tree] = self.n_nodes
                start += self.n_nodes
        by_node = [column.base, child.base, value.base, gaps_left.base, n_rows.base]
        return node_counts.base, table, *[each[:start] for each in by_node]

    cdef void start_tree(self, uint64_t seed) noexcept nogil:
        cdef size_t k
        self.draw_rows(seed)
        for k in range(self.n_usable):
            self.columns[k] = self.usable[k]
        self.random = draw_columns(seed, self.columns, self.n_usable, self.n_drawn)
        self.salt = random_bits(&self.random)
        for k in range(self.n_drawn if self.n_scores else 0):
            self.score_levels(self.columns[k])

    cdef void draw_rows(self, uint64_t seed) noexcept nogil:
        cdef size_t first, row, n = 0
        cdef uint32_t any_drawn
        self.sampler.count(seed, self.counts, NULL)
        for first from 0 <= first < self.sampler.n_rows by RUN:
            any_drawn = 0
            for row in range(RUN):
                any_drawn |= self.counts[first + row]
            for row in range(first, first + RUN if any_drawn else first):
                for _ in range(self.counts[row]):
                    self.rows[n] = row
                    n += 1

    cdef double rare_share(self, int32_t column) noexcept nogil:
        """Up to this share of the rows, this tree finds a cell of the column rare."""
        cdef uint64_t random = self.salt + <uint64_t>column
        return RARE_SHARE * random_fraction(&random)

    cdef void score_levels(self, int32_t column) noexcept nogil:
        """A random order. Unseen levels score 0, which is apart if they are rare, or amid it."""
        cdef double limit = self.rare_share(column)
        cdef bint apart = self.unseen_shares[column] <= limit
        cdef int64_t at
        for at in range(self.first_score[column], self.first_score[column + 1]):
            if not apart:
                self.scores[at] = random_fraction(&self.random) - 0.5
            elif self.level_shares[at] > limit:
                self.scores[at] = random_fraction(&self.random) + 1

    cdef inline double cell_at(self, Py_ssize_t offset) noexcept nogil:
        if self.float32:
            return (<const float*>(self.data + offset))[0]
        return (<const double*>(self.data + offset))[0]

    cdef inline double sparse_cell(self, size_t row, int32_t column) noexcept nogil:
        cdef int64_t at = self.row_start[row], n = self.row_start[row + 1] - at, half
        if n == 0:
            return 0
        while n > 1:
            half = n >> 1
            at += half * (self.cell_columns[at + half] <= column)
            n -= half
        return self.cell_at(at * self.column_stride) if self.cell_columns[at] == column else 0

    cdef Cells read(self, int32_t column, size_t start, size_t end) noexcept nogil:
        """Put a node's cells in `values`, with each level as its score."""
        cdef double* values = self.values
        cdef double value, low = INFINITY, high = -INFINITY
        cdef size_t i, n_gaps = 0
        cdef int32_t n_levels = self.level_counts[column]
        for i in range(start, end):
            if self.row_start != NULL:
                value = self.sparse_cell(self.rows[i], column)
            else:
                value = self.cell_at(<Py_ssize_t>self.rows[i] * self.row_stride
                                     + column * self.column_stride)
            if n_levels >= 0 and value == value:
                value = (self.scores[self.first_score[column] + <int32_t>value]
                         if 0 <= value < n_levels else 0)
            values[i] = value
            low = value if value < low else low
            high = value if value > high else high
            n_gaps += value != value
        return Cells(low, high, n_gaps)

    cdef size_t partition(self, size_t start, size_t end, double threshold,
                          bint gaps_left) noexcept nogil:
        """Move the rows that go left to the front, and return where the others start."""
        cdef size_t i, middle = start
        cdef uint32_t row
        cdef uint32_t* rows = self.rows
        cdef double value
        for i in range(start, end):
            row, value = rows[i], self.values[i]
            rows[i] = rows[middle]
            rows[middle] = row
            middle += (value <= threshold) | (gaps_left & (value != value))
        return middle

    cdef size_t branch(self, size_t node, int32_t column, double threshold,
                       bint gaps_left) noexcept nogil:
        """Make the node a split, and return its left child."""
        self.node_column[node], self.node_child[node] = column, self.n_nodes
        self.node_value[node], self.node_gaps_left[node] = threshold, gaps_left
        self.n_nodes += 2
        return self.n_nodes - 2

    cdef void close(self, size_t node, size_t n_rows, double length) noexcept nogil:
        self.node_column[node], self.node_child[node], self.node_gaps_left[node] = -1, -1, False
        # Sums of float32 values of this size are exact, so no order of the trees changes a bit.
        self.node_value[node], self.node_rows[node] = <float>(length + self.rest[n_rows]), n_rows

    cdef void grow_node(self, size_t node, size_t start, size_t end, size_t depth,
                        double length) noexcept nogil:
        cdef size_t k, n_before, n_screened = self.n_screened
        cdef int32_t column
        cdef Cells cells
        cdef bint is_leaf = True
        for k in range(self.n_drawn):
            if end - start < 2 or depth == self.max_depth or is_set(self.stop):
                break
            column = draw_column(&self.random, self.columns, k, self.n_drawn)
            cells = self.read(column, start, end)
            # A constant column can be odd in a later row, but only a first draw spends nodes on it.
            if not self.is_screened[column] and (k == 0 or varies(cells, end - start)):
                n_before = end - start
                node = self.screen(node, column, cells, &start, &end, depth, length)
                if end - start < n_before:
                    cells = self.read(column, start, end)
            if self.parts[2 * column] < self.parts[2 * column + 1]:
                column = self.draw_part(column, &cells, start, end)
            if varies(cells, end - start):
                self.cut(node, column, cells, start, end, depth, length)
                is_leaf = False
                break
        if is_leaf:
            self.close(node, end - start, length)
        while self.n_screened > n_screened:
            self.n_screened -= 1
            self.is_screened[self.screened[self.n_screened]] = False

    cdef int32_t draw_part(self, int32_t column, Cells* cells, size_t start,
                           size_t end) noexcept nogil:
        """Read the column or one derived from it, going round from a random one until one varies.

        So a date or a text is cut as often as any other column, however many parts it has.
        """
        cdef int32_t first = self.parts[2 * column], n = self.parts[2 * column + 1] - first
        cdef int32_t k, part = column, place = n
        if random_below(&self.random, min(n + 1, OWN_TURN)):
            place = random_below(&self.random, n)
        for k in range(place, place + n + 1):
            part = column if k == n else first + k % (n + 1)
            cells[0] = self.read(part, start, end)
            if varies(cells[0], end - start) or is_set(self.stop):
                break
        return part

    cdef size_t screen(self, size_t node, int32_t column, Cells cells, size_t* start, size_t* end,
                       size_t depth, double length) noexcept nogil:
        """Grow the branch of the rare cells. Returns the node of the others, and narrows to them.

        Where nearly all cells are gaps, it is a value that is rare.
        """
        cdef double limit = self.rare_share(column), threshold = INFINITY
        cdef bint rare_gaps = self.gap_shares[column] <= limit, rare_left = True, gaps_left = False
        cdef size_t middle, left, n = end[0] - start[0]
        if 1 - self.gap_shares[column] <= limit:
            if cells.n_gaps == 0:
                return node
        elif self.level_counts[column] >= 0 and self.unseen_shares[column] <= limit:
            threshold, gaps_left = RARE_SCORE, rare_gaps
            if cells.high <= threshold and (rare_gaps or cells.n_gaps == 0):
                return node
        elif rare_gaps and cells.n_gaps < n:
            rare_left = False
        else:
            return node
        self.is_screened[column], self.screened[self.n_screened] = True, column
        self.n_screened += 1
        left = self.branch(node, column, threshold, gaps_left)
        if rare_left:
            middle = self.partition(start[0], end[0], threshold, gaps_left)
            self.grow_node(left, start[0], middle, depth + 1, length + 1)
            start[0] = middle
            return left + 1
        middle = self.partition(start[0], end[0], threshold, False) if cells.n_gaps else end[0]
        self.grow_node(left + 1, middle, end[0], depth + 1, length + 1)
        end[0] = middle
        return left

    cdef void cut(self, size_t node, int32_t column, Cells cells, size_t start, size_t end,
                  size_t depth, double length) noexcept nogil:
        cdef size_t middle, left, n = end - start
        cdef double threshold = INFINITY, step = 1
        cdef bint gaps_left = False
        if cells.low < cells.high:
            threshold = draw_threshold(&self.random, cells.low, cells.high)
            gaps_left = self.any_value(start, end, cells.n_gaps) <= threshold
        middle = self.partition(start, end, threshold, gaps_left)
        if self.level_counts[column] >= 0 or threshold == INFINITY:
            # Two even levels part the rows faster than a random cut of numbers does. As one step,
            # that would make every row look odd, so it counts as the length that it saves.
            step = max(1.0, self.rest[n] - ((middle - start) * self.rest[middle - start]
                                            + (end - middle) * self.rest[end - middle]) / n)
        left = self.branch(node, column, threshold, gaps_left)
        self.grow_node(left, start, middle, depth + 1, length + step)
        self.grow_node(left + 1, middle, end, depth + 1, length + step)

    cdef double any_value(self, size_t start, size_t end, size_t n_gaps) noexcept nogil:
        """The value of a random row that has one. Gaps follow it, so they pass for usual cells."""
        cdef size_t i, place = random_below(&self.random, end - start - n_gaps)
        if n_gaps == 0:
            return self.values[start + place]
        for i in range(start, end):
            if self.values[i] == self.values[i]:
                if place == 0:
                    return self.values[i]
                place -= 1
        return NAN


cdef inline bint varies(Cells cells, size_t n) noexcept nogil:
    return cells.low < cells.high or 0 < cells.n_gaps < n


cdef inline double draw_threshold(uint64_t* random, double low, double high) noexcept nogil:
    """From `low` up to below `high`. A float32 keeps nodes small, unless it is too coarse."""
    cdef double share = random_fraction(random)
    cdef double point = (1 - share) * max(low, -DBL_MAX) + share * min(high, DBL_MAX)
    if not low <= point < high:
        return low
    cdef double narrow = float_at_most(point)
    if narrow >= low and (16 * (point - narrow) <= high - low or (
            <float>low == low and <float>high == high)):
        return narrow
    return point
