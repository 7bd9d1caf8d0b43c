"""A chain of trees, each fitted to what the scores so far leave of a loss."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysignf, fabsf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport (
    address, float_key, is_set, key_of, keyed, position_of, random_below, random_bits,
    random_fraction, scratch, sort_keyed, zeroed,
)
from rfcore._boost.losses cimport Loss, Residual, Rows

import numpy as np

cnp.import_array()

include "team.pxi"
include "state.pxi"
include "drawing.pxi"
include "merging.pxi"
include "ordering.pxi"
include "histograms.pxi"
include "cuts.pxi"
include "growth.pxi"
include "leaves.pxi"
include "audit.pxi"

cdef packed struct Record:
    int32_t feature, grade, child  # a leaf's feature is -1
    uint32_t n_drawn
    float weight, gain, level_threshold
    uint8_t gaps_left

RECORD = np.dtype([
    ("feature", "i4"), ("grade", "i4"), ("child", "i4"), ("n_drawn", "u4"), ("weight", "f4"),
    ("gain", "f4"), ("level_threshold", "f4"), ("gaps_left", "u1"),
])


@cython.final
cdef class Chain:
    """Trains on the rows that have weight, and keeps the `scores` of all rows up to date."""

    cdef State state
    cdef list memory
    cdef const uint8_t* usable
    cdef size_t n_usable, n_levels
    cdef float* thresholds
    cdef readonly object scores

    def __init__(self, bins, Loss loss, targets, weights, scores, settings, directions, usable,
                 stop, size_t histogram_bytes=32 << 20):
        """`directions` and `usable` are by column."""
        cdef State* s = &self.state
        cdef list memory = [loss]
        cdef size_t i, n = bins.n_rows, width = loss.width
        if not (len(targets) == len(weights) == n and scores.shape == (n, width)):
            raise ValueError("the targets, weights or scores do not fit the bins and the loss")
        if width > 1 and (directions.any() or not 0 <= targets.min() <= targets.max() < width):
            raise ValueError("several scores need codes of classes, and take no constraints")
        if settings.n_leaves < 1 or not 4 <= settings.least_bins <= settings.most_bins <= 255:
            raise ValueError("a tree needs a leaf, and 4 to 255 bins")
        self.memory, self.scores = memory, np.array(scores, float, order="C")
        s.team.state, s.loss, s.settings = s, <void*>loss, settings._asdict()
        s.stop = <uint8_t*>address(memory, stop, cnp.NPY_UINT8)
        s.n_rows, s.n_training = n, max(1, np.count_nonzero(weights))
        s.n_lanes = 2 if width == 1 else 4 if width <= 3 else MOST_LANES
        s.rows.width, s.blend[1] = width, 1
        s.rows.targets = <double*>address(memory, targets, cnp.NPY_FLOAT64)
        s.rows.weights = <float*>address(memory, weights.astype(np.float32), cnp.NPY_FLOAT32)
        s.rows.scores = <double*>cnp.PyArray_DATA(self.scores)
        s.rows.descents = <float*>scratch(memory, n * width * sizeof(float))
        s.rows.curvatures = <float*>scratch(memory, n * width * sizeof(float))
        s.n_shards = 1
        while s.n_shards < MOST_SHARDS and 2 * s.n_shards * SHARD_ROWS <= n:
            s.n_shards *= 2
        for i in range(s.n_shards):
            s.shards[i].first, s.shards[i].last = i * n // s.n_shards, (i + 1) * n // s.n_shards
        self.read_bins(bins, directions)
        self.usable = <uint8_t*>address(memory, usable[bins.columns].view(np.uint8), cnp.NPY_UINT8)
        self.n_usable = np.count_nonzero(usable[bins.columns])
        self.reserve(histogram_bytes)
        if loss.needs_room:
            s.room = <Residual*>scratch(memory, n * sizeof(Residual))

    cdef int read_bins(self, bins, directions) except -1:
        cdef State* s = &self.state
        cdef list memory = self.memory
        cdef const int64_t[::1] grade_start = bins.grade_start
        cdef const int8_t[::1] by_feature = directions[bins.columns].astype(np.int8)
        cdef uint16_t* dense = <uint16_t*>address(memory, bins.dense, cnp.NPY_UINT16)
        cdef int32_t* codes = <int32_t*>address(memory, bins.codes, cnp.NPY_INT32)
        cdef size_t j, n_numbers = len(bins.columns) - len(bins.codes)
        cdef Feature* feature
        level_ends = np.maximum(bins.level_counts, 0).cumsum()
        s.n_features, s.n_rare = len(bins.columns), len(bins.zero_bins)
        s.constrained = directions.any()
        self.n_levels = level_ends[len(level_ends) - 1]
        cdef uint8_t* own_bins = <uint8_t*>scratch(memory, (s.n_features - s.n_rare) * s.n_rows)
        s.features = <Feature*>zeroed(memory, s.n_features * sizeof(Feature))
        for j in range(s.n_features):
            feature = &s.features[j]
            feature.first_slot, feature.direction = s.n_slots, by_feature[j]
            feature.n_bins = grade_start[j + 1] - grade_start[j] - 1
            if j >= n_numbers:
                feature.codes = codes + (j - n_numbers) * s.n_rows
                feature.n_levels = bins.level_counts[bins.columns[j]]
                feature.is_cross_fitted = feature.n_levels > FEW_LEVELS and s.settings.row_share < 1
                if feature.is_cross_fitted:
                    s.settings.focus = 0  # or the undrawn rows would be those of small descents
                feature.first_level = level_ends[bins.columns[j]] - feature.n_levels
                feature.level_bins = <uint8_t*>scratch(memory, feature.n_levels + 2)
                feature.level_sums = <float*>scratch(memory, (feature.n_levels + 2) * 8)
                feature.level_order = <uint64_t*>scratch(memory, (feature.n_levels + 2) * 16)
            elif j >= s.n_rare:
                feature.grades = dense + (j - s.n_rare) * s.n_rows
                feature.n_grades, feature.shift = feature.n_bins, NO_SHIFT
                feature.n_bins = min(feature.n_bins, s.settings.most_bins)
            if j >= s.n_rare:
                feature.bins = own_bins + (j - s.n_rare) * s.n_rows
            s.n_slots += feature.n_bins + 1
        s.zero_bins = <uint8_t*>address(memory, bins.zero_bins, cnp.NPY_UINT8)
        s.cell_start = <int64_t*>address(memory, bins.cell_start, cnp.NPY_INT64)
        s.cell_row = <int32_t*>address(memory, bins.cell_row, cnp.NPY_INT32)
        s.cell_bin = <uint8_t*>address(memory, bins.cell_bin, cnp.NPY_UINT8)
        s.row_start = <int64_t*>address(memory, bins.row_start, cnp.NPY_INT64)
        s.row_slots = <uint32_t*>address(memory, bins.row_slots, cnp.NPY_UINT32)
        return 0

    cdef int reserve(self, size_t histogram_bytes) except -1:
        cdef State* s = &self.state
        cdef list memory = self.memory
        cdef size_t i, n = s.n_rows, n_nodes = 2 * s.settings.n_leaves
        cdef size_t size = (s.n_slots * s.n_lanes * sizeof(int32_t) // 64 + 1) * 64
        s.spread = <uint8_t*>zeroed(memory, n)
        s.order = <uint32_t*>scratch(memory, n * sizeof(uint32_t))
        s.spare = <uint32_t*>scratch(memory, n * sizeof(uint32_t))
        s.sizes = <float*>scratch(memory, n * sizeof(float))
        s.sketch = <float*>scratch(memory, n * s.n_lanes * sizeof(float) * (s.n_lanes > 2))
        s.lanes = <int32_t*>scratch(memory, n * s.n_lanes * sizeof(int32_t))
        s.lane_of = <int32_t*>zeroed(memory, s.rows.width * sizeof(int32_t))
        s.sign_of = <float*>scratch(memory, s.rows.width * sizeof(float))
        s.drawn = <int32_t*>scratch(memory, s.n_features * sizeof(int32_t))
        s.found = <Cut*>scratch(memory, 2 * (2 + s.n_features // GROUP) * sizeof(Cut))
        s.nodes = <Node*>scratch(memory, n_nodes * sizeof(Node))
        s.gains = <float*>scratch(memory, n_nodes * sizeof(float))
        s.values = <double*>zeroed(memory, n_nodes * s.rows.width * sizeof(double))
        self.thresholds = <float*>zeroed(memory, n_nodes * sizeof(float))
        s.n_free = max(2, min(s.settings.n_leaves + 1, histogram_bytes // size))
        s.free_histograms = <int32_t**>scratch(memory, s.n_free * sizeof(int32_t*))
        cdef char* histograms = <char*>scratch(memory, s.n_free * size)
        for i in range(s.n_free):
            s.free_histograms[i] = <int32_t*>(histograms + i * size)
        return 0

    def proven_gains(self):
        """By feature, what its cuts have gained on undrawn rows, if the settings ask for audits."""
        return np.array([self.state.features[j].proven for j in range(self.state.n_features)])

    def expect_help(self):
        """From now until the end of the next `grow`, a call of `help` takes part in it."""
        store(&self.state.team.is_open, 1)

    def help(self):
        with nogil:
            help_out(&self.state.team, self.state.stop)

    def grow(self, const uint64_t[::1] seeds):
        """A tree for each seed: the node counts, nodes, leaf values and level scores.

        If the stop flag is set, it returns early and the chain is of no more use.
        """
        cdef State* s = &self.state
        cdef size_t tree, n_trees = seeds.shape[0], n_nodes = 0, n_leaves = 0
        cdef size_t most_leaves = n_trees * s.settings.n_leaves
        counts, nodes = np.zeros(n_trees, np.int64), np.empty(2 * most_leaves, RECORD)
        values = np.empty((most_leaves, s.rows.width), np.float32)
        levels = np.zeros((n_trees, self.n_levels), np.int16)
        cdef int64_t* count_at = <int64_t*>cnp.PyArray_DATA(counts)
        cdef Record* node_at = <Record*>cnp.PyArray_DATA(nodes)
        cdef float* value_at = <float*>cnp.PyArray_DATA(values)
        cdef int16_t* level_at = <int16_t*>cnp.PyArray_DATA(levels)
        with nogil:
            for tree in range(n_trees):
                if is_set(s.stop):
                    break
                s.seed = seeds[tree]
                draw_rows(s)
                draw_features(s, self.usable, self.n_usable)
                grow_tree(s)
                if s.settings.audits:
                    audit_cuts(s)
                fit_leaves(s)
                self.record(node_at + n_nodes, value_at + n_leaves * s.rows.width,
                            level_at + tree * self.n_levels)
                count_at[tree] = s.n_nodes
                n_nodes += s.n_nodes
                n_leaves += (s.n_nodes + 1) // 2
            store(&s.team.is_open, 0)
        return counts, nodes[:n_nodes].copy(), values[:n_leaves].copy(), levels

    cdef void record(self, Record* records, float* values, int16_t* levels) noexcept nogil:
        cdef State* s = &self.state
        cdef double unit = s.curvature_scale / s.descent_scale / s.descent_scale / s.n_training
        cdef const Node* node
        cdef size_t i, k, grade
        for i in range(s.n_drawn_numbers, s.n_drawn):
            record_levels(s, s.drawn[i], levels, self.thresholds)
        for i in range(s.n_nodes):
            node = &s.nodes[i]
            if node.child:
                grade = last_grade(&s.features[node.cut.feature], node.cut.bin)
                records[i] = Record(node.cut.feature, grade, node.child, node.n_drawn, 0,
                                    unit * node.cut.gain, self.thresholds[i], node.cut.gaps_left)
                continue
            records[i] = Record(-1, 0, -1, node.n_drawn, node.weight, 0, 0, False)
            for k in range(s.rows.width):
                values[k] = s.values[i * s.rows.width + k]
            values += s.rows.width
