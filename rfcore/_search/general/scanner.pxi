# The scanner: it lists a candidate's splits as left tallies, has the accumulator score them a tile
# at a time, and applies the limits on leaves and the monotonic constraints. The splits come from
#
#   sorted rows     small nodes: one candidate in each lane, and one row to a step
#   two values      one masked sum for all lanes
#   bin edges       larger nodes: as sorted rows, with a bin to a step (bins.pxi)
#   a queue         the insides of bins, and sparse columns: any split in any lane

cdef enum:
    # Timed on eight options and tables: from 8 to 32, and from 48 to 128, all were within noise.
    ALWAYS_SORTED_ROWS = 12
    MOST_SORTED_ROWS = 80


cdef int reserve_scanner(Scanner* scanner, const Task* task, list memory, size_t n) except -1:
    cdef Tallies* t = &scanner.tallies
    cdef size_t i
    for i in range(task.n_rows * task.n_outputs if task.criterion == POISSON else 0):
        t.counts_positives |= task.targets[i] == 0
    cdef size_t most_terms = task.n_slots or task.n_outputs * (1 + t.counts_positives)
    cdef size_t width = tally_width(most_terms)
    t.n_terms, t.width, t.row_width = task.n_outputs, width, width  # classes change them by node
    reserve_tallies(t, task, memory, n, most_terms)
    reserve_tile(&scanner.tile, memory, width)
    scanner.tile.most_steps = steps_for(width)
    scanner.left = <double*>zeroed(memory, (width + 1) * sizeof(double))
    scanner.spare = <double*>zeroed(memory, (width + 1) * sizeof(double))
    scanner.queue = <double*>scratch(memory, tile_vectors(width) * sizeof(Reals))
    scanner.queued_candidates = <int32_t*>scratch(memory, MOST_STEPS * sizeof(Keys))
    scanner.queued_cuts = <int32_t*>scratch(memory, MOST_STEPS * sizeof(Keys))
    reserve_bins(scanner, memory, width)
    if task.criterion == ENTROPY:
        return make_entropy(&scanner.accumulator, memory, width)
    if task.criterion == POISSON:
        return make_poisson(&scanner.accumulator, memory, task.n_outputs)
    return make_squares(&scanner.accumulator, memory)


cdef inline bint start_scanner(Search* s) noexcept nogil:
    """False if the node is pure, or can have no valid split."""
    cdef Scanner* scanner = &s.general.scanner
    cdef Tallies* t = &scanner.tallies
    cdef double slack
    if s.task.n_slots:
        tally_classes(t, s, &s.general.classes)
        scanner.tile.most_steps = steps_for(t.width)
    elif not tally_targets(t, s, &s.general.weights):
        return False
    if not scanner.accumulator.start(&scanner.accumulator, t):
        return False
    s.gain_unit = scanner.accumulator.unit / (s.general.weights.scale * s.task.n_outputs)
    s.general.noise, scanner.n_queued = scanner.accumulator.noise, 0
    if s.task.monotonic != NULL:
        slack = SUM_ROUNDING * t.size / weight_in(t, t.total)  # a value right at a bound is valid
        scanner.lower = (s.node.lower - t.centres[0] - t.offsets[0]) * t.scales[0] - slack
        scanner.upper = (s.node.upper - t.centres[0] - t.offsets[0]) * t.scales[0] + slack
    return True


cdef inline int direction_of(const Search* s, int32_t candidate) noexcept nogil:
    if s.task.monotonic == NULL:
        return 0
    return s.task.monotonic[s.candidates[candidate].column]


cdef inline void direct_lanes(Search* s, int32_t lane, size_t n_steps) noexcept nogil:
    """Give each step the directions of some lanes of the batch."""
    cdef double[REAL_LANES] directions
    cdef size_t i
    if s.task.monotonic == NULL:
        return
    for i in range(REAL_LANES):
        directions[i] = direction_of(
            s, s.batch.first_candidate + min(lane + <int32_t>i, s.batch.n_lanes - 1))
    for i in range(1, min(n_steps, s.general.scanner.tile.most_steps) + 1):
        s.general.scanner.tile.directions[i] = reals_at(directions)


cdef void forbid_against_constraints(Scanner* scanner, size_t n_steps) noexcept nogil:
    """The last term's mean is what a side predicts: its target, or its second class's share."""
    cdef const Tallies* t = &scanner.tallies
    cdef Tile* tile = &scanner.tile
    cdef const Reals* weights = field_of(tile, t.width - WEIGHT)
    cdef const Reals* sums = field_of(tile, t.n_terms - 1)
    cdef double weight = weight_in(t, t.total), total = t.total[t.n_terms - 1]
    cdef Reals left, right, room
    cdef size_t i
    for i in range(1, n_steps + 1):
        left, right = sums[i] / weights[i], (total - sums[i]) / (weight - weights[i])
        room = reals_min(reals_min(left, right) - scanner.lower,
                         scanner.upper - reals_max(left, right))
        # A free column's direction of 0 leaves 0 or NaN, and neither is below 0.
        room = reals_min(room * reals_abs(tile.directions[i]), (right - left) * tile.directions[i])
        tile.gains[i] = reals_if_less(room, reals_all(0), reals_all(-1), tile.gains[i])


