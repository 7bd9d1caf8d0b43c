"""Sends one tree's out-of-bag rows through it, as they are and with columns shuffled."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport is_set, random_below, scratch, zeroed
from rfcore._model.one_tree cimport Tree, column_at, step, tree_at
from rfcore._model.routing cimport Block, Router, Source

import numpy as np

cnp.import_array()

cdef struct Reader:
    # The cells of one row at a time.
    Block block
    const char* cells
    int64_t row  # -1 before the first

cdef struct Detour:
    # With this group's cells from another row, the row at this place ends in this node.
    uint32_t group, place, node


def shuffle(uint32_t[::1] rows, uint64_t seed):
    """Fisher and Yates's shuffle, in place."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(1, rows.shape[0]):
            j = random_below(&seed, i + 1)
            rows[i], rows[j] = rows[j], rows[i]


@cython.final
cdef class Table:
    """Rows that any threads may read in any order. Dense ones need `load` first."""

    cdef Router router
    cdef Source source
    cdef Block dense
    cdef list memory

    def __init__(self, Router router, X):
        self.router, self.memory = router, [X]
        router.open_source(&self.source, X, self.memory)
        if self.source.row_start == NULL:
            router.reserve_block(&self.dense, len(X), self.memory)

    def load(self, size_t first, size_t last):
        """Convert these dense rows once, so that no tree pays for the columns it does not use."""
        cdef Block part = self.dense
        part.cells += first * part.row_bytes
        part.score_at += first * self.router.n_categories
        with nogil:
            self.router.load_block(&part, &self.source, first, last - first)

    cdef int open_reader(self, Reader* reader, list memory) except -1:
        self.router.reserve_block(&reader.block, 1, memory)
        memset(reader.block.cells, 0, reader.block.row_bytes)
        reader.cells, reader.row = reader.block.cells, -1
        return 0

    cdef void read(self, Reader* reader, size_t tree, size_t row) noexcept nogil:
        cdef uint32_t only_row = 0
        cdef size_t n_bytes = reader.block.row_bytes
        if self.source.row_start != NULL:
            self.read_sparse(reader, row)
            self.router.score_levels(&reader.block, tree, &only_row, 1)
        elif self.router.n_categories:  # each tree writes its own level scores, so on a copy
            memcpy(reader.block.cells, self.dense.cells + row * n_bytes, n_bytes)
            reader.block.score_at = self.dense.score_at + row * self.router.n_categories
            self.router.score_levels(&reader.block, tree, &only_row, 1)
        else:
            reader.cells = self.dense.cells + row * n_bytes

    cdef void read_sparse(self, Reader* reader, size_t row) noexcept nogil:
        """Time follows the stored cells, since `next_row` is shown the rows as neighbours."""
        cdef Source pair = self.source
        cdef const int64_t* starts = self.source.row_start
        cdef int64_t[3] bounds
        pair.row_start = bounds
        if reader.row >= 0:  # the old row, then an empty one
            bounds[0] = starts[reader.row]
            bounds[1] = bounds[2] = starts[reader.row + 1]
            self.router.next_row(&reader.block, &pair, 1, True)
        bounds[0] = bounds[1] = starts[row]
        bounds[2] = starts[row + 1]
        self.router.next_row(&reader.block, &pair, 1, True)
        reader.row = row

    def reach(self, size_t index, const uint32_t[::1] rows, const uint8_t[::1] stop):
        """The node where each of these rows ends in one tree."""
        cdef list memory = []
        cdef Tree tree = tree_at(self.router, index)
        cdef Reader reader
        cdef Py_ssize_t i
        cdef size_t node, following
        nodes = np.zeros(rows.shape[0], np.uint32)
        cdef uint32_t[::1] reached = nodes
        self.open_reader(&reader, memory)
        with nogil:
            for i in range(rows.shape[0]):
                if is_set(&stop[0]):
                    break
                self.read(&reader, index, rows[i])
                node, following = 0, step(&tree, 0, reader.cells)
                while following != node:
                    node, following = following, step(&tree, following, reader.cells)
                reached[i] = node
        return nodes

    def detours(self, size_t index, const uint32_t[::1] rows, const uint32_t[::1] group_of,
                uint32_t n_groups, const uint8_t[::1] stop):
        """Where rows end if each takes one group's cells from the row before it, in a circle.

        `group_of` gives each column's group, or `n_groups` for none. Returns the nodes of the rows
        as they are, and (group, place in `rows`, node) wherever a row ends in another one.
        """
        cdef list memory = []
        cdef Tree tree = tree_at(self.router, index)
        cdef Reader[2] readers
        cdef size_t i, n_new, n_found = 0, n_rows = rows.shape[0]
        cdef size_t room = min(n_groups, tree.n_nodes) + 1  # for one row's detours, and a spare
        cdef uint32_t* last_place = <uint32_t*>zeroed(memory, 4 * (<size_t>n_groups + 1))
        cdef uint32_t* walking = <uint32_t*>scratch(memory, 4 * room)
        nodes, found = np.zeros(n_rows, np.uint32), np.empty((4 * n_rows + room, 3), np.uint32)
        cdef uint32_t[::1] reached = nodes
        cdef uint32_t[:, ::1] listed = found
        cdef Detour* new
        cdef const char* own
        cdef const char* donor
        self.open_reader(&readers[0], memory)
        self.open_reader(&readers[1], memory)
        with nogil:
            self.read(&readers[1], index, rows[n_rows - 1])
            for i in range(n_rows):
                if is_set(&stop[0]):
                    break
                if n_found + room > <size_t>listed.shape[0]:
                    with gil:
                        found = np.concatenate([found, np.empty_like(found)])
                        listed = found
                self.read(&readers[i & 1], index, rows[i])
                own, donor = readers[i & 1].cells, readers[~i & 1].cells
                new = <Detour*>&listed[n_found, 0]
                last_place[n_groups] = i + 1
                n_new = start_detours(tree, own, donor, &group_of[0], i, last_place, new,
                                      &reached[i])
                finish_detours(tree, own, donor, &group_of[0], new, n_new, walking)
                n_found += n_new
        return nodes, found[:n_found]


