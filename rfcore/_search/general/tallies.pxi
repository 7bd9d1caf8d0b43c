# A tally is all that an accumulator needs to know of a set of rows: its weight, its number of
# rows, and a sum for each term. A term is a class or a regression output, and a row's amount in it
# is its weight times its class indicator or centred target. All are whole numbers, so every path
# reaches the same tally for a split, and hence the same gain.
#
# A row's length is the Euclidean distance of its amounts from its weight times the node's means.
# Only bounds read it.

cdef enum:
    # Fields of a tally, counted back from its end.
    WEIGHT = 3
    ROWS = 2
    LENGTH = 1
    FIELD_STEP = 4  # a tally's width is a multiple of this, and so of REAL_LANES
    MOST_SPELLED_CLASSES = 5  # per output. Five fill two vectors; with more, a row lists its terms.
    BLOCK_ROWS = 32  # stay in the cache while one vector of terms after another is done


cdef inline size_t tally_width(size_t n_terms) noexcept nogil:
    return (n_terms + WEIGHT + FIELD_STEP - 1) // FIELD_STEP * FIELD_STEP


cdef int reserve_tallies(Tallies* t, const Task* task, list memory, size_t n,
                         size_t most_terms) except -1:
    cdef size_t size = tally_width(most_terms) * sizeof(double)
    cdef size_t row_width = tally_width(min(most_terms, MOST_SPELLED_CLASSES * task.n_outputs))
    t.rows = <double*>zeroed(memory, n * row_width * sizeof(double))
    t.total, t.means = <double*>zeroed(memory, size), <double*>zeroed(memory, size)
    t.centres, t.offsets = <double*>zeroed(memory, size), <double*>zeroed(memory, size)
    t.scales = <double*>zeroed(memory, size)
    return 0


cdef inline double weight_in(const Tallies* t, const double* tally) noexcept nogil:
    return tally[t.width - WEIGHT]


cdef inline void add_tally(double* tally, const double* other, size_t width) noexcept nogil:
    cdef size_t k
    for k from 0 <= k < width by REAL_LANES:
        store_reals(tally + k, reals_at(tally + k) + reals_at(other + k))


cdef inline void add_listed(double* tally, size_t width, const double* row, size_t row_width,
                            size_t n_listed) noexcept nogil:
    cdef double w = row[row_width - WEIGHT]
    cdef size_t j
    for j in range(n_listed):
        tally[<int64_t>row[j]] += w
    for j in range(1, WEIGHT + 1):
        tally[width - j] += row[row_width - j]


cdef inline void add_row(const Tallies* t, double* tally, size_t position) noexcept nogil:
    if t.n_listed:
        add_listed(tally, t.width, t.rows + position * t.row_width, t.row_width, t.n_listed)
    else:
        add_tally(tally, t.rows + position * t.width, t.width)


cdef inline void end_row(double* end, double weight) noexcept nogil:
    end[-WEIGHT], end[-ROWS], end[-LENGTH] = weight, 1, 0


cdef inline void end_node(Tallies* t, const Weights* weights, size_t n) noexcept nogil:
    t.total[t.width - WEIGHT], t.total[t.width - ROWS] = weights.total, n
    t.steepest = -1


