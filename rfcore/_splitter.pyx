"""The best split of one node: draw candidate columns, search them, and move the rows.

This search takes every problem that is not for `_splitter_plain.pyx`. Its paths are in `_search/`.
It is compiled twice, the second time with AVX2.
"""

cimport cython
cimport numpy as cnp
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabs
from libc.stdint cimport (
    INT32_MAX, INT32_MIN, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport (
    bit_length, bits_of, is_set, key_of, keyed, position_of, prefetch, prefetch_outer,
    scratch, sort_keyed, zeroed,
)
from rfcore._grow.problem cimport (
    ABSOLUTE_ERROR, FOLDS, NO_GAPS, NO_SPLIT, SPARE_SAMPLES, Bag, Column, Neighbours,
    Node, NodeSplitter, Problem, Sample, Split, Task, cell_at, level_score, midpoint, other_half,
    packed_rank, point_between, rank_in_row, value_at,
)
from rfcore._grow.value_keys cimport (
    FLOAT_KEYS, MOST_DRIFT, SMALL_EXPONENTS, UNLISTED, WHOLE_KEYS, ZERO_KEY, float_to_key,
    has_value_keys, key_to_float,
)

cnp.import_array()

cdef double LOG2_E = 1.4426950408889634
cdef int32_t[8] EVEN_NUMBERS = [0, 2, 4, 6, 8, 10, 12, 14]

include "_search/lanes.pxi"
include "_search/general/state.pxi"
include "_search/state.pxi"
include "_search/node_sums.pxi"
include "_search/packed_rows.pxi"
include "_search/networks.pxi"
include "_search/sweep.pxi"
include "_search/categories.pxi"
include "_search/columns.pxi"
include "_search/subtree_cells.pxi"
include "_search/sparse_columns.pxi"
include "_search/general/path.pxi"
include "_search/random_cuts/thresholds.pxi"
include "_search/random_cuts/scores.pxi"
include "_search/random_cuts/path.pxi"
include "_search/candidates.pxi"
include "_search/splits.pxi"
include "_search/partition.pxi"
include "_search/memory.pxi"
include "_search/checks.pxi"

cdef enum:
    MOST_SHELVED = 32  # rows; such nodes come in groups of like size, so loops are foreseeable


cdef inline void check_own_constants() noexcept nogil:
    require(<int>LANES <= 8)  # EVEN_NUMBERS
    require(2 * <int>ROWS_AHEAD < <int>SPARE_SAMPLES)  # number_columns reads so far past a node
    require(<int>MOST_SUBTREE_CELLS <= 0xFFFF)  # Subtree.number and Subtree.ends


cdef inline bint column_varies(Search* s, int32_t j) noexcept nogil:
    if s.task.packed != NULL:
        return dense_column_varies(s, j)
    return not only_zeros(s, j) and items_vary(s, stored_cells(s, Candidate(j, False)))


cdef inline size_t add_candidates(Search* s, int32_t column, size_t n) noexcept nogil:
    """In extra trees a coin picks the side for gaps."""
    if not (s.task.random_thresholds and s.task.any_gaps):
        return add_both_sides(s, column, n)
    s.candidates[n] = Candidate(column, bits_for(s, column) & GAPS_LEFT)
    return 1


cdef void search_dense(Search* s, int32_t n_candidates) noexcept nogil:
    cdef int32_t first
    for first from 0 <= first < n_candidates by LANES:
        load_dense(s, first, min(<int32_t>LANES, n_candidates - first))
        if s.task.random_thresholds:
            search_random_cuts(s)
        else:
            search_general(s)
        if is_set(s.task.stop):
            return


cdef void search_sparse(Search* s, int32_t n_candidates) noexcept nogil:
    cdef int32_t candidate
    cdef size_t i, n_items
    for i in range(list_live(s, n_candidates)):
        candidate = s.live[i]
        if not s.subtree.covers_node:
            prefetch_column(s, candidate, n_candidates)
        n_items = stored_cells(s, s.candidates[candidate])
        if not items_vary(s, n_items):
            continue
        if s.task.random_thresholds:
            n_items = cut_stored_cells(s, candidate, n_items)
        if not s.task.fast:
            search_general_stored(s, candidate, n_items)
        elif s.task.random_thresholds and not s.n_classes:
            score_stored_targets(s, candidate, n_items)
        else:
            search_stored_cells(s, candidate, n_items)
        if is_set(s.task.stop):
            return
    if not s.task.fast:
        end_general_candidates(s)


cdef inline void search_candidates(Search* s, size_t n_candidates) noexcept nogil:
    s.best.gain, s.batch.n_lanes = -1, 0
    if s.task.packed != NULL:
        search_dense(s, n_candidates)
    else:
        search_sparse(s, n_candidates)


cdef inline bint search_two_rows(Search* s) noexcept nogil:
    """A third of the splits in a regression's extra trees. Any column that varies is as good."""
    cdef const Sample* rows = s.samples
    cdef int32_t* keys = <int32_t*>s.keys
    cdef double step = 1
    if s.task.n_slots == 0:
        step = rows[0].target.value - rows[1].target.value
    elif rows[0].target.slot == rows[1].target.slot:
        return False
    if step == 0:
        return False
    if s.task.packed == NULL:
        enter_sparse_node(s)
    if not draw_until_one_varies(s, 0):
        return False
    if s.task.packed == NULL:
        load_sparse(s, 0)
    else:
        keys[0] = dense_rank(s, &s.columns[s.candidates[0].column], rows[0].row)
        keys[LANES] = dense_rank(s, &s.columns[s.candidates[0].column], rows[1].row)
        s.batch.first_candidate = 0
        s.batch.low[0], s.batch.high[0] = min(keys[0], keys[LANES]), max(keys[0], keys[LANES])
        if s.candidates[0].gaps_first:
            put_gaps_first(s, 0, s.columns[s.candidates[0].column].gap_rank)
    draw_cut(s, 0, 2)
    s.best.candidate, s.best.cut = 0, s.random_cuts.cuts[0]
    s.best.gain = step * step * rows[0].count * rows[1].count / (rows[0].count + rows[1].count)
    s.gain_unit = 2 if s.task.n_slots else 1
    return True


cdef inline bint start_node(Search* s) noexcept nogil:
    """Take the totals that the node's path needs. False if it is pure."""
    if not s.task.fast:
        return start_general(s)
    if s.task.n_slots:
        return sum_classes(s)
    if not s.task.random_thresholds:
        return sum_targets(s)
    if not choose_quantum(s):
        return False
    if s.task.packed == NULL:
        total_targets(s)
    return True


cdef inline bint search_node(Search* s) noexcept nogil:
    """Find `best`, and leave its column in `keys`."""
    if not start_node(s):
        return False
    if s.task.packed == NULL:
        enter_sparse_node(s)
    if s.n <= s.most_compared:
        compare_rows(s)
    if s.n == 2 and s.task.fast and not s.task.random_thresholds:
        search_candidates(s, draw_for_pair(s))
    else:
        search_candidates(s, draw_candidates(s))
    if s.best.gain < 0:
        search_candidates(s, draw_until_one_varies(s, s.task.max_features))
    if s.best.gain < 0 or is_set(s.task.stop):
        return False
    if s.task.random_thresholds:
        s.best.cut = s.random_cuts.cuts[s.best.candidate]
    if not 0 <= s.best.candidate - s.batch.first_candidate < s.batch.n_lanes:
        if s.task.packed == NULL:
            load_sparse(s, s.best.candidate)
        else:
            load_dense(s, s.best.candidate, 1)
    if not s.task.fast:
        finish_general(s)
    return True


cdef inline bint is_pair(const Search* s) noexcept nogil:
    """In extra trees a whole weight must draw the numbers that repeated rows would."""
    return s.n == 2 and s.task.fast and s.task.random_thresholds and s.path == AUTO and (
        s.samples[0].count + s.samples[1].count == 2)


@cython.final
cdef class Splitter(NodeSplitter):
    """One thread's split search, for nodes of up to `most_rows` distinct rows.

    Tests may name one of `PATHS`, which then searches every dense node that it can hold.
    """

    cdef Search search
    cdef list memory

    def __init__(self, Problem problem, size_t most_rows, str path="auto"):
        self.memory = [problem]
        self.search.task, self.search.path = &problem.task, PATHS[path]
        reserve_search(&self.search, self.memory, most_rows)
        self.most_grouped = 0 if problem.task.packed == NULL else MOST_SHELVED

    cdef void enter(self, const Bag* bag, const Node* root) noexcept nogil:
        cdef Search* s = &self.search
        s.bag, s.columns = bag, bag.columns
        s.single_draws = s.task.counted and bag.weight == bag.n
        if s.position_of_row != NULL:
            s.subtree.end = 0
            memset(s.position_of_row, 0xFF, s.task.n_rows * sizeof(uint32_t))
            note_positions(s, root.samples, root.n)

    cdef void split(self, const Node* nodes, size_t n, Split* splits) noexcept nogil:
        cdef Search* s = &self.search
        cdef size_t i
        for i in range(n):
            take_node(s, &nodes[i])
            splits[i].decrease = NO_SPLIT
            if search_two_rows(s) if is_pair(s) else search_node(s):
                partition_by_lane(s, &splits[i])
