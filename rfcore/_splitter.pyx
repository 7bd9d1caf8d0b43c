"""The best split of one node: draw candidate columns, search them, and move the rows.

The search paths are in `_search/`. This source is compiled twice, the second time with AVX2.
"""

cimport cython
cimport numpy as cnp
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport (
    INT32_MAX, INT32_MIN, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport (
    bit_length, bits_of, is_set, key_of, keyed, position_of, prefetch, prefetch_outer,
    random_below, random_bits, scratch, sort_keyed, zeroed,
)
from rfcore._grow.problem cimport (
    ABSOLUTE_ERROR, FOLDS, NO_GAPS, SPARE_SAMPLES, Bag, Column, Neighbours, Node, NodeSplitter,
    Problem, Sample, Split, Task, cell_at, level_score, midpoint, packed_rank, point_between,
    value_at,
)
from rfcore._grow.value_keys cimport (
    FLOAT_KEYS, MOST_DRIFT, SMALL_EXPONENTS, UNLISTED, WHOLE_KEYS, ZERO_KEY, float_to_key,
    has_value_keys, key_to_float,
)

cnp.import_array()

cdef double LOG2_E = 1.4426950408889634
cdef int32_t[8] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]
cdef int32_t[8] EVEN_NUMBERS = [0, 2, 4, 6, 8, 10, 12, 14]

include "_search/lanes.pxi"
include "_search/general/state.pxi"
include "_search/state.pxi"
include "_search/node_sums.pxi"
include "_search/categories.pxi"
include "_search/columns.pxi"
include "_search/subtree_cells.pxi"
include "_search/sparse_columns.pxi"
include "_search/small_nodes.pxi"
include "_search/sweep.pxi"
include "_search/histograms.pxi"
include "_search/general/path.pxi"
include "_search/random_cuts/thresholds.pxi"
include "_search/random_cuts/scores.pxi"
include "_search/random_cuts/path.pxi"
include "_search/partition.pxi"
include "_search/memory.pxi"
include "_search/checks.pxi"

build_networks()

PATHS = {"auto": AUTO, "sorting": SORTING, "histograms": HISTOGRAMS, "two-sided": TWO_SIDED}


cdef inline bint sorting_is_faster(const Search* s) noexcept nogil:
    """Histograms cost in proportion to values x classes, and sorting a little more than to rows."""
    cdef int32_t lane, span = 0
    if s.n > s.most_sorted or s.weight > MOST_SORTED_WEIGHT:
        return False
    if s.path != AUTO:
        return s.path == SORTING
    if s.n <= ALWAYS_SORTED:
        return True
    for lane in range(LANES):
        span = max(span, s.batch.high[lane] - s.batch.low[lane])
    return s.n <= ALWAYS_SORTED + span * (4 + s.n_terms) // 4


cdef inline void search_dense(Search* s, int32_t n_candidates) noexcept nogil:
    cdef int32_t first
    for first from 0 <= first < n_candidates by LANES:
        load_dense(s, first, min(<int32_t>LANES, n_candidates - first))
        (<Keys*>(s.is_constant + first))[0] = keys_equal((<Keys*>s.batch.low)[0],
                                                         (<Keys*>s.batch.high)[0])
        if s.task.random_thresholds:
            search_random_cuts(s)
        elif not s.task.fast:
            search_general(s)
        elif sorting_is_faster(s):
            search_by_sorting(s)
        else:
            search_by_histograms(s)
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
        s.is_constant[candidate] = items_vary(s, n_items) - 1
        if s.is_constant[candidate]:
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


cdef inline int32_t candidates_per_column(const Search* s, int32_t column) noexcept nogil:
    if not s.task.any_gaps or s.task.random_thresholds:
        return 1
    return 1 + (s.columns[column].gap_rank != NO_GAPS)


cdef inline Candidate first_candidate_of(const Search* s, int32_t column) noexcept nogil:
    """In extra trees a coin picks the side for gaps."""
    return Candidate(column, s.task.any_gaps and s.task.random_thresholds
                     and bits_for(s, column) & GAPS_LEFT)


cdef inline void search_columns(Search* s, size_t end) noexcept nogil:
    """Search the columns from the known constants up to `end` in `order`, and mark new ones."""
    cdef int32_t* order = s.order
    cdef int32_t column, candidate = 0
    cdef size_t i, at, first = s.n_constant
    for i in range(first, end):
        s.candidates[candidate] = first_candidate_of(s, order[i])
        s.candidates[candidate + 1] = Candidate(order[i], True)
        candidate += candidates_per_column(s, order[i])
    if s.task.packed != NULL:
        search_dense(s, candidate)
    else:
        search_sparse(s, candidate)
    if is_set(s.task.stop):
        return
    candidate = 0
    for i in range(first, end):
        column = order[i]
        at = s.n_constant if s.is_constant[candidate] else i
        order[i], order[at] = order[at], column
        s.n_constant -= s.is_constant[candidate]
        candidate += candidates_per_column(s, column)


