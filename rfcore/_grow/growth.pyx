"""Grows trees from their seeds: draw the rows, order category levels, split, prune, record."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, log, log1p, log2, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from rfcore._base.basics cimport (
    address, bit_length, float_key, is_set, key_of, keyed, lowest_bit, position_of,
    prefetch_outer, random_below, random_bits, random_fraction, scratch, sort_keyed, zeroed,
)
from rfcore._model.nodes cimport NarrowNode, PackedNode, WideNode, write_leaf, write_split
from rfcore._grow.problem cimport (
    ABSOLUTE_ERROR, FOLDS, GINI, GROUP_NODES, NO_GAPS, SPARE_SAMPLES, SQUARED_ERROR, Bag, Column,
    Criterion, Node, NodeSplitter, Problem, Sample, Split, Task, Threshold, cell_at, level_score,
    midpoint, other_half, value_at, weight_of,
)
from rfcore._model.sampler cimport Sampler

import numpy as np

from rfcore._model.packing import column_bits, node_dtype

cnp.import_array()

cpdef enum:
    LEAST_LENT_ROWS = 2048  # such a branch takes several times as long as waking a thread

include "levels.pxi"
include "summaries.pxi"
include "draft.pxi"
include "crew.pxi"
include "branches.pxi"
include "pruning.pxi"
include "recording.pxi"


@cython.final
cdef class Grower:
    """One thread's tree grower, for batches of up to `most_trees`."""

    cdef const Task* task
    cdef Sampler sampler
    cdef Brancher brancher
    cdef Bag bag
    cdef Draft draft
    cdef LevelOrder levels
    cdef Record record
    cdef uint32_t* counts
    cdef double* balanced_weights
    cdef double* worth
    cdef bint narrow
    cdef size_t most_trees
    cdef list memory
    cdef dict arrays
    cdef tuple members

    def __init__(self, Brancher brancher, Sampler sampler, size_t most_trees, bint keep_rows=False):
        cdef const Task* task = brancher.task
        cdef size_t n = sampler.most_rows, n_leaves = most_splits(task, n, 0) + 1
        cdef list memory = []
        assert n <= brancher.most_rows
        self.task, self.sampler, self.memory, self.most_trees = task, sampler, memory, most_trees
        self.brancher, self.draft.bag = brancher, &self.bag
        self.bag.half = n + SPARE_SAMPLES
        self.bag.samples = <Sample*>zeroed(
            memory, 2 * self.bag.half * sizeof(Sample) + task.n_rows * sizeof(uint32_t))
        self.counts = <uint32_t*>(self.bag.samples + self.bag.half)  # free until the first split
        self.bag.columns = <Column*>task.columns
        self.bag.row_weights = task.row_weights
        if task.balance_each_tree:
            self.balanced_weights = <double*>scratch(memory, task.n_rows * sizeof(double))
            self.bag.row_weights = self.balanced_weights
        if task.n_level_slots:
            reserve_levels(&self.levels, task, memory, n)
            self.bag.columns = <Column*>scratch(memory, task.n_columns * sizeof(Column))
            memcpy(self.bag.columns, task.columns, task.n_columns * sizeof(Column))
            self.bag.level_ranks, self.bag.level_values = self.levels.ranks, self.levels.values
            self.bag.row_folds = self.levels.row_folds
        reserve_draft(&self.draft, task, memory, n)
        if task.ccp_alpha > 0:
            self.worth = <double*>scratch(memory, n_leaves * sizeof(double))
        self.reserve_record(n, n_leaves)
        if keep_rows:
            self.members = np.empty(most_trees * n, np.uint32), np.empty(most_trees * n)
            self.record.member_row = <uint32_t*>cnp.PyArray_DATA(self.members[0])
            self.record.member_weight = <double*>cnp.PyArray_DATA(self.members[1])

    cdef reserve_record(self, size_t n_rows, size_t n_leaves):
        """Room for the largest trees possible. Pages that stay untouched cost nothing."""
        cdef const Task* task = self.task
        cdef Record* record = &self.record
        cdef size_t leaves = self.most_trees * n_leaves
        cdef size_t voting = leaves if task.n_slots else 0
        cdef size_t shares = min(voting * task.n_slots,
                                 self.most_trees * max(n_rows * task.n_outputs, 2 * n_leaves)) + 1
        cdef size_t decreases = self.most_trees * min(n_leaves, task.n_columns)
        dtype = node_dtype(task.n_columns, 2 * n_leaves - 1, task.float32_values)
        self.narrow, self.arrays = dtype.itemsize == sizeof(NarrowNode), {}
        record.column_bits = column_bits(task.n_columns)
        record.nodes = self.output("nodes", 2 * leaves, dtype)
        record.node_stats = <double*>self.output(
            "node_stats", (2 * leaves if self.draft.n_stats else 0,
                           1 + (task.n_slots or task.n_outputs)))
        record.leaf_rows = <uint32_t*>self.output("leaf_rows", leaves, np.uint32)
        record.leaf_weight = <double*>self.output("leaf_weight", leaves)
        record.leaf_impurity = <double*>self.output("leaf_impurity", leaves - voting)
        record.leaf_value = <double*>self.output("leaf_value", (leaves - voting, task.n_outputs))
        record.leaf_classes = <uint32_t*>self.output("leaf_classes", voting, np.uint32)
        record.share_slot = <int32_t*>self.output("share_slot", shares, np.int32)
        record.share_value = <double*>self.output("share_value", shares)
        record.decrease_column = <int32_t*>self.output("decrease_column", decreases, np.int32)
        record.decrease_value = <double*>self.output("decrease_value", decreases)
        record.decrease_by_column = <double*>zeroed(self.memory, task.n_columns * sizeof(double))

    cdef void* output(self, str name, shape, dtype=float) except NULL:
        self.arrays[name] = np.empty(shape, dtype)
        return cnp.PyArray_DATA(self.arrays[name])

    def grow(self, const uint64_t[::1] seeds):
        """Return the fields of `Trees` for these seeds; incomplete if the fit was stopped.

        The next call overwrites them.
        """
        cdef Record* record = &self.record
        cdef size_t tree, before, n_trees = min(<size_t>seeds.shape[0], self.most_trees)
        fields = {
            "seeds": np.array(seeds),
            "node_counts": np.zeros(n_trees, np.int64),
            "decrease_counts": np.zeros(n_trees, np.int64),
            "level_scores": np.empty((n_trees, self.task.n_scores), np.float32),
        }
        cdef list held = []
        cdef int64_t* node_counts = <int64_t*>address(held, fields["node_counts"], cnp.NPY_INT64)
        cdef int64_t* counts = <int64_t*>address(held, fields["decrease_counts"], cnp.NPY_INT64)
        cdef float* scores = <float*>address(held, fields["level_scores"], cnp.NPY_FLOAT32)
        record.n_nodes = record.n_leaves = record.n_shares = record.n_decreases = 0
        record.n_members = 0
        with nogil:
            for tree in range(n_trees):
                before = record.n_decreases
                if not self.grow_tree(seeds[tree], scores + tree * self.task.n_scores):
                    break
                node_counts[tree] = 2 * self.draft.n_splits + 1
                counts[tree] = record.n_decreases - before
        fields["stat_counts"] = fields["node_counts"] * (self.draft.n_stats > 0)
        for name, array in self.arrays.items():
            used = (record.n_nodes if name.startswith("node") else
                    record.n_leaves if name.startswith("leaf") else
                    record.n_shares if name.startswith("share") else record.n_decreases)
            fields[name] = array[:used]
        if self.members:
            fields["members"] = tuple([each[:record.n_members] for each in self.members])
        return fields

    def split_root(self, uint64_t seed, double lower=-INFINITY, double upper=INFINITY):
        """One node's search, for tests: the split of this tree's rows, or None for a leaf.

        `lower` and `upper` bound the children's values under monotonic constraints.
        """
        cdef float[::1] scores = np.empty(self.task.n_scores + 1, np.float32)
        cdef Split split
        cdef Node left, right, root = self.start_tree(seed, &scores[0])
        root.lower, root.upper = lower, upper
        if not self.brancher.may_split(&root):
            return None
        self.brancher.splitter.enter(&self.bag, &root)
        self.brancher.splitter.split(&root, 1, &split)
        if split.decrease < 0:
            return None
        describe_children(self.task, &self.bag, &root, &split, &left, &right)
        return {
            "column": split.column,
            "threshold": threshold_of(self.task, &self.bag, split.column, split.threshold),
            "missing_left": split.missing_left,
            "decrease": split.decrease,
            "left": counts_by_row(&left, self.task.n_rows),
            "right": counts_by_row(&right, self.task.n_rows),
            "level_scores": np.array(scores[:self.task.n_scores]),
        }

    cdef Node start_tree(self, uint64_t seed, float* level_scores) noexcept nogil:
        """Draw the tree's rows, order its category levels, and return its root."""
        cdef const Task* task = self.task
        self.fill_bag(seed)
        if task.n_level_slots and not is_set(task.stop):
            order_levels(&self.levels, task, &self.bag, level_scores)
        return Node(self.bag.samples, self.bag.n, 0, random_bits(&self.bag.random), 0, -INFINITY,
                    INFINITY)

    cdef bint grow_tree(self, uint64_t seed, float* level_scores) noexcept nogil:
        cdef const Task* task = self.task
        cdef Record* record = &self.record
        cdef Node root = self.start_tree(seed, level_scores)
        if is_set(task.stop):
            return False
        self.brancher.grow_tree(&self.draft, root)
        if is_set(task.stop):
            return False
        if task.ccp_alpha > 0:
            prune(&self.draft, task.ccp_alpha * self.bag.weight, self.worth)
        number_splits(&self.draft)
        if self.narrow:
            record_tree(record, <NarrowNode*>record.nodes + record.n_nodes, &self.draft, task,
                        &self.brancher.summary)
        else:
            record_tree(record, <WideNode*>record.nodes + record.n_nodes, &self.draft, task,
                        &self.brancher.summary)
        return True

    cdef void fill_bag(self, uint64_t seed) noexcept nogil:
        """List each drawn row once, with its count. Classes come grouped."""
        cdef const Task* task = self.task
        cdef Bag* bag = &self.bag
        cdef Sample* samples = bag.samples
        cdef const uint32_t* counts = self.counts
        cdef const int32_t* order = task.row_order
        cdef size_t i, row, count, n = 0, n_drawn = 0
        self.sampler.count(seed, self.counts, task.stop)
        bag.random = seed ^ 0x5851F42D4C957F2DULL  # a stream apart from the sample's
        bag.random = random_bits(&bag.random)
        if task.row_weights != NULL:
            for row in range(task.n_rows):
                self.counts[row] *= task.row_weights[row] > 0
        for i in range(task.n_rows):
            row = order[i] if order != NULL else i
            count = counts[row]
            samples[n].row, samples[n].count = row, count
            n += count > 0
            n_drawn += count
        for i in range(n if task.n_slots else 0):
            samples[i].target.slot = task.slots[samples[i].row * task.n_outputs]
        for i in range(0 if task.n_slots else n):
            samples[i].target.value = task.targets[samples[i].row * task.n_outputs]
        bag.n, bag.weight = n, n_drawn
        if task.balance_each_tree and not is_set(task.stop):
            self.balance_classes()
        if bag.row_weights != NULL:
            bag.weight = 0
            for i in range(n):
                bag.weight += weight_of(bag, &samples[i])

    cdef void balance_classes(self) noexcept nogil:
        """Weigh rows so that the classes drawn for this tree count equally, output by output."""
        cdef const Task* task = self.task
        cdef Summary* summary = &self.brancher.summary
        cdef size_t i, k, row, n_present
        cdef double largest
        for i in range(self.bag.n):
            row = self.bag.samples[i].row
            self.balanced_weights[row] = task.row_weights[row] if task.row_weights != NULL else 1
        summarise_classes(summary, task, &self.bag, self.bag.samples, self.bag.n)
        for k in range(task.n_outputs):
            n_present, largest = 0, 0
            for i in range(<size_t>task.first_slot[k], <size_t>task.first_slot[k + 1]):
                n_present += summary.values[i] > 0
            for i in range(self.bag.n):
                row = self.bag.samples[i].row
                self.balanced_weights[row] /= (
                    n_present * summary.values[task.slots[row * task.n_outputs + k]])
                largest = max(largest, self.balanced_weights[row])
            if k:
                self.keep_weights_in_range(largest)

    cdef void keep_weights_in_range(self, double largest) noexcept nogil:
        """A product over many outputs would leave the range that `training_weights` allows."""
        cdef double scale = 1 if 1e-30 < largest < 1e30 else 1 / largest
        cdef double* weight
        cdef size_t i
        for i in range(self.bag.n):
            weight = &self.balanced_weights[self.bag.samples[i].row]
            weight[0] = max(weight[0], largest * 1e-100) * scale


cdef object counts_by_row(const Node* node, size_t n_rows):
    cdef size_t i
    counts = np.zeros(n_rows, np.int64)
    for i in range(node.n):
        counts[node.samples[i].row] = node.samples[i].count
    return counts
