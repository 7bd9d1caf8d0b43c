# Small nodes, a group at a time. Each lane holds one node, and a step takes one row of each, so
# nothing waits for a sum across lanes, and no branch depends on one node.
#
# This file reads the nodes' rows, lists their candidates and moves the rows. rounds.pxi finds each
# candidate's best cut. A node with fewer rows than the longest repeats its last, with no weight.

cdef enum:
    MOST_GROUPED = 128  # rows
    MOST_HELD_WORDS = 12  # of a packed row
    N_HALVES = LANES / REAL_LANES
    FIELD_BITS = 12  # for a weight up to MOST_LIGHT_WEIGHT

cdef struct Step:  # one row of each node; the last four are its `Sample`
    Keys place  # in the bag
    Keys row, count, low_bits, high_bits

cdef struct Queue:  # candidates, node after node
    size_t n
    int32_t* owners
    int32_t* columns
    int32_t* gaps_first
    double* gains  # of each one's best cut; negative without any
    double* cuts  # the sort key of the last row on the left

cdef struct Group:
    size_t n_nodes, longest
    Keys n_rows, weight
    Step* steps
    # Short packed rows are held whole, which is quicker than reading them for each candidate.
    size_t n_words  # a multiple of 4; 0 if they are not held
    Keys* words  # [step, word]
    Keys[MOST_HELD_WORDS] differences  # the bits in which a node's rows differ
    double* pairs  # regression: [step, node, (weight, amount)]
    Keys* classes  # by step: the class's number in the node, its total, and the row's weight
    size_t most_classes
    double[2 * LANES] totals  # by node: W, and T or the sum of the classes' T**2
    double[LANES] gain_unit
    int32_t* drawn  # [node, draw]
    Queue queue
    int64_t[LANES] best_gain  # a double's bits, which keep the order of those from 0 up
    int32_t[LANES] best_entry
    # One round of candidates, by step.
    Keys* keys
    Keys* picks
    Keys* marks
    Keys* sums
    Keys has_gaps


cdef int reserve_group(Group* g, const Task* task, list memory) except -1:
    cdef size_t size = (MOST_GROUPED + 1) * sizeof(Keys)
    cdef size_t n_entries = LANES * (2 * task.max_features + 3)
    if not task.tight and task.row_words <= min(<size_t>MOST_HELD_WORDS, 4 + 2 * task.max_features):
        g.n_words = round_up(task.row_words, 4)
    g.steps = <Step*>scratch(memory, MOST_GROUPED * sizeof(Step))
    g.words = <Keys*>scratch(memory, g.n_words * size)
    g.pairs, g.classes = <double*>scratch(memory, 4 * size), <Keys*>scratch(memory, size)
    g.keys, g.picks = <Keys*>zeroed(memory, size), <Keys*>scratch(memory, size)
    g.marks, g.sums = <Keys*>scratch(memory, size), <Keys*>zeroed(memory, 3 * size)
    g.drawn = <int32_t*>scratch(memory, LANES * task.max_features * sizeof(int32_t))
    g.queue.owners = <int32_t*>zeroed(memory, n_entries * sizeof(int32_t))
    g.queue.columns = <int32_t*>zeroed(memory, n_entries * sizeof(int32_t))
    g.queue.gaps_first = <int32_t*>zeroed(memory, n_entries * sizeof(int32_t))
    g.queue.gains = <double*>zeroed(memory, n_entries * sizeof(double))
    g.queue.cuts = <double*>zeroed(memory, n_entries * sizeof(double))
    return 0


cdef inline int32_t in_lane(const Keys* keys, size_t lane) noexcept nogil:
    return (<const int32_t*>keys)[lane]


cdef void read_samples(const Search* s, Group* g, const Node* nodes, size_t n) noexcept nogil:
    """Idle lanes repeat the last node."""
    cdef int32_t[LANES] starts, sizes
    cdef const Sample* samples = s.bag.samples
    cdef Step* steps = g.steps
    cdef size_t i
    for i in range(LANES):
        starts[i], sizes[i] = nodes[min(i, n - 1)].samples - samples, nodes[min(i, n - 1)].n
    cdef Keys n_rows = keys_at(sizes), weight = keys_all(0)
    cdef size_t longest = keys_highest(n_rows)
    for i in range(longest):
        steps[i].place = <Keys>(<Words>keys_at(starts) + <Words>keys_min(keys_all(i), n_rows - 1))
    for i in range(longest):
        keys_from_table(samples, sizeof(Sample), <int32_t*>&steps[i].place, &steps[i].row)
        steps[i].count &= keys_less(keys_all(i), n_rows)
        weight += steps[i].count
    g.n_nodes, g.longest, g.n_rows, g.weight = n, longest, n_rows, weight


