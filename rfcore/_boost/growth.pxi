# Grows one tree, always splitting the leaf that gains most.

cdef void search_nodes(State* s, Node* counted, Node* derived) noexcept nogil:
    """Find the cuts of a node and, if it has their parent's histogram, of its sibling."""
    cdef size_t task, n_tasks = count_tasks(s)
    s.n_free -= 1
    counted.histogram = s.free_histograms[s.n_free]
    s.counted, s.derived = counted, derived
    share_out(&s.team, search_task, n_tasks, (counted.n_drawn + 200) * s.n_drawn)
    for task in range(n_tasks):
        if s.found[2 * task].gain > counted.cut.gain:
            counted.cut = s.found[2 * task]
        if derived != NULL and s.found[2 * task + 1].gain > derived.cut.gain:
            derived.cut = s.found[2 * task + 1]
    if derived != NULL:
        settle_cut(s, derived)
    settle_cut(s, counted)


cdef inline void release(State* s, Node* node) noexcept nogil:
    if node.histogram != NULL:
        s.free_histograms[s.n_free] = node.histogram
        s.n_free += 1
        node.histogram = NULL


cdef void settle_cut(State* s, Node* node) noexcept nogil:
    """Sum the cut's left side, and place what the node's rows leave open."""
    cdef Cut* cut = &node.cut
    s.gains[node - s.nodes] = cut.gain
    if not cut.gain > 0:
        release(s, node)
        return
    cdef Feature* feature = &s.features[cut.feature]
    cdef const int32_t* slots = node.histogram + feature.first_slot * s.n_lanes
    cdef const int32_t* gaps = slots + feature.n_bins * s.n_lanes
    cdef size_t bin, k, last = cut.bin
    for k in range(s.n_lanes):
        node.left[k] = gaps[k] * cut.gaps_left
        for bin in range(last + 1):
            node.left[k] += slots[bin * s.n_lanes + k]
    while last + 1 < feature.n_bins and not slots[(last + 1) * s.n_lanes]:
        last += 1
    if last + 1 == feature.n_bins:  # only gaps go right
        cut.bin = last
    elif not s.settings.random_cuts:
        cut.bin = (cut.bin + last) // 2
    if feature.codes != NULL:
        cut.gaps_left = feature.level_bins[feature.n_levels + 1] <= cut.bin
    elif not gaps[0]:
        cut.gaps_left = node.left[0] > node.totals[0] - node.left[0]
    if not s.n_free:  # the next search needs one, so this node's children will both be counted
        release(s, node)


cdef void divide_run(void* state, size_t part) noexcept nogil:
    """Keeps the rows' order, so that reading their bins moves forward through memory."""
    cdef State* s = <State*>state
    cdef Run run = s.parent.runs[part]
    cdef uint32_t* rows = s.order + run.start
    cdef uint32_t* right = s.spare + run.start
    cdef const uint8_t* bins = s.split_bins
    cdef const uint8_t* goes_right = s.goes_right
    cdef size_t i, n_right = 0
    cdef uint32_t row
    for i in range(run.n):
        row = rows[i]
        rows[i - n_right] = right[n_right] = row
        n_right += goes_right[bins[row]]
    memcpy(rows + run.n - n_right, right, n_right * sizeof(uint32_t))
    s.nodes[s.parent.child].runs[part] = Run(run.start, run.n - n_right)
    s.nodes[s.parent.child + 1].runs[part] = Run(run.start + run.n - n_right, n_right)


cdef void divide_rows(State* s, Node* node) noexcept nogil:
    cdef size_t bin, cell, j = node.cut.feature, n_bins = s.features[j].n_bins
    cdef uint8_t zero = s.zero_bins[j] if j < s.n_rare else 0
    s.parent, s.split_bins = node, s.spread if j < s.n_rare else s.features[j].bins
    if j < s.n_rare:
        for bin in range(n_bins):
            s.goes_right[bin ^ zero] = bin > node.cut.bin
        for cell in range(s.cell_start[j], s.cell_start[j + 1]):
            s.spread[s.cell_row[cell]] = s.cell_bin[cell] ^ zero
    else:
        memset(s.goes_right, 1, n_bins)
        memset(s.goes_right, 0, node.cut.bin + 1)
    s.goes_right[n_bins ^ zero] = not node.cut.gaps_left
    share_out(&s.team, divide_run, 2 * s.n_shards, node.n_rows)
    if j < s.n_rare:
        for cell in range(s.cell_start[j], s.cell_start[j + 1]):
            s.spread[s.cell_row[cell]] = 0


cdef void split_node(State* s, Node* node) noexcept nogil:
    cdef Node* left = &s.nodes[s.n_nodes]
    cdef Node* right = left + 1
    cdef size_t k, part
    memset(left, 0, 2 * sizeof(Node))
    s.gains[node - s.nodes] = s.gains[s.n_nodes] = s.gains[s.n_nodes + 1] = 0
    node.child = s.n_nodes
    s.n_nodes += 2
    divide_rows(s, node)
    for k in range(s.n_lanes):
        left.totals[k], right.totals[k] = node.left[k], node.totals[k] - node.left[k]
    for part in range(s.n_shards):
        left.n_drawn += left.runs[2 * part].n
        left.n_rows += left.runs[2 * part].n + left.runs[2 * part + 1].n
    right.n_drawn, right.n_rows = node.n_drawn - left.n_drawn, node.n_rows - left.n_rows
    left.depth = right.depth = node.depth + 1
    if s.constrained:
        pass_bounds(s, node, left.totals[1] / (<double>left.totals[0] + s.ridge),
                    right.totals[1] / (<double>right.totals[0] + s.ridge))


cdef void pass_bounds(State* s, const Node* node, double on_left, double on_right) noexcept nogil:
    """Below a cut on a constrained feature, the two sides' values stay apart at their middle."""
    cdef Node* left = &s.nodes[node.child]
    cdef Node* right = left + 1
    cdef int direction = s.features[node.cut.feature].direction
    cdef double middle = (max(node.low, min(node.high, on_left))
                          + max(node.low, min(node.high, on_right))) / 2
    left.low = right.low = node.low
    left.high = right.high = node.high
    if direction > 0:
        left.high = right.low = middle
    elif direction < 0:
        left.low = right.high = middle


cdef inline size_t best_leaf(State* s) noexcept nogil:
    cdef const int32_t* gains = <int32_t*>s.gains  # positive floats order as their bits do
    cdef int32_t top = 0
    cdef size_t i
    for i in range(s.n_nodes):
        top = max(top, gains[i])
    i = 0
    while gains[i] != top:
        i += 1
    return i


cdef void grow_tree(State* s) noexcept nogil:
    cdef Node* node
    cdef Node* small
    cdef Node* large
    cdef size_t i, most_nodes = 2 * s.settings.n_leaves - 1
    s.n_nodes = 1
    draw_bins(s)
    search_nodes(s, s.nodes, NULL)
    while s.n_nodes < most_nodes and not is_set(s.stop):
        i = best_leaf(s)
        if not s.gains[i] > 0:
            break
        node = &s.nodes[i]
        split_node(s, node)
        small, large = &s.nodes[node.child], &s.nodes[node.child + 1]
        if small.n_drawn > large.n_drawn:
            small, large = large, small
        if s.n_nodes == most_nodes or not may_split(s, large):
            release(s, node)
        elif node.histogram != NULL:
            large.histogram, node.histogram = node.histogram, NULL
            search_nodes(s, small, large)
        else:
            search_nodes(s, small, NULL)
            search_nodes(s, large, NULL)
    for i in range(s.n_nodes):
        release(s, &s.nodes[i])