cdef size_t start_detours(Tree tree, const char* own, const char* donor, const uint32_t* group_of,
                          uint32_t place, uint32_t* last_place, Detour* detours,
                          uint32_t* reached) noexcept nogil:
    """Walk a row's own path. A group leaves it at the first of its splits where `donor` differs.

    `last_place` is `place + 1` for the groups that have left. Returns their number.
    """
    cdef size_t node = 0, following = step(&tree, 0, own), other, n = 0
    cdef uint32_t group
    cdef bint leaves_here
    while following != node:
        group, other = group_of[column_at(&tree, node)], step(&tree, node, donor)
        leaves_here = (other != following) & (last_place[group] <= place)
        # Written either way, since a branch here would be a coin toss.
        detours[n].group, detours[n].place, detours[n].node = group, place, other
        last_place[group] = max(last_place[group], (place + 1) * <uint32_t>leaves_here)
        n += leaves_here
        node, following = following, step(&tree, following, own)
    reached[0] = node
    return n


cdef void finish_detours(Tree tree, const char* own, const char* donor, const uint32_t* group_of,
                         Detour* detours, size_t n, uint32_t* walking) noexcept nogil:
    """Walk one row's detours to their leaves, in turns, so that their loads overlap."""
    cdef const char* sources[2]
    cdef Detour* detour
    cdef size_t i, kept, node
    sources[0], sources[1] = own, donor
    for i in range(n):
        walking[i] = i
    while n:
        kept = 0
        for i in range(n):
            detour = &detours[walking[i]]
            node = detour.node
            detour.node = step(
                &tree, node, sources[group_of[column_at(&tree, node)] == detour.group])
            walking[kept] = walking[i]
            kept += detour.node != node
        n = kept