cdef void read_words(const Task* task, Group* g) noexcept nogil:
    cdef size_t i, j, first, n_words = g.n_words, row_bytes = 4 * task.row_words
    cdef const int32_t* packed = task.packed
    cdef Keys[4] differences
    cdef Keys* words
    for first from 0 <= first < n_words by 4:
        for j in range(4):
            differences[j] = keys_all(0)
        for i in range(g.longest):
            words = g.words + i * n_words + first
            keys_from_table(packed + first, row_bytes, <int32_t*>&g.steps[i].row, words)
            for j in range(4):
                differences[j] |= words[j] ^ g.words[first + j]
        for j in range(4):
            g.differences[first + j] = differences[j]


cdef void prefetch_group(const Task* task, const Group* g) noexcept nogil:
    """A round reads the rows of only a few nodes, and would wait for them a few at a time."""
    cdef size_t i, lane
    for i in range(g.longest):
        for lane in range(g.n_nodes):
            prefetch_row(task.packed + in_lane(&g.steps[i].row, lane) * task.row_words,
                         task.row_words)


cdef inline Reals targets_at(const Step* step, size_t lane) noexcept nogil:
    return reals_from_halves(<int32_t*>&step.low_bits + lane, <int32_t*>&step.high_bits + lane)


cdef unsigned round_targets(Group* g) noexcept nogil:
    """`sum_targets` for light nodes, to the same bits. Returns a bit for each that is pure."""
    cdef Reals[N_HALVES] centre, widest, scale, total
    cdef Reals weight, count, amount, zero = reals_all(0)
    cdef const Step* steps = g.steps
    cdef double* pairs = g.pairs
    cdef size_t i, half, longest = g.longest
    cdef unsigned pure = 0
    for half in range(N_HALVES):
        centre[half], widest[half], total[half] = targets_at(steps, half * REAL_LANES), zero, zero
    for i in range(1, longest):
        for half in range(N_HALVES):
            amount = targets_at(&steps[i], half * REAL_LANES) - centre[half]
            widest[half] = reals_max(reals_abs(amount), widest[half])
    for half in range(N_HALVES):
        weight = reals_from(<int32_t*>&g.weight + half * REAL_LANES, 0)
        scale[half] = reals_all(SUM_BUDGET / 2) / reals_max(weight * widest[half],
                                                            reals_all(LEAST_SPREAD))
        scale[half] = reals_if_less(zero, widest[half], scale[half], reals_all(1))
        pure |= reals_bits_at_most(widest[half], zero) << half * REAL_LANES
        store_reals(g.gain_unit + half * REAL_LANES,
                    reals_all(1) / (weight * scale[half] * scale[half]))
    for i in range(longest):
        for half in range(N_HALVES):
            count = reals_from(<int32_t*>&steps[i].count + half * REAL_LANES, 0)
            amount = whole_amounts(count, targets_at(&steps[i], half * REAL_LANES) - centre[half],
                                   scale[half])
            reals_store_pairs(pairs + 2 * (i * LANES + half * REAL_LANES), count, amount)
            total[half] += amount
    for half in range(N_HALVES):
        reals_store_pairs(g.totals + 2 * half * REAL_LANES,
                          reals_from(<int32_t*>&g.weight + half * REAL_LANES, 0), total[half])
    return pure


cdef unsigned total_classes(Group* g, Keys is_light) noexcept nogil:
    """Rows are grouped by class: sum each run forwards, and hand its total back to its rows.
    Returns a bit for each node that is pure."""
    cdef const Step* steps = g.steps
    cdef Keys* classes = g.classes
    cdef Keys slot = steps.low_bits | steps.high_bits
    cdef Keys same, count, later, number = keys_all(0), total = number, squares = number
    cdef Reals weight
    cdef size_t i, lane
    for i in range(g.longest):
        later = steps[i].low_bits | steps[i].high_bits
        same, slot, count = keys_equal(later, slot), later, steps[i].count & is_light
        number += same + 1
        total = (total & same) + count
        classes[i] = (number << <int>FIELD_BITS | total) << <int>FIELD_BITS | count
    later = classes[g.longest - 1]
    for i in reversed(range(g.longest)):
        count = classes[i] & <int32_t>MOST_LIGHT_WEIGHT
        later = keys_if(keys_equal((classes[i] ^ later) >> 2 * <int>FIELD_BITS, keys_all(0)),
                        later, classes[i]) & ~<int32_t>MOST_LIGHT_WEIGHT
        classes[i] = later | count
        squares += count * (later >> <int>FIELD_BITS & <int32_t>MOST_LIGHT_WEIGHT)
    g.most_classes, g.sums[0] = keys_highest(number) + 1, squares
    for lane from 0 <= lane < LANES by REAL_LANES:
        weight = reals_from(<int32_t*>&g.weight + lane, 0)
        reals_store_pairs(g.totals + 2 * lane, weight, reals_from(<int32_t*>g.sums + lane, 0))
        store_reals(g.gain_unit + lane, reals_all(1) / weight)
    return keys_bits(keys_equal(number, keys_all(0)))