cdef inline void forbid_below(Reals* values, const Reals* left, const Reals* not_right,
                              double total, double least, size_t n_steps) noexcept nogil:
    """Make the values negative where a side has less than the least of some sum."""
    cdef size_t i
    for i in range(1, n_steps + 1):
        values[i] = reals_if_less(reals_min(left[i], total - not_right[i]), reals_all(least),
                                  reals_all(-1), values[i])


cdef inline void forbid_small_sides(Search* s, Reals* values, size_t n_steps,
                                    size_t back) noexcept nogil:
    """For splits with at most a step's rows on the left, and at least those `back` steps before."""
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef const Reals* sums = field_of(&s.general.scanner.tile, t.width - WEIGHT)
    forbid_below(values, sums, sums - back, weight_in(t, t.total), s.general.weights.least_side,
                 n_steps)
    if s.task.min_leaf > 1:
        sums = field_of(&s.general.scanner.tile, t.width - ROWS)
        forbid_below(values, sums, sums - back, s.n, s.task.min_leaf, n_steps)


cdef inline void forbid_invalid(Search* s, size_t n_steps) noexcept nogil:
    forbid_small_sides(s, s.general.scanner.tile.gains, n_steps, 0)
    if s.task.monotonic != NULL:
        forbid_against_constraints(&s.general.scanner, n_steps)


cdef inline void score_tile(Search* s, size_t n_steps) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    scanner.accumulator.score(scanner.accumulator.state, &scanner.tallies, &scanner.tile, 1,
                              n_steps)
    forbid_invalid(s, n_steps)


cdef inline void scan_sorted_lanes(Search* s, int32_t lane, double* gains,
                                   double* cuts) noexcept nogil:
    cdef Tile* tile = &s.general.scanner.tile
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef const int32_t* keys = <int32_t*>s.sorted_keys + lane
    cdef const double* rows = t.rows
    cdef const double** addends = tile.addends
    cdef int bits = s.position_bits
    cdef uint32_t mask = (1 << bits) - 1
    cdef size_t i, j, n_steps, first = 0, end = s.n - s.task.min_leaf, row_width = t.row_width
    cdef Reals best = reals_all(-1), cut = reals_all(0), rank, next_rank = reals_from(keys, bits)
    cdef Reals gain
    direct_lanes(s, lane, end)
    while first < end and not is_set(s.task.stop):
        n_steps = min(tile.most_steps, end - first)
        for i in range(n_steps):
            for j in range(REAL_LANES):
                addends[i * REAL_LANES + j] = rows + (keys[i * LANES + j] & mask) * row_width
        if t.n_listed:
            add_listed_rows(tile, t, n_steps, first > 0)
        else:
            add_tallies(tile, t.width, n_steps, first > 0)
        score_tile(s, n_steps)
        for i in range(1, n_steps + 1):
            rank, next_rank = next_rank, reals_from(keys + i * LANES, bits)
            gain = reals_if_less(rank, next_rank, tile.gains[i], reals_all(-1))
            cut, best = reals_if_less(best, gain, rank, cut), reals_max(gain, best)
        first += n_steps
        keys += n_steps * LANES
    store_reals(gains + lane, best)
    store_reals(cuts + lane, cut)


cdef void scan_sorted_rows(Search* s) noexcept nogil:
    cdef double[LANES] gains, cuts
    cdef int32_t lane
    write_class_rows(&s.general.scanner.tallies, s)
    sort_lanes(s)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        scan_sorted_lanes(s, lane, gains, cuts)
    offer_lanes(s, gains, cuts)


cdef inline void sum_lower_rows(Search* s, int32_t lane) noexcept nogil:
    """Make step 1 the tally of the rows that have each lane's lowest rank."""
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef Tile* tile = &s.general.scanner.tile
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef const double* row
    cdef size_t i, j, k
    cdef Reals low = reals_from(s.batch.low + lane, 0), rank
    cdef Reals[FIELD_STEP] sums
    for k from 0 <= k < t.width by FIELD_STEP:
        for j in range(FIELD_STEP):
            sums[j] = reals_all(0)
        for i in range(s.n):
            row, rank = t.rows + i * t.width + k, reals_from(keys + i * LANES, 0)
            for j in range(FIELD_STEP):
                sums[j] += reals_if_equal(rank, low, reals_all(row[j]))
        for j in range(FIELD_STEP):
            field_of(tile, k + j)[1] = sums[j]


cdef void scan_two_values(Search* s) noexcept nogil:
    """Wins when no lane has more, as in extra trees: nothing is sorted or scattered."""
    cdef double[LANES] gains, cuts
    cdef int32_t lane
    write_class_rows(&s.general.scanner.tallies, s)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        direct_lanes(s, lane, 1)
        sum_lower_rows(s, lane)
        score_tile(s, 1)
        store_reals(gains + lane, reals_max(s.general.scanner.tile.gains[1], reals_all(-1)))
        store_reals(cuts + lane, reals_from(s.batch.low + lane, 0))
    offer_lanes(s, gains, cuts)


