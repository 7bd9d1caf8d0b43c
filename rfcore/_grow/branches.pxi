# The order in which nodes are split.
#
# Large nodes go depth first. Small ones wait on shelves, by size, until they make a group: the
# search then fills its lanes with several nodes, and its loops run to lengths that the processor
# can foresee.

cdef enum:
    N_SHELVES = 36  # shelf 0 takes leaves, and is never read
    SHELF_ROOM = 3 * GROUP_NODES  # under one group, and the children of another
    MOST_STACKED = 34  # the smaller child goes first, so each entry at least halves the rows

cdef struct Waiting:  # a split found in best-first growth and not yet made
    Node node
    Split split


cdef inline size_t shelf_for(size_t n_rows) noexcept nogil:
    """Four shelves to each doubling of the rows."""
    cdef size_t shift = bit_length((n_rows - 1) >> 3)
    return 4 * shift + ((n_rows - 1) >> shift)


@cython.final
cdef class Brancher:
    """One thread's means to grow branches of up to `most_rows`, in its own trees or in others'."""

    cdef const Task* task
    cdef Crew crew
    cdef NodeSplitter splitter
    cdef size_t most_rows
    cdef Hand hand
    cdef Summary summary
    cdef Draft* draft
    cdef Slots room  # that is still free
    cdef Node[MOST_STACKED] stack
    cdef size_t n_stacked
    cdef Node* shelves
    cdef size_t[N_SHELVES] n_shelved
    cdef uint64_t full_shelves  # a bit for each that holds a group
    cdef Waiting* waiting
    cdef list memory

    def __init__(self, Problem problem, splitter_type, size_t most_rows, Crew crew):
        cdef const Task* task = &problem.task
        self.task, self.crew, self.most_rows, self.memory = task, crew, most_rows, [problem]
        self.splitter = splitter_type(problem, most_rows)
        assert shelf_for(max(1, self.splitter.most_grouped)) < N_SHELVES
        self.shelves = <Node*>scratch(self.memory, N_SHELVES * SHELF_ROOM * sizeof(Node))
        reserve_summary(&self.summary, task, self.memory, most_rows)
        if task.max_leaves:
            self.waiting = <Waiting*>scratch(
                self.memory, (most_splits(task, most_rows, 0) + 2) * sizeof(Waiting))
        self.hand.asleep = new_lock()
        PyThread_acquire_lock(self.hand.asleep, WAIT_LOCK)

    def __dealloc__(self):
        if self.hand.asleep != NULL:
            PyThread_release_lock(self.hand.asleep)
            PyThread_free_lock(self.hand.asleep)

    def help(self):
        """Grow branches of other threads' trees, until all the crew's batches have ended."""
        with nogil:
            self.help_until(&self.crew.n_batches)

    cdef void help_until(self, const size_t* count) noexcept nogil:
        while self.crew.wait(&self.hand, count):
            self.grow_branch(self.hand.branch)
            self.crew.count_down(&self.hand.branch.draft.n_lent)

    cdef void grow_tree(self, Draft* draft, Node root) noexcept nogil:
        self.draft, draft.n_branches = draft, 1
        self.add_node(&root)
        self.grow_branch(Branch(draft, root, Slots(1, 1 + most_splits(self.task, root.n, 0)), 0))
        self.help_until(&draft.n_lent)

    cdef void grow_branch(self, Branch branch) noexcept nogil:
        self.draft, self.room = branch.draft, branch.room
        self.splitter.enter(branch.draft.bag, &branch.root)
        if self.task.max_leaves:
            self.grow_best_first(&branch.root)
        else:
            self.grow_by_size(&branch.root)
        branch.draft.branches[branch.number] = Slots(branch.room.first, self.room.first)
        look_up_thresholds(branch.draft, self.task, branch.draft.branches[branch.number])

    cdef inline bint may_split(self, const Node* node) noexcept nogil:
        """Rows are grouped by class, so the first and last tell whether they are all of one."""
        cdef const Task* task = self.task
        cdef bint worthwhile = (node.n >= task.min_split) & (node.depth < task.max_depth)
        if task.n_slots and task.n_outputs == 1:
            worthwhile &= node.samples[0].target.slot != node.samples[node.n - 1].target.slot
        return worthwhile

    cdef inline bint is_worth_making(self, const Split* split) noexcept nogil:
        return split.decrease >= self.task.min_decrease * self.draft.bag.weight * (1 - 1e-12)

    cdef inline void add_node(self, const Node* node) noexcept nogil:
        cdef Draft* draft = self.draft
        side_at(draft, node.index)[0] = Side(node.samples - draft.bag.samples, node.n, 0)
        if draft.n_stats:
            summarise_bounded(&self.summary, self.task, draft.bag, node,
                              draft.stats + node.index * draft.n_stats)

    cdef inline void make_split(self, const Node* parent, const Split* split, Node* left,
                                Node* right) noexcept nogil:
        cdef size_t slot = self.room.first
        cdef Fork* fork = &self.draft.forks[slot]
        self.room.first += 1
        side_at(self.draft, parent.index).fork = slot
        fork.column, fork.missing_left = split.column, split.missing_left
        fork.threshold, fork.decrease = split.threshold, split.decrease
        describe_children(self.task, self.draft.bag, parent, split, left, right)
        left.index, right.index = 2 * slot, 2 * slot + 1
        self.add_node(left)
        self.add_node(right)

    cdef inline void shelve(self, const Node* node) noexcept nogil:
        cdef size_t shelf = shelf_for(node.n) & -<size_t>self.may_split(node)
        self.shelves[shelf * SHELF_ROOM + self.n_shelved[shelf]] = node[0]
        self.n_shelved[shelf] += shelf != 0
        self.full_shelves |= <uint64_t>(self.n_shelved[shelf] >= GROUP_NODES) << shelf

    cdef void put_aside(self, const Node* node) noexcept nogil:
        if node.n <= self.splitter.most_grouped:
            self.shelve(node)
        elif self.may_split(node):
            self.stack[self.n_stacked] = node[0]
            self.n_stacked += 1

    cdef void grow_by_size(self, const Node* root) noexcept nogil:
        """Full shelves go first, the smallest nodes before others, so that none overflows."""
        cdef size_t top = N_SHELVES - 1
        self.n_stacked = self.full_shelves = 0
        memset(self.n_shelved, 0, sizeof(self.n_shelved))
        self.put_aside(root)
        while top and not is_set(self.task.stop):
            if self.full_shelves:
                self.split_group(lowest_bit(self.full_shelves))
            elif self.n_stacked:
                self.split_large_node()
            elif self.n_shelved[top]:
                self.fill_from_below(top)
                self.split_group(top)
            else:
                top -= 1

    cdef inline void fill_from_below(self, size_t shelf) noexcept nogil:
        """The last groups take nodes down to half their size, rather than leave lanes idle."""
        cdef size_t lower
        for lower in reversed(range(max(shelf, <size_t>5) - 4, shelf)):
            while self.n_shelved[lower] and self.n_shelved[shelf] < GROUP_NODES:
                self.n_shelved[lower] -= 1
                self.shelves[shelf * SHELF_ROOM + self.n_shelved[shelf]] = self.shelves[
                    lower * SHELF_ROOM + self.n_shelved[lower]]
                self.n_shelved[shelf] += 1

    cdef void split_group(self, size_t shelf) noexcept nogil:
        cdef Split[GROUP_NODES] splits
        cdef Node[2 * GROUP_NODES] children
        cdef size_t i, n_children = 0, n = min(self.n_shelved[shelf], <size_t>GROUP_NODES)
        self.n_shelved[shelf] -= n
        self.full_shelves &= ~(<uint64_t>(self.n_shelved[shelf] < GROUP_NODES) << shelf)
        cdef const Node* group = self.shelves + shelf * SHELF_ROOM + self.n_shelved[shelf]
        self.splitter.split(group, n, splits)
        for i in range(n):
            if self.is_worth_making(&splits[i]):
                self.make_split(&group[i], &splits[i], &children[n_children],
                                &children[n_children + 1])
                n_children += 2
        for i in range(n_children if shelf > shelf_for(2) else 0):
            self.shelve(&children[i])

    cdef void split_large_node(self) noexcept nogil:
        cdef Node[2] children
        cdef Split split
        if is_set(&self.crew.any_idle):
            self.lend_largest()
        self.n_stacked -= 1
        self.splitter.split(&self.stack[self.n_stacked], 1, &split)
        if self.is_worth_making(&split):
            self.make_split(&self.stack[self.n_stacked], &split, &children[0], &children[1])
            self.put_aside(&children[children[0].n < children[1].n])
            self.put_aside(&children[children[0].n >= children[1].n])

    cdef void lend_largest(self) noexcept nogil:
        """Only if enough stays here: a long chain of nodes must not pass from thread to thread."""
        cdef const Node* node = &self.stack[0]
        if self.n_stacked < 2 or self.stack[1].n < LEAST_LENT_ROWS:
            return
        cdef size_t first = self.room.end - most_splits(self.task, node.n, node.depth)
        if self.crew.lend(Branch(self.draft, node[0], Slots(first, self.room.end), 0)):
            self.room.end = first
            self.n_stacked -= 1
            memmove(self.stack, &self.stack[1], self.n_stacked * sizeof(Node))

    cdef void grow_best_first(self, const Node* root) noexcept nogil:
        cdef size_t n_waiting = self.enqueue(root, 0)
        cdef Node left, right
        while n_waiting and self.room.first < self.room.end and not is_set(self.task.stop):
            self.make_split(&self.waiting.node, &self.waiting.split, &left, &right)
            n_waiting -= 1
            sift_down(self.waiting, n_waiting)
            n_waiting = self.enqueue(&right, self.enqueue(&left, n_waiting))

    cdef size_t enqueue(self, const Node* node, size_t n_waiting) noexcept nogil:
        """Put the node's split, if any, in the heap of waiting splits. Returns the heap's size."""
        cdef Waiting* heap = self.waiting
        cdef Split split
        cdef size_t at = n_waiting
        if not self.may_split(node):
            return n_waiting
        self.splitter.split(node, 1, &split)
        if not self.is_worth_making(&split):
            return n_waiting
        while at and heap[(at - 1) // 2].split.decrease < split.decrease:
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
        heap[at].node, heap[at].split = node[0], split
        return n_waiting + 1


cdef inline void describe_children(const Task* task, const Bag* bag, const Node* parent,
                                   const Split* split, Node* left, Node* right) noexcept nogil:
    cdef Sample* moved = other_half(bag, parent.samples)
    cdef uint64_t random = parent.random
    left.samples, left.n = moved, split.n_below
    right.samples, right.n = moved + split.n_below, parent.n - split.n_below
    if split.below_goes_right:
        left.samples, left.n, right.samples, right.n = right.samples, right.n, moved, left.n
    left.depth = right.depth = parent.depth + 1
    left.random = random_bits(&random)
    right.random = random_bits(&random)
    left.lower = right.lower = parent.lower
    left.upper = right.upper = parent.upper
    if split.direction > 0:
        left.upper = right.lower = split.middle
    elif split.direction < 0:
        left.lower = right.upper = split.middle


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