cdef void tally_classes(Tallies* t, const Search* s, const Weights* weights,
                        const Classes* classes) noexcept nogil:
    """Under Gini, an output's second class stands for both, if no output has a third."""
    cdef size_t i, j, k, n = s.n, n_outputs = classes.n_outputs
    cdef bint mirrored = s.task.criterion == GINI and classes.n_classes == 2 * n_outputs
    cdef double* row
    cdef double w
    t.n_terms = n_outputs if mirrored else classes.n_classes
    t.n_listed = n_outputs if t.n_terms > MOST_SPELLED_CLASSES * n_outputs else 0
    t.width, t.row_width = tally_width(t.n_terms), tally_width(t.n_listed or t.n_terms)
    t.first_term, t.size = classes.first_class, weights.total
    t.mirrored, t.scales[0] = mirrored, 1
    memset(t.total, 0, t.width * sizeof(double))
    memset(t.rows, 0, n * t.row_width * sizeof(double))
    for i in range(n):
        row, w = t.rows + i * t.row_width, weights.of_row[i]
        for j in range(n_outputs):
            k = class_of(classes, s.task, &s.samples[i], j)
            if mirrored:
                row[j] = w * <int32_t>(k & 1)
                t.total[j] += row[j]
                continue
            t.total[k] += w
            if t.n_listed:
                row[j] = <int32_t>k
            else:
                row[k] = w
        end_row(row + t.row_width, w)
    end_node(t, weights, n)


cdef inline const double* targets_of(const Task* task, const Sample* sample) noexcept nogil:
    if task.n_outputs == 1:
        return &sample.target.value
    return task.targets + sample.row * task.n_outputs