cdef inline bint lane_may_vary(const Search* s, const Group* g, size_t lane,
                               int32_t j) noexcept nogil:
    cdef const Column* column = &s.columns[j]
    cdef int32_t bits = in_lane(g.differences, (column.byte >> 2) * LANES + lane)
    return (bits >> column.shift & column.mask | column.has_folds) != 0


cdef inline size_t enqueue(const Search* s, Queue* queue, size_t n, size_t lane, int32_t column,
                           bint any_gaps) noexcept nogil:
    """Write a column's candidates from place `n`, and count them."""
    queue.owners[n], queue.columns[n] = lane, column
    if not any_gaps:
        return 1
    queue.owners[n + 1], queue.columns[n + 1] = lane, column
    queue.gaps_first[n], queue.gaps_first[n + 1] = 0, -1
    return 1 + (s.columns[column].gap_rank != NO_GAPS)


cdef size_t enqueue_first_varying(Search* s, Group* g, size_t n, size_t lane,
                                  uint64_t random) noexcept nogil:
    cdef size_t n_drawn = 0, n_entries = 0
    cdef int32_t column
    while n_entries == 0 and n_drawn < s.task.n_drawable:
        column = draw_column(s, &random, n_drawn)
        n_drawn += 1
        n_entries = enqueue(s, &g.queue, n, lane, column, s.task.any_gaps) * lane_may_vary(
            s, g, lane, column)
    restore_order(s, n_drawn)
    return n_entries


cdef inline void list_candidates(Search* s, Group* g, const Node* nodes, unsigned lanes,
                                 bint held, bint any_gaps) noexcept nogil:
    """The rule of candidates.pxi, as far as `differences` tells which columns vary. All nodes
    draw first, so that no draw waits for the look at a column."""
    cdef Queue queue = g.queue
    cdef size_t i, lane, start, n = 0
    cdef size_t wanted = s.task.max_features if g.longest > 2 else min(s.task.max_features, 2)
    cdef int32_t* drawn = g.drawn
    cdef uint64_t random
    for lane in range(g.n_nodes):
        random = nodes[lane].random
        for i in range(wanted):
            drawn[lane * wanted + i] = draw_column(s, &random, i)
        restore_order(s, wanted)
    while lanes:
        lane, start = lowest_bit(lanes), n
        lanes &= lanes - 1
        for i in range(lane * wanted, (lane + 1) * wanted):
            n += enqueue(s, &queue, n, lane, drawn[i], any_gaps) * <size_t>(
                not held or lane_may_vary(s, g, lane, drawn[i]))
        if n == start:
            n += enqueue_first_varying(s, g, n, lane, nodes[lane].random)
        n = min(n, start + 1 | -<size_t>(nodes[lane].n > 2))
    g.queue.n = n


cdef void list_further_candidates(Search* s, Group* g, const Node* nodes,
                                  unsigned lanes) noexcept nogil:
    """For the nodes without a split so far, whose candidates may all have been constant."""
    cdef size_t i, lane
    for lane in range(g.n_nodes):
        if lanes >> lane & (g.best_gain[lane] < 0):
            take_node(s, &nodes[lane])
            for i in range(draw_for_pair(s) if s.n == 2 else
                           draw_until_one_varies(s, s.task.max_features)):
                g.queue.owners[g.queue.n], g.queue.columns[g.queue.n] = lane, s.candidates[i].column
                g.queue.gaps_first[g.queue.n] = -s.candidates[i].gaps_first
                g.queue.n += 1


cdef inline void search_queue(Search* s, Group* g, size_t first) noexcept nogil:
    """Leave each node its best entry from `first` on. The earliest wins a tie."""
    cdef size_t entry
    cdef int64_t gain, better, best = -1
    cdef int32_t winner = 0, owner, last_owner = -1
    for entry from first <= entry < g.queue.n by LANES:
        if is_set(s.task.stop):
            return
        search_round(s, g, entry, min(<size_t>LANES, g.queue.n - entry))
    for entry in range(first, g.queue.n):
        owner, gain = g.queue.owners[entry], bits_of(g.queue.gains[entry])
        best |= -<int64_t>(owner != last_owner)
        better = -<int64_t>(gain > best)
        best ^= (best ^ gain) & better
        winner ^= (winner ^ <int32_t>entry) & <int32_t>better
        g.best_gain[owner], g.best_entry[owner], last_owner = best, winner, owner


