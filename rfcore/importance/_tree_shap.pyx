"""Path-dependent Shapley values, in one pass over a tree for a block of rows.

Take a leaf of value v, and for each column j on its path let z_j be the share of the training
weight that follows the path at j's splits, and o_j 1 if the row follows it at all of them, else 0.
With f_j(t) = z_j (1 - t) + o_j t, the leaf gives column i

    v * integral over [0, 1] of  (o_i - z_i) / f_i(t) * product over j of f_j(t)  dt.

The product is the chance of reaching the leaf when each column is known with probability t, so it
stays within [0, 1] at any depth. It is carried down the tree at the points of a quadrature rule,
and its sums with v are carried back up. Each edge credits its column with the sum below it, times
the change that the edge makes to (o - z) / f; along a path these changes add up to the factor
above. For o = 0 that factor is -1 / (1 - t), so nothing is ever divided by a small z.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from rfcore._base.basics cimport address, bit_length, is_set, scratch, zeroed
from rfcore._model.one_tree cimport (
    Tree, column_at, left_of, read_leaf, share_weight, step, tree_at,
)
from rfcore._model.routing cimport Block, Router, Source

cnp.import_array()

cdef enum:
    MOST_ROWS = 32  # that walk together and share an edge's divisions

BLOCK_ROWS = MOST_ROWS

# Comsubtotals the walk twice. Without its loops over rows, a single row takes half the time.
ctypedef char OneRow
ctypedef fused RowCount:
    OneRow
    size_t

cdef struct Edge:
    # The way into a node. The path holds one for each depth, and a neutral one at the root.
    size_t node, column
    size_t earlier  # the depth of the path's last edge on the same column, or 0
    size_t subtotal  # the one that gets the node's sums
    int n_done  # children
    double share  # z, with the earlier edges on the column

cdef struct Subtotal:
    # A subtree's sums, for the slots that it holds: few, if there are many classes.
    double* sums  # [slot, point, row]
    uint8_t* holds  # by slot
    int32_t* slots
    size_t n_slots


def describe_trees(Router router, size_t first, size_t last, size_t most_nodes,
                   const double[::1] leaf_weight, double[::1] shares, uint8_t[::1] right_first,
                   double[:, ::1] expected, int64_t[:, ::1] extents):
    """Fill the last four arrays, which do not depend on the row, for these trees."""
    cdef list memory = []
    cdef size_t index, start
    cdef uint32_t* counts = <uint32_t*>scratch(memory, 4 * most_nodes)
    cdef double* chances = <double*>scratch(memory, 8 * most_nodes)
    cdef uint32_t* uses = <uint32_t*>zeroed(memory, 4 * router.n_columns)
    cdef int32_t* slots = <int32_t*>scratch(memory, 4 * router.width)
    cdef double* values = <double*>scratch(memory, 8 * router.width)
    cdef Tree tree
    with nogil:
        for index in range(first, last):
            tree, start = tree_at(router, index), router.node_start[index]
            share_weight(router, &tree, &leaf_weight[0], &shares[start])
            order_children(&tree, counts, &right_first[start])
            measure_paths(&tree, counts, uses, &extents[index, 0], &extents[index, 1])
            add_expected(router, &tree, &shares[start], chances, slots, values, &expected[index, 0])


cdef void order_children(const Tree* tree, uint32_t* sizes, uint8_t* right_first) noexcept nogil:
    """The larger child goes first, so that at most log2(nodes) sums wait for a sibling."""
    cdef Py_ssize_t node, left
    for node in range(<Py_ssize_t>tree.n_nodes - 1, -1, -1):
        left, sizes[node] = left_of(tree, node), 1
        if left != node:
            sizes[node] = sizes[left] + sizes[left + 1]
            right_first[node] = sizes[left + 1] > sizes[left]


cdef void measure_paths(const Tree* tree, uint32_t* path, uint32_t* uses, int64_t* most_splits,
                        int64_t* most_columns) noexcept nogil:
    """The most splits and the most distinct columns on a path. `uses` starts and ends as zeros."""
    cdef int64_t depth = 0, n_columns = 0
    cdef size_t column, node = 0
    while True:
        while left_of(tree, node) != node:
            column = column_at(tree, node)
            n_columns += uses[column] == 0
            uses[column] += 1
            path[depth], node = node, left_of(tree, node)
            depth += 1
        most_splits[0] = max(most_splits[0], depth)
        most_columns[0] = max(most_columns[0], n_columns)
        while depth and node != left_of(tree, path[depth - 1]):
            depth -= 1
            node = path[depth]
            column = column_at(tree, node)
            uses[column] -= 1
            n_columns -= uses[column] == 0
        if depth == 0:
            return
        node += 1


cdef void add_expected(Router router, const Tree* tree, const double* shares, double* chances,
                       int32_t* slots, double* values, double* expected) noexcept nogil:
    cdef size_t node, left, k
    chances[0] = 1
    for node in range(tree.n_nodes):
        left = left_of(tree, node)
        if left != node:
            chances[left] = chances[node] * shares[left]
            chances[left + 1] = chances[node] * shares[left + 1]
            continue
        for k in range(read_leaf(router, router.leaf_at(tree.index, node), slots, values)):
            expected[slots[k]] += chances[node] * values[k]


@cython.final
cdef class Explainer:
    """One thread's memory. Rows are the innermost axis, and never mix."""

    cdef Router router
    cdef list memory
    cdef Source source
    cdef Block block
    cdef const uint8_t* stop
    cdef size_t block_rows, n_sources
    cdef const int32_t* sources  # by tree column, the user's column that plays for it
    # By node or by tree, for the whole forest.
    cdef const double* shares
    cdef const uint8_t* right_first
    cdef const double* expected
    cdef const int64_t* rule_bounds  # [tree, (first, last)] in the next two
    cdef const double* all_points
    cdef const double* all_weights
    cdef bint two_classes  # then the first one's values are minus the second's
    # The tree and rows in hand.
    cdef Tree tree
    cdef size_t n_rows, n_points
    cdef const double* points
    cdef double* out
    # The path, by depth.
    cdef Edge* path
    cdef double* follows  # [depth, row]: o
    cdef double* inverses  # [depth, point]: 1 / f where o is 1
    cdef double* products  # [depth, point, row], times the point's weight
    cdef size_t* last_edge  # by column: its greatest depth on the path, or 0
    cdef Subtotal* subtotals
    cdef int32_t* leaf_slots
    cdef double* leaf_values

    def __init__(self, Router router, X, sources, shares, right_first, expected, points, weights,
                 rule_bounds, size_t most_nodes, size_t most_splits, size_t most_points,
                 size_t block_rows, stop):
        cdef list memory = [X]
        cdef size_t n_edges = most_splits + 1, n_points = most_points
        self.router, self.memory, self.block_rows = router, memory, block_rows
        router.open_source(&self.source, X, memory)
        router.reserve_block(&self.block, block_rows, memory)
        self.stop = <uint8_t*>address(memory, stop, cnp.NPY_UINT8)
        self.sources = <int32_t*>address(memory, sources, cnp.NPY_INT32)
        self.shares = <double*>address(memory, shares, cnp.NPY_FLOAT64)
        self.right_first = <uint8_t*>address(memory, right_first, cnp.NPY_UINT8)
        self.expected = <double*>address(memory, expected, cnp.NPY_FLOAT64)
        self.rule_bounds = <int64_t*>address(memory, rule_bounds, cnp.NPY_INT64)
        self.all_points = <double*>address(memory, points, cnp.NPY_FLOAT64)
        self.all_weights = <double*>address(memory, weights, cnp.NPY_FLOAT64)
        self.two_classes = router.leaf_value == NULL and router.n_outputs == 1 and router.width == 2
        self.path = <Edge*>scratch(memory, sizeof(Edge) * n_edges)
        self.follows = <double*>scratch(memory, 8 * n_edges * block_rows)
        self.inverses = <double*>scratch(memory, 8 * n_edges * n_points)
        self.products = <double*>scratch(memory, 8 * n_edges * n_points * block_rows)
        self.last_edge = <size_t*>zeroed(memory, sizeof(size_t) * router.n_columns)
        self.leaf_slots = <int32_t*>scratch(memory, 4 * router.width)
        self.leaf_values = <double*>scratch(memory, 8 * router.width)
        self.reserve_subtotals(bit_length(most_nodes), n_points * block_rows)

    cdef int reserve_subtotals(self, size_t n_subtotals, size_t n_cells) except -1:
        cdef size_t i, width = self.router.width
        self.subtotals = <Subtotal*>zeroed(self.memory, sizeof(Subtotal) * n_subtotals)
        for i in range(n_subtotals):
            self.subtotals[i].sums = <double*>scratch(self.memory, 8 * width * n_cells)
            self.subtotals[i].holds = <uint8_t*>zeroed(self.memory, width)
            self.subtotals[i].slots = <int32_t*>scratch(self.memory, 4 * width)
        return 0

    def explain(self, size_t first, size_t last, double[:, :, ::1] out):
        """Add the values of up to `block_rows` rows to zeros in `out`: rows x columns x width."""
        cdef uint32_t[MOST_ROWS] rows
        cdef size_t i
        if not 0 < last - first <= min(self.block_rows, <size_t>MOST_ROWS):
            raise ValueError("the rows do not fit in a block")
        self.n_rows, self.out, self.n_sources = last - first, &out[first, 0, 0], out.shape[1]
        with nogil:
            for i in range(self.n_rows):
                rows[i] = i
            self.router.load_block(&self.block, &self.source, first, self.n_rows)
            for i in range(self.router.n_trees):
                if is_set(self.stop):
                    break
                self.router.score_levels(&self.block, i, rows, self.n_rows)
                self.start(i)
                if self.n_rows == 1:
                    self.walk(<OneRow>1)
                else:
                    self.walk(self.n_rows)

    cdef void start(self, size_t tree) noexcept nogil:
        cdef size_t point, row, first = self.rule_bounds[2 * tree], n_rows = self.n_rows
        self.tree = tree_at(self.router, tree)
        self.points = self.all_points + first
        self.n_points = self.rule_bounds[2 * tree + 1] - first
        self.path[0] = Edge(node=0, column=0, earlier=0, subtotal=0, n_done=0, share=1)
        for row in range(n_rows):
            self.follows[row] = 1
        for point in range(self.n_points):
            self.inverses[point] = 1
            for row in range(n_rows):
                self.products[point * n_rows + row] = (
                    self.all_weights[first + point] / self.router.n_trees)

    cdef void walk(self, RowCount count) noexcept nogil:
        """Depth first, with `path` as the stack."""
        cdef size_t n_rows = 1 if RowCount is OneRow else count
        cdef size_t depth = 0
        cdef Edge* edge
        cdef bint at_leaf
        while not is_set(self.stop):
            edge = &self.path[depth]
            at_leaf = left_of(&self.tree, edge.node) == edge.node
            if not at_leaf and edge.n_done < 2:
                depth += 1
                self.enter(depth, count)
                self.multiply(depth, count)
                continue
            if depth == 0:
                clear(&self.subtotals[0])
                return
            if at_leaf:
                self.sum_leaf(depth, count)
            self.credit(depth, count)
            self.last_edge[edge.column] = edge.earlier
            depth -= 1
            if self.path[depth].n_done:
                merge(&self.subtotals[edge.subtotal - 1], &self.subtotals[edge.subtotal],
                      self.n_points * n_rows)
            self.path[depth].n_done += 1

    cdef void enter(self, size_t depth, RowCount count) noexcept nogil:
        """Add the edge to the next child of the node above, and find the rows that follow it."""
        cdef size_t n_rows = 1 if RowCount is OneRow else count
        cdef Tree tree = self.tree
        cdef const Edge* above = &self.path[depth - 1]
        cdef size_t start = self.router.node_start[tree.index], parent = above.node
        cdef size_t is_right = self.right_first[start + parent] ^ above.n_done
        cdef size_t child = left_of(&tree, parent) + is_right
        cdef size_t column = self.sources[column_at(&tree, parent)]
        cdef size_t row, earlier = self.last_edge[column]
        cdef double* follows = self.follows + depth * n_rows
        cdef const double* followed = self.follows + earlier * n_rows
        self.last_edge[column] = depth
        self.path[depth] = Edge(
            node=child, column=column, earlier=earlier, subtotal=above.subtotal + above.n_done,
            n_done=0, share=self.path[earlier].share * self.shares[start + child])
        for row in range(n_rows):
            follows[row] = followed[row] * (
                step(&tree, parent, self.block.cells + row * self.block.row_bytes) == child)

    cdef void multiply(self, size_t depth, RowCount count) noexcept nogil:
        """Replace the column's earlier factor in the product by the new one."""
        cdef size_t n_rows = 1 if RowCount is OneRow else count
        cdef const Edge* edge = &self.path[depth]
        cdef size_t point, row, n_points = self.n_points
        cdef double share = self.shares[self.router.node_start[self.tree.index] + edge.node]
        cdef double t, unknown, inverse, if_left_here, if_following
        cdef double[MOST_ROWS] follows, followed, if_left_before
        cdef const double* above = self.products + (depth - 1) * n_points * n_rows
        cdef double* products = self.products + depth * n_points * n_rows
        for row in range(n_rows):
            follows[row] = self.follows[depth * n_rows + row]
            followed[row] = self.follows[edge.earlier * n_rows + row]
            if_left_before[row] = (1 - followed[row]) * share
        for point in range(n_points):
            t, inverse = self.points[point], self.inverses[edge.earlier * n_points + point]
            unknown = edge.share * (1 - t)
            self.inverses[depth * n_points + point] = 1 / (unknown + t)
            if_left_here, if_following = unknown * inverse, t * inverse
            for row in range(n_rows):
                products[row] = above[row] * (
                    if_left_before[row] + followed[row] * if_left_here
                    + follows[row] * if_following)
            above, products = above + n_rows, products + n_rows

    cdef void sum_leaf(self, size_t depth, RowCount count) noexcept nogil:
        cdef size_t n_rows = 1 if RowCount is OneRow else count
        cdef Subtotal* subtotal = &self.subtotals[self.path[depth].subtotal]
        cdef size_t k, i, n_cells = self.n_points * n_rows
        cdef int64_t leaf = self.router.leaf_at(self.tree.index, self.path[depth].node)
        cdef const double* products = self.products + depth * n_cells
        cdef double* sums
        cdef double value
        cdef int32_t slot
        for k in range(read_leaf(self.router, leaf, self.leaf_slots, self.leaf_values)):
            slot, value = self.leaf_slots[k], self.leaf_values[k]
            if self.two_classes and slot == 0:
                continue
            if self.router.leaf_value != NULL:  # an offset changes no value, but costs digits
                value -= self.expected[self.tree.index * self.router.width + slot]
            sums = hold(subtotal, slot, n_cells)
            for i in range(n_cells):
                sums[i] = value * products[i]

    cdef void credit(self, size_t depth, RowCount count) noexcept nogil:
        """Give the edge's column its part of the sums below."""
        cdef size_t n_rows = 1 if RowCount is OneRow else count
        cdef const Edge* edge = &self.path[depth]
        cdef const Subtotal* subtotal = &self.subtotals[edge.subtotal]
        cdef size_t k, point, row, n_points = self.n_points
        cdef size_t width = self.router.width, stride = self.n_sources * width
        cdef double before, if_following, if_leaving, gain
        cdef double earlier_share = self.path[edge.earlier].share
        cdef double[MOST_ROWS] following, leaving
        cdef const double* follows = self.follows + depth * n_rows
        cdef const double* followed = self.follows + edge.earlier * n_rows
        cdef const double* sums
        cdef double* out
        for k in range(subtotal.n_slots):
            sums = subtotal.sums + subtotal.slots[k] * n_points * n_rows
            for row in range(n_rows):
                following[row] = leaving[row] = 0
            for point in range(n_points):
                before = (1 - earlier_share) * self.inverses[edge.earlier * n_points + point]
                if_following = (1 - edge.share) * self.inverses[depth * n_points + point] - before
                if_leaving = -1 / (1 - self.points[point]) - before
                for row in range(n_rows):
                    following[row] += sums[row] * if_following
                    leaving[row] += sums[row] * if_leaving
                sums += n_rows
            out = self.out + edge.column * width + subtotal.slots[k]
            for row in range(n_rows):
                gain = follows[row] * following[row] + (followed[row] - follows[row]) * leaving[row]
                out[row * stride] += gain
                if self.two_classes:
                    (out - 1)[row * stride] -= gain


cdef inline double* hold(Subtotal* subtotal, int32_t slot, size_t n_cells) noexcept nogil:
    """Add a slot to the subtotal. Its sums are still to be written."""
    subtotal.holds[slot], subtotal.slots[subtotal.n_slots] = True, slot
    subtotal.n_slots += 1
    return subtotal.sums + slot * n_cells


cdef inline void clear(Subtotal* subtotal) noexcept nogil:
    cdef size_t k
    for k in range(subtotal.n_slots):
        subtotal.holds[subtotal.slots[k]] = False
    subtotal.n_slots = 0


cdef inline void merge(Subtotal* subtotal, Subtotal* other, size_t n_cells) noexcept nogil:
    """Move `other` onto `subtotal`."""
    cdef size_t k, i
    cdef int32_t slot
    cdef double* sums
    cdef const double* added
    for k in range(other.n_slots):
        slot = other.slots[k]
        sums, added = subtotal.sums + slot * n_cells, other.sums + slot * n_cells
        if subtotal.holds[slot]:
            for i in range(n_cells):
                sums[i] += added[i]
        else:
            memcpy(hold(subtotal, slot, n_cells), added, 8 * n_cells)
    clear(other)