cdef void score_queue(Search* s) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef const double* gains = <double*>(scanner.tile.gains + 1)
    cdef size_t i, n = scanner.n_queued, n_steps = (n + REAL_LANES - 1) // REAL_LANES
    if n == 0:
        return
    for i in range(n_steps * REAL_LANES):
        scanner.tile.addends[i] = scanner.queue + min(i, n - 1) * scanner.tallies.width
    set_tallies(&scanner.tile, scanner.tallies.width, n_steps)
    score_tile(s, n_steps)
    for i in range(n):
        if gains[i] >= 0:
            offer(s, gains[i], scanner.queued_candidates[i], scanner.queued_cuts[i])
    scanner.n_queued = 0


cdef inline void queue_split(Search* s, int32_t candidate, int32_t cut) noexcept nogil:
    """The split whose left side is `left`. It is offered by the next `score_queue`."""
    cdef Scanner* scanner = &s.general.scanner
    cdef size_t at = scanner.n_queued, width = scanner.tallies.width
    memcpy(scanner.queue + at * width, scanner.left, width * sizeof(double))
    (<double*>(scanner.tile.directions + 1))[at] = direction_of(s, candidate)
    scanner.queued_candidates[at], scanner.queued_cuts[at] = candidate, cut
    scanner.n_queued = at + 1
    if scanner.n_queued == scanner.tile.most_steps * REAL_LANES:
        score_queue(s)


cdef void queue_sweep(Search* s, const uint64_t* items, size_t n_items, int32_t candidate,
                      int32_t origin) noexcept nogil:
    """Add sorted items, keyed by rank - origin, to `left`, and queue a split between ranks."""
    cdef Scanner* scanner = &s.general.scanner
    cdef size_t i
    for i in range(1, n_items):
        add_row(s, scanner.left, position_of(items[i - 1]))
        if key_of(items[i - 1]) != key_of(items[i]):
            queue_split(s, candidate, <int32_t>(key_of(items[i - 1]) + <uint32_t>origin))
            if is_set(s.task.stop):  # a split costs in proportion to the terms
                return


cdef void scan_stored_cells(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """A sparse column. Its zeros move left in one step, so time follows the stored cells."""
    cdef Scanner* scanner = &s.general.scanner
    cdef const Tallies* t = &scanner.tallies
    cdef const uint64_t* items = sort_keyed(s.items, s.spare_items, n_items)
    cdef int32_t zero_rank = s.columns[s.candidates[candidate].column].zero_rank
    cdef size_t i, n_negative = 0
    while n_negative < n_items and <int32_t>key_of(items[n_negative]) <= zero_rank:
        n_negative += 1
    if n_negative:
        memset(scanner.left, 0, t.width * sizeof(double))
        queue_sweep(s, items, n_negative, candidate, -1)
        add_row(s, scanner.left, position_of(items[n_negative - 1]))
        queue_split(s, candidate, <int32_t>key_of(items[n_negative - 1]) - 1)
    if n_negative == n_items:
        return
    memset(scanner.spare, 0, t.width * sizeof(double))
    for i in range(n_negative, n_items):
        add_row(s, scanner.spare, position_of(items[i]))
    for i in range(t.width):
        scanner.left[i] = t.total[i] - scanner.spare[i]
    queue_split(s, candidate, zero_rank)
    queue_sweep(s, items + n_negative, n_items - n_negative, candidate, -1)


cdef double scanned_middle(Search* s) noexcept nogil:
    """Halfway between the values of the best split's children."""
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef const int32_t* keys = <int32_t*>s.keys + (s.best.candidate - s.batch.first_candidate)
    cdef size_t i, term = t.n_terms - 1
    cdef double weight = 0, total = 0, is_left
    write_class_rows(&s.general.scanner.tallies, s)
    for i in range(s.n):
        is_left = keys[i * LANES] <= s.best.cut
        weight += is_left * weight_in(t, t.rows + i * t.width)
        total += is_left * t.rows[i * t.width + term]
    total = total / weight + (t.total[term] - total) / (weight_in(t, t.total) - weight)
    return t.centres[0] + (t.offsets[0] + total / 2 / t.scales[0])


cdef inline void scan_batch(Search* s) noexcept nogil:
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef int32_t lane, span = 0
    for lane in range(s.batch.n_lanes):
        span = max(span, s.batch.high[lane] - s.batch.low[lane])
    if span == 0:
        return
    cdef bint few_rows = s.n <= ALWAYS_SORTED_ROWS
    if s.path == AUTO and span == 1 and not t.n_listed and (few_rows or not t.grouped):
        scan_two_values(s)
    elif s.n <= s.most_sorted and s.path != HISTOGRAMS and (
            s.path == SORTING or s.n <= min(MOST_SORTED_ROWS, ALWAYS_SORTED_ROWS + <size_t>span)):
        scan_sorted_rows(s)
    else:
        scan_bins(s)