cdef inline size_t draw_columns(Search* s) noexcept nogil:
    """Draw `max_features` columns. Those not known to be constant end at the place returned."""
    cdef int32_t* order = s.order
    cdef uint32_t n_columns = s.task.n_drawable, known_left = s.n_constant, end = s.n_constant
    cdef uint32_t n_drawn, pick, at, unknown
    cdef uint64_t random = s.bag.random
    for n_drawn in range(<uint32_t>s.task.max_features):
        pick = random_below(&random, n_columns - n_drawn)
        unknown = pick >= known_left
        at = end + ((pick - known_left) & -unknown)
        order[end], order[at] = order[at], order[end]
        end += unknown
        known_left -= 1 - unknown
    s.bag.random = random
    return end


cdef inline bint draw_until_one_varies(Search* s) noexcept nogil:
    """Leave a column that varies in the node just after the known constants."""
    cdef int32_t* order = s.order
    cdef size_t at
    while s.n_constant < s.task.n_drawable and not is_set(s.task.stop):
        at = s.n_constant + random_below(&s.bag.random, s.task.n_drawable - s.n_constant)
        order[s.n_constant], order[at] = order[at], order[s.n_constant]
        if column_varies(s, order[s.n_constant]):
            return True
        s.n_constant += 1
    return False


cdef inline bint search_two_rows(Search* s) noexcept nogil:
    """A third of a regression tree's splits. Every column that varies gives the same gain."""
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
    if not draw_until_one_varies(s):
        return False
    if s.task.random_thresholds:
        s.random_cuts.seed = <uint32_t>random_bits(&s.bag.random)
    s.candidates[0] = first_candidate_of(s, s.order[s.n_constant])
    if s.task.packed == NULL:
        load_sparse(s, 0)
    else:
        keys[0] = dense_rank(s, &s.columns[s.order[s.n_constant]], rows[0].row)
        keys[LANES] = dense_rank(s, &s.columns[s.order[s.n_constant]], rows[1].row)
        s.batch.first_candidate = 0
        s.batch.low[0], s.batch.high[0] = min(keys[0], keys[LANES]), max(keys[0], keys[LANES])
        if s.candidates[0].gaps_first:
            put_gaps_first(s, 0, s.columns[s.candidates[0].column].gap_rank)
    s.best.candidate, s.best.cut = 0, s.batch.low[0]
    if s.task.random_thresholds:
        draw_cut(s, 0, 2)
        s.best.cut = s.random_cuts.cuts[0]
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
    cdef size_t end
    if not start_node(s):
        return False
    if s.task.packed == NULL:
        enter_sparse_node(s)
    if s.task.random_thresholds:
        s.random_cuts.seed = <uint32_t>random_bits(&s.bag.random)
    s.best.gain, s.batch.n_lanes = -1, 0
    end = draw_columns(s)
    search_columns(s, end)
    if s.n_constant == end and draw_until_one_varies(s):
        search_columns(s, s.n_constant + 1)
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

    cdef void start_tree(self, Bag* bag) noexcept nogil:
        cdef Search* s = &self.search
        cdef size_t i
        s.bag, s.columns = bag, bag.columns
        s.single_draws = s.task.counted and bag.weight == bag.n
        for i in range(s.task.n_drawable):
            s.order[i] = i if s.task.drawable == NULL else s.task.drawable[i]
        if s.position_of_row != NULL:
            s.subtree.end = 0
            memset(s.position_of_row, 0xFF, s.task.n_rows * sizeof(uint32_t))
            for i in range(bag.n):
                s.position_of_row[bag.samples[i].row] = i

    cdef bint split(self, const Node* node, Split* split) noexcept nogil:
        cdef Search* s = &self.search
        s.node, s.samples, s.n, s.n_constant = node, node.samples, node.n, node.n_constant
        if s.n == 2 and s.task.fast and s.path == AUTO and (
                # In extra trees a whole weight must draw the numbers that repeated rows would.
                not s.task.random_thresholds or s.samples[0].count + s.samples[1].count == 2):
            if not search_two_rows(s):
                return False
        elif not search_node(s):
            return False
        partition(s, split)
        return True