cdef inline void centre_targets(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    """Leave each row's difference from the first, and the mean of those in `offsets`."""
    cdef const Task* task = s.task
    cdef const Sample* samples = s.samples
    cdef const double* of_row = weights.of_row
    cdef double* rows = t.rows
    cdef size_t i, k, first, n = s.n, width = t.width, n_outputs = task.n_outputs
    cdef Reals centre, step, total
    for first from 0 <= first < n by BLOCK_ROWS:
        for k from 0 <= k < n_outputs by REAL_LANES:
            centre = reals_first(targets_of(task, samples) + k, n_outputs - k)
            total = reals_at(t.offsets + k) if first else reals_all(0)
            for i in range(first, min(first + BLOCK_ROWS, n)):
                step = reals_first(targets_of(task, samples + i) + k, n_outputs - k) - centre
                store_reals(rows + i * width + k, step)
                total += step * of_row[i]
            store_reals(t.centres + k, centre)
            store_reals(t.offsets + k,
                        total if first + BLOCK_ROWS < n else total / reals_all(weights.total))


cdef inline bint choose_scales(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    """Let an output's amounts sum to `size`, without their signs. False if the node is pure.

    Squared errors add up over outputs only at one scale, so they all take the widest one's.
    """
    cdef const double* of_row = weights.of_row
    cdef const double* rows = t.rows
    cdef size_t i, k, first, n = s.n, width = t.width, n_outputs = s.task.n_outputs
    cdef Reals offset, spread, scale
    cdef double widest = 0
    for first from 0 <= first < n by BLOCK_ROWS:
        for k from 0 <= k < n_outputs by REAL_LANES:
            offset = reals_at(t.offsets + k)
            spread = reals_at(t.scales + k) if first else reals_all(0)
            for i in range(first, min(first + BLOCK_ROWS, n)):
                spread += reals_abs(reals_at(rows + i * width + k) - offset) * of_row[i]
            store_reals(t.scales + k, spread)
    for k in range(n_outputs):
        widest = max(widest, t.scales[k])
    t.size = WHOLE / 2
    for k from 0 <= k < n_outputs by REAL_LANES:
        spread = reals_at(t.scales + k) if s.task.criterion == POISSON else reals_all(widest)
        scale = reals_all(t.size) / reals_max(spread, reals_all(1e-280))
        store_reals(t.scales + k, reals_if_less(reals_all(0), spread, scale, reals_all(0)))
    return widest > 0


cdef inline void round_amounts(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    cdef const double* of_row = weights.of_row
    cdef double* rows = t.rows
    cdef size_t i, k, first, n = s.n, width = t.width
    cdef Reals offset, scale, amount, total, rounder = reals_all(1.5 * WHOLE)
    for first from 0 <= first < n by BLOCK_ROWS:
        for k from 0 <= k < s.task.n_outputs by REAL_LANES:
            offset, scale = reals_at(t.offsets + k), reals_at(t.scales + k)
            total = reals_at(t.total + k) if first else reals_all(0)
            for i in range(first, min(first + BLOCK_ROWS, n)):
                amount = (reals_at(rows + i * width + k) - offset) * of_row[i] * scale
                amount = amount + rounder - rounder
                store_reals(rows + i * width + k, amount)
                total += amount
            store_reals(t.total + k, total)
        for i in range(first, min(first + BLOCK_ROWS, n)):
            end_row(rows + (i + 1) * width, of_row[i])


cdef inline void count_positives(Tallies* t, const Search* s) noexcept nogil:
    """A centred sum cannot tell exactly whether a side holds only zeros."""
    cdef size_t i, k, n_outputs = s.task.n_outputs
    cdef int64_t positive, total
    for k in range(n_outputs):
        total = 0
        for i in range(s.n):
            positive = targets_of(s.task, s.samples + i)[k] > 0
            t.rows[i * t.width + n_outputs + k] = positive
            total += positive
        t.total[n_outputs + k] = total


cdef bint tally_targets(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    """False if the node is pure."""
    centre_targets(t, s, weights)
    if not choose_scales(t, s, weights):
        return False
    round_amounts(t, s, weights)
    if t.counts_positives:
        count_positives(t, s)
    end_node(t, weights, s.n)
    return True


cdef inline double spelled_length(const Tallies* t, const double* row) noexcept nogil:
    """The four sums are the same in every build, and let the compiler use vectors."""
    cdef double[FIELD_STEP] squares
    cdef double d, w = weight_in(t, row)
    cdef size_t j, k, n_whole = t.n_terms // FIELD_STEP * FIELD_STEP
    if t.n_terms == 1:
        return fabs(row[0] - w * t.means[0])
    for j in range(FIELD_STEP):
        squares[j] = 0
    for k from 0 <= k < n_whole by FIELD_STEP:
        for j in range(FIELD_STEP):
            d = row[k + j] - w * t.means[k + j]
            squares[j] += d * d
    for k in range(n_whole, t.n_terms):
        d = row[k] - w * t.means[k]
        squares[0] += d * d
    return sqrt((squares[0] + squares[1]) + (squares[2] + squares[3]))


cdef inline double listed_length(const Tallies* t, const double* row,
                                 double squared_means) noexcept nogil:
    """With shares p, a row of class c is at the squared distance 1 - 2 p[c] + p.p in each output."""
    cdef double square = t.n_listed * (1 + 1e-14) + squared_means  # the excess covers cancellation
    cdef size_t j
    for j in range(t.n_listed):
        square -= 2 * t.means[<int64_t>row[j]]
    return row[t.row_width - WEIGHT] * sqrt(square)


cdef void measure_lengths(Tallies* t, size_t n) noexcept nogil:
    cdef size_t i, k
    cdef double* row
    cdef double length, steepest = 0, squared_means = 0
    if t.steepest >= 0:
        return
    for k in range(t.n_terms):
        t.means[k] = t.total[k] / weight_in(t, t.total)
        squared_means += t.means[k] * t.means[k]
    for i in range(n):
        row = t.rows + i * t.row_width
        length = listed_length(t, row, squared_means) if t.n_listed else spelled_length(t, row)
        row[t.row_width - LENGTH] = length
        steepest = max(steepest, length / row[t.row_width - WEIGHT])
    t.steepest = steepest


cdef double carrying_weight(Tallies* t, size_t n) noexcept nogil:
    """Weight x impurity over the greatest loss of a row, by the squared error of the terms.

    No prediction is further from a row than twice the steepest length, which makes a factor of 4.
    Another 4 allows for the logarithmic losses.
    """
    cdef const double* end
    cdef double carrying = 0, share
    cdef size_t i
    measure_lengths(t, n)
    for i in range(n):
        end = t.rows + (i + 1) * t.row_width
        share = end[-LENGTH] / t.steepest
        carrying += share * share / end[-WEIGHT]
    return carrying / 16
