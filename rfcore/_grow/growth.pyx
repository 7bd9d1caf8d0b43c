"""Grows trees from their seeds: draw the rows, order category levels, split, prune, record."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, log, log1p, log2, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from rfcore._base.basics cimport (
    address, float_key, is_set, key_of, keyed, position_of, random_below, random_bits,
    random_fraction, scratch, sort_keyed, zeroed,
)
from rfcore._model.nodes cimport NarrowNode, PackedNode, WideNode, write_leaf, write_split
from rfcore._grow.problem cimport (
    ABSOLUTE_ERROR, FOLDS, GINI, NO_GAPS, SPARE_SAMPLES, SQUARED_ERROR, Bag, Column, Criterion,
    Node, NodeSplitter, Problem, Sample, Split, Task, Threshold, cell_at, level_score, midpoint,
    value_at, weight_of,
)
from rfcore._model.sampler cimport Sampler

import numpy as np

from rfcore._model.packing import column_bits, node_dtype

cnp.import_array()

cdef struct DraftNode:
    uint32_t start, n  # its samples in the bag
    uint32_t child  # 0 in a leaf
    int32_t column
    bint missing_left
    Threshold threshold
    double decrease

cdef struct Waiting:  # a split found in best-first growth and not yet made
    Split split
    uint32_t index

cdef struct Draft:
    DraftNode* nodes
    size_t n_nodes
    Node* pending
    # Impurity and values of every node, where they do not follow from those of the leaves.
    double* stats
    size_t n_stats

include "levels.pxi"
include "summaries.pxi"
include "pruning.pxi"
include "recording.pxi"


@cython.final
cdef class Grower:
    """One thread's tree grower, for batches of up to `most_trees`."""

    cdef const Task* task
    cdef Sampler sampler
    cdef NodeSplitter splitter
    cdef Bag bag
    cdef Draft draft
    cdef LevelOrder levels
    cdef Summary summary
    cdef Record record
    cdef Waiting* waiting
    cdef uint32_t* counts
    cdef double* balanced_weights
    cdef double* worth
    cdef bint narrow
    cdef size_t most_trees
    cdef list memory
    cdef dict arrays
    cdef tuple members

    def __init__(self, Problem problem, Sampler sampler, splitter_type, size_t most_trees,
                 bint keep_rows=False):
        cdef const Task* task = &problem.task
        cdef size_t n = sampler.most_rows
        cdef size_t n_leaves = max(1, min(n // task.min_leaf, task.max_leaves or n,
                                          <size_t>1 << min(task.max_depth, 31)))
        cdef list memory = [problem]
        self.task, self.sampler, self.memory, self.most_trees = task, sampler, memory, most_trees
        self.splitter = splitter_type(problem, n)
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
        reserve_summary(&self.summary, task, memory, n)
        self.reserve_draft(n_leaves)
        self.reserve_record(n, n_leaves)
        if keep_rows:
            self.members = np.empty(most_trees * n, np.uint32), np.empty(most_trees * n)
            self.record.member_row = <uint32_t*>cnp.PyArray_DATA(self.members[0])
            self.record.member_weight = <double*>cnp.PyArray_DATA(self.members[1])

    cdef reserve_draft(self, size_t n_leaves):
        cdef const Task* task = self.task
        cdef Draft* draft = &self.draft
        if task.criterion == ABSOLUTE_ERROR or task.monotonic != NULL:
            draft.n_stats = 1 + (task.n_slots or task.n_outputs)
        draft.nodes = <DraftNode*>scratch(self.memory, 2 * n_leaves * sizeof(DraftNode))
        draft.stats = <double*>scratch(self.memory, 2 * n_leaves * draft.n_stats * sizeof(double))
        draft.pending = <Node*>scratch(self.memory, (n_leaves + 1) * sizeof(Node))
        if task.max_leaves:
            self.waiting = <Waiting*>scratch(self.memory, (n_leaves + 1) * sizeof(Waiting))
        if task.ccp_alpha > 0:
            self.worth = <double*>scratch(self.memory, 2 * n_leaves * sizeof(double))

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
                node_counts[tree], counts[tree] = self.draft.n_nodes, record.n_decreases - before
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
        cdef Node root = self.start_tree(seed, &scores[0])
        root.lower, root.upper = lower, upper
        if not self.find_split(&root, &split):
            return None
        self.make_split(0, &split)
        return {
            "column": split.column,
            "threshold": threshold_of(self.draft.nodes, self.task, &self.bag),
            "missing_left": split.missing_left,
            "decrease": split.decrease,
            "left": counts_by_row(&split.left, self.task.n_rows),
            "right": counts_by_row(&split.right, self.task.n_rows),
            "level_scores": np.array(scores[:self.task.n_scores]),
        }

    cdef Node start_tree(self, uint64_t seed, float* level_scores) noexcept nogil:
        """Draw the tree's rows, order its category levels, and return its root."""
        cdef const Task* task = self.task
        self.fill_bag(seed)
        if task.n_level_slots:
            order_levels(&self.levels, task, &self.bag, level_scores)
        self.splitter.start_tree(&self.bag)
        cdef Node root = Node(self.bag.samples, self.bag.n, 0, 0, 0, -INFINITY, INFINITY)
        self.draft.n_nodes = 0
        self.add_node(&root)
        return root

    cdef bint grow_tree(self, uint64_t seed, float* level_scores) noexcept nogil:
        cdef const Task* task = self.task
        cdef Record* record = &self.record
        cdef Node root = self.start_tree(seed, level_scores)
        if is_set(task.stop):
            return False
        if task.max_leaves:
            self.grow_best_first(&root)
        else:
            self.grow_depth_first(root)
        if is_set(task.stop):
            return False
        if task.ccp_alpha > 0:
            prune(&self.draft, &self.bag, task.ccp_alpha * self.bag.weight, self.worth)
        if self.narrow:
            record_tree(record, <NarrowNode*>record.nodes + record.n_nodes, &self.draft, task,
                        &self.bag, &self.summary)
        else:
            record_tree(record, <WideNode*>record.nodes + record.n_nodes, &self.draft, task,
                        &self.bag, &self.summary)
        return True

    cdef void fill_bag(self, uint64_t seed) noexcept nogil:
        """List each drawn row once, with its count. Classes come grouped."""
        cdef const Task* task = self.task
        cdef Bag* bag = &self.bag
        cdef Sample* samples = bag.samples
        cdef size_t i, row, n = 0, n_drawn = 0
        self.sampler.count(seed, self.counts)
        bag.random = seed ^ 0x5851F42D4C957F2DULL  # a stream apart from the sample's
        bag.random = random_bits(&bag.random)
        if task.row_weights != NULL:
            for row in range(task.n_rows):
                self.counts[row] *= task.row_weights[row] > 0
        for i in range(task.n_rows):
            row = task.row_order[i] if task.row_order != NULL else i
            samples[n].row, samples[n].count = row, self.counts[row]
            if task.n_slots:
                samples[n].target.slot = task.slots[row * task.n_outputs]
            else:
                samples[n].target.value = task.targets[row * task.n_outputs]
            n += self.counts[row] > 0
            n_drawn += self.counts[row]
        bag.n, bag.weight = n, n_drawn
        if task.balance_each_tree:
            self.balance_classes()
        if bag.row_weights != NULL:
            bag.weight = 0
            for i in range(n):
                bag.weight += weight_of(bag, &samples[i])

    cdef void balance_classes(self) noexcept nogil:
        """Weigh rows so that the classes drawn for this tree count equally, output by output."""
        cdef const Task* task = self.task
        cdef Summary* summary = &self.summary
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

    cdef inline void add_node(self, Node* node) noexcept nogil:
        cdef Draft* draft = &self.draft
        cdef DraftNode* added = &draft.nodes[draft.n_nodes]
        node.index = draft.n_nodes
        draft.n_nodes += 1
        added.start, added.n, added.child = node.samples - self.bag.samples, node.n, 0
        if draft.n_stats:
            summarise_bounded(&self.summary, self.task, &self.bag, node,
                              draft.stats + node.index * draft.n_stats)

    cdef inline bint find_split(self, const Node* node, Split* split) noexcept nogil:
        cdef const Task* task = self.task
        return (node.n >= task.min_split and node.depth < task.max_depth
                and self.splitter.split(node, split)
                and split.decrease >= task.min_decrease * self.bag.weight * (1 - 1e-12))

    cdef inline void make_split(self, size_t index, Split* split) noexcept nogil:
        cdef DraftNode* parent = &self.draft.nodes[index]
        parent.child, parent.column = self.draft.n_nodes, split.column
        parent.threshold = split.threshold
        parent.missing_left, parent.decrease = split.missing_left, split.decrease
        self.add_node(&split.left)
        self.add_node(&split.right)

    cdef void grow_depth_first(self, Node node) noexcept nogil:
        cdef Node* pending = self.draft.pending
        cdef size_t n_pending = 1, min_split = self.task.min_split
        cdef Split split
        pending[0] = node
        while n_pending and not is_set(self.task.stop):
            n_pending -= 1
            if self.find_split(&pending[n_pending], &split):
                self.make_split(pending[n_pending].index, &split)
                pending[n_pending] = split.right
                n_pending += split.right.n >= min_split
                pending[n_pending] = split.left
                n_pending += split.left.n >= min_split

    cdef void grow_best_first(self, Node* root) noexcept nogil:
        cdef size_t n_waiting = self.enqueue(root, 0)
        cdef Waiting best
        while (n_waiting and self.draft.n_nodes < 2 * self.task.max_leaves - 1
               and not is_set(self.task.stop)):
            best = self.waiting[0]
            n_waiting -= 1
            sift_down(self.waiting, n_waiting)
            self.make_split(best.index, &best.split)
            n_waiting = self.enqueue(&best.split.left, n_waiting)
            n_waiting = self.enqueue(&best.split.right, n_waiting)

    cdef size_t enqueue(self, Node* node, size_t n_waiting) noexcept nogil:
        """Put the node's split, if any, in the heap of waiting splits. Returns the heap's size."""
        cdef Waiting* heap = self.waiting
        cdef Waiting found
        cdef size_t at = n_waiting
        node.n_constant = 0  # the list of constants holds only along one branch at a time
        if not self.find_split(node, &found.split):
            return n_waiting
        found.index = node.index
        while at and heap[(at - 1) // 2].split.decrease < found.split.decrease:
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
        heap[at] = found
        return n_waiting + 1


cdef object counts_by_row(const Node* node, size_t n_rows):
    cdef size_t i
    counts = np.zeros(n_rows, np.int64)
    for i in range(node.n):
        counts[node.samples[i].row] = node.samples[i].count
    return counts


cdef void sift_down(Waiting* heap, size_t n) noexcept nogil:
    """Fill the heap's empty top with the entry just past its `n` entries."""
    cdef size_t at = 0, child = 1
    while child < n:
        child += child + 1 < n and heap[child + 1].split.decrease > heap[child].split.decrease
        if heap[child].split.decrease <= heap[n].split.decrease:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = heap[n]