cdef inline void move_samples(Sample* samples, const Group* g, size_t n_nodes) noexcept nogil:
    cdef const uint32_t* sources
    cdef const uint32_t* places
    cdef const Step* steps = g.steps
    cdef const Keys* picks = g.picks
    cdef size_t i, lane
    for i in range(g.longest):
        sources, places = <uint32_t*>&steps[i].place, <uint32_t*>&picks[i]
        for lane in range(n_nodes):
            memcpy(samples + places[lane], samples + sources[lane], sizeof(Sample))


cdef void partition_group(Search* s, Group* g, const Node* nodes, Split* splits) noexcept nogil:
    """A node without a split is moved too, to a place that nothing else uses."""
    cdef int32_t[LANES] columns, gaps_first, belows, aboves, fronts, n_below
    cdef size_t i, lane, entry
    cdef int bits = s.position_bits
    cdef int32_t mask = (1 << bits) - 1
    for lane in range(LANES):
        entry = g.best_entry[lane]
        columns[lane], gaps_first[lane] = g.queue.columns[entry], g.queue.gaps_first[entry]
        belows[lane] = <int32_t>g.queue.cuts[entry]
        fronts[lane] = other_half(s.bag, nodes[min(lane, g.n_nodes - 1)].samples) - s.bag.samples
    load_round(s, g, LANE_NUMBERS, columns, gaps_first, g.n_nodes)
    cdef Keys below = keys_at(belows), above = keys_all(INT32_MAX), is_above, is_row
    cdef Keys front = keys_all(0), back = g.n_rows - 1, place = front
    for i in range(g.longest):
        is_above, is_row = keys_less(below, g.keys[i]), keys_less(keys_all(i), g.n_rows)
        above = keys_min(above, keys_if(is_above, g.keys[i], keys_all(INT32_MAX)))
        place = keys_if(is_row, keys_if(is_above, back, front), place)
        front, back = front - (is_row & ~is_above), back + is_above
        g.picks[i] = <Keys>(<Words>place + <Words>keys_at(fronts))
    store_keys(aboves, above)
    store_keys(n_below, front)
    if g.n_nodes == LANES:
        move_samples(s.bag.samples, g, LANES)
    else:
        move_samples(s.bag.samples, g, g.n_nodes)
    for lane in range(g.n_nodes):
        splits[lane].decrease = NO_SPLIT
        if g.best_gain[lane] < 0:
            continue
        splits[lane].decrease = g.queue.gains[g.best_entry[lane]] * g.gain_unit[lane]
        splits[lane].n_below = n_below[lane]
        place_split(s, &splits[lane], Candidate(columns[lane], gaps_first[lane] != 0),
                    nodes[lane].n, in_lane(&g.has_gaps, lane),
                    Neighbours(belows[lane] >> bits, aboves[lane] >> bits),
                    Neighbours(in_lane(&g.steps[belows[lane] & mask].row, lane),
                               in_lane(&g.steps[aboves[lane] & mask].row, lane)))


cdef unsigned split_group(Search* s, Group* g, const Node* nodes, size_t n,
                          Split* splits) noexcept nogil:
    """Up to LANES nodes. Returns a bit for each that is too heavy, and is left to be split."""
    cdef size_t i
    read_samples(s, g, nodes, n)
    cdef Keys is_light = keys_less(g.weight, keys_all(MOST_LIGHT_WEIGHT + 1))
    cdef Keys differences = keys_all(g.n_words == 0 or s.task.n_level_slots != 0)
    read_words(s.task, g)
    if g.n_words == 0 and is_far(s.task):
        prefetch_group(s.task, g)
    for i in range(s.task.row_words if g.n_words else 0):
        differences |= g.differences[i]
    cdef unsigned used = (<unsigned>2 << (n - 1)) - 1, heavy = used & ~keys_bits(is_light)
    cdef unsigned pure = total_classes(g, is_light) if s.task.n_slots else round_targets(g)
    used &= ~(heavy | pure | keys_bits(keys_equal(differences, keys_all(0))))
    if g.n_words and not s.task.any_gaps:  # constant arguments shorten the commonest loop
        list_candidates(s, g, nodes, used, True, False)
    else:
        list_candidates(s, g, nodes, used, g.n_words != 0, s.task.any_gaps)
    memset(g.best_gain, 0xFF, sizeof(g.best_gain))
    memset(g.best_entry, 0, sizeof(g.best_entry))
    search_queue(s, g, 0)
    if g.n_words == 0 or s.task.n_level_slots:
        i = g.queue.n
        list_further_candidates(s, g, nodes, used)
        search_queue(s, g, i)
    partition_group(s, g, nodes, splits)
    return heavy
