"""The split search of most forests: a dense table, whole weights, and Gini or squared error.

Its paths are in `_search/plain/`. It is compiled three times: also with AVX2, and with AVX-512.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs, sqrt
from libc.stdint cimport (
    INT32_MAX, INT32_MIN, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport (
    bit_length, bits_of, is_set, key_of, keyed, lowest_bit, position_of, prefetch_outer,
    scratch, sort_keyed, zeroed,
)
from rfcore._grow.problem cimport (
    FOLDS, NO_GAPS, NO_SPLIT, SPARE_SAMPLES, Bag, Column, Neighbours, Node, NodeSplitter, Problem,
    Sample, Split, Task, other_half, packed_rank, rank_in_row,
)
from rfcore._grow.value_keys cimport UNLISTED

cnp.import_array()

include "_search/lanes.pxi"
include "_search/general/state.pxi"
include "_search/state.pxi"
include "_search/node_sums.pxi"
include "_search/packed_rows.pxi"
include "_search/networks.pxi"
include "_search/sweep.pxi"
include "_search/candidates.pxi"
include "_search/splits.pxi"
include "_search/plain/across.pxi"
include "_search/plain/strips.pxi"
include "_search/plain/histograms.pxi"
include "_search/plain/groups.pxi"
include "_search/plain/rounds.pxi"
include "_search/checks.pxi"

cdef enum:
    PROBED_ROWS = 8
    GROUPED_ROWS = 64  # a larger node is faster alone, by histograms
    # A group takes as long however few of its lanes are used. So n nodes are faster alone if they
    # have n * LONE_ROWS rows each.
    LONE_ROWS = 384 / LANES


cdef inline void check_own_constants() noexcept nogil:
    require(<int>MOST_GROUPED <= <int>MOST_SORTED)
    require(<int>MOST_GROUPED << 2 * <int>FIELD_BITS - 1 <= 1 << 30)  # Group.classes
    require(<int>MOST_LIGHT_WEIGHT + 1 == 1 << <int>FIELD_BITS)
    require(<int>STRIP_STEP % <int>LANES == 0)
    require(<int>MOST_BINS == 32 * <int>OPEN_WORDS)
    require(<int>MOST_PLACED <= 1 << 7)  # sort_open_rows


cdef inline bint column_varies(Search* s, int32_t j) noexcept nogil:
    return dense_column_varies(s, j)


cdef inline size_t add_candidates(Search* s, int32_t column, size_t n) noexcept nogil:
    return add_both_sides(s, column, n)


cdef inline bint seem_constant(const Search* s, size_t n_candidates) noexcept nogil:
    """Whether a few rows agree in all candidates."""
    cdef const Column* column
    cdef size_t i, j, stride = s.n // PROBED_ROWS
    cdef int32_t first, differences = 0
    for j in range(n_candidates):
        column = &s.columns[s.candidates[j].column]
        first = packed_rank(s.task, column, s.samples[s.n - 1].row)
        for i in range(PROBED_ROWS):
            differences |= first ^ packed_rank(s.task, column, s.samples[i * stride].row)
        if differences:
            return False
    return True


cdef size_t draw_for_strips(Search* s) noexcept nogil:
    """Among flags a node often draws only constants. One pass then finds all the others."""
    if s.n == 2:
        return draw_for_pair(s)
    cdef size_t n = draw_candidates(s)
    if s.task.row_words <= LINE_WORDS * n and seem_constant(s, n):
        compare_rows(s)
        n = draw_candidates(s)
    return n


cdef void search_candidates(Search* s, Strips* strips, Histograms* h, size_t n) noexcept nogil:
    cdef size_t first = 0
    s.best.gain = -1
    while first < n and not is_set(s.task.stop):
        load_strips(s, strips, first, strips_that_fit(strips, s.n, n - first))
        search_strips(s, h, strips)
        first += strips.n


cdef void split_alone(Search* s, Strips* strips, Histograms* h, const Node* node,
                      Split* split) noexcept nogil:
    take_node(s, node)
    split.decrease = NO_SPLIT
    if not (sum_classes(s) if s.task.n_slots else sum_targets(s)):
        return
    search_candidates(s, strips, h, draw_for_strips(s))
    if s.best.gain < 0:
        search_candidates(s, strips, h, draw_until_one_varies(s, s.task.max_features))
    if s.best.gain < 0 or is_set(s.task.stop):
        return
    if s.best.candidate < strips.each[0].candidate:
        load_strips(s, strips, s.best.candidate, 1)
    partition_by_strip(s, &strips.each[s.best.candidate - strips.each[0].candidate], split)


@cython.final
cdef class Splitter(NodeSplitter):
    """One thread's split search, for nodes of up to `most_rows` distinct rows.

    Tests may name one of `PATHS`, which then searches every node that it can hold.
    """

    cdef Search search
    cdef Strips strips
    cdef Histograms histograms
    cdef Group* group
    cdef size_t lone_rows
    cdef list memory

    def __init__(self, Problem problem, size_t most_rows, str path="auto"):
        cdef Search* s = &self.search
        cdef const Task* task = &problem.task
        cdef list memory = [problem]
        self.memory, s.task, s.path = memory, task, PATHS[path]
        s.items = <uint64_t*>scratch(memory, most_rows * sizeof(uint64_t))
        s.spare_items = <uint64_t*>scratch(memory, most_rows * sizeof(uint64_t))
        # A sort key holds a rank and a position in 31 bits.
        s.position_bits = min(bit_length(MOST_GROUPED - 1), 31 - bit_length(task.max_rank))
        self.most_grouped = min(1 << s.position_bits, 0 if s.path == HISTOGRAMS else
                                <int>GROUPED_ROWS if s.path == AUTO else <int>MOST_GROUPED)
        self.lone_rows = 0 if s.path == SORTING else LONE_ROWS
        self.group = <Group*>zeroed(memory, sizeof(Group))
        reserve_candidates(s, memory)
        reserve_sums(s, memory, most_rows)
        reserve_strips(&self.strips, task, memory, most_rows)
        reserve_histograms(&self.histograms, task, memory)
        reserve_group(self.group, task, memory)

    cdef void enter(self, const Bag* bag, const Node* root) noexcept nogil:
        self.search.bag, self.search.columns = bag, bag.columns
        self.search.single_draws = bag.weight == bag.n

    cdef void split(self, const Node* nodes, size_t n, Split* splits) noexcept nogil:
        cdef Search* s = &self.search
        cdef size_t first, i, n_lanes
        cdef unsigned alone
        for first from 0 <= first < n by LANES:
            n_lanes = min(<size_t>LANES, n - first)
            alone = (<unsigned>2 << (n_lanes - 1)) - 1
            if nodes.n <= self.most_grouped and not 0 < n_lanes * self.lone_rows <= nodes.n:
                alone = split_group(s, self.group, nodes + first, n_lanes, splits + first)
            while alone:
                i = first + lowest_bit(alone)
                split_alone(s, &self.strips, &self.histograms, &nodes[i], &splits[i])
                alone &= alone - 1
