# A tally is all that an accumulator needs to know of a set of rows: its weight, its number of
# rows, and a sum for each term. A term is a class or a regression output, and a row's amount in it
# is its weight times its class indicator or centred target. All are whole numbers, so every path
# reaches the same tally for a split, and hence the same gain.
#
# A row's length is the Euclidean distance of its amounts from its weight times the node's means.
# Only bounds read it.

from libc.math cimport sqrt

from rfcore._grow.problem cimport ENTROPY, GINI, POISSON

cdef enum:
    # Fields of a tally, counted back from its end.
    WEIGHT = 1
    ROWS = 2
    LENGTH = 3
    FIELD_STEP = 4  # a tally's width is a multiple of this, and so of REAL_LANES
    MOST_SPELLED_CLASSES = 5  # per output. Five fill two vectors; with more, a row lists its terms.


cdef inline size_t tally_width(size_t n_terms) noexcept nogil:
    return (n_terms + LENGTH + FIELD_STEP - 1) // FIELD_STEP * FIELD_STEP


cdef int reserve_tallies(Tallies* t, const Task* task, list memory, size_t n,
                         size_t most_terms) except -1:
    cdef size_t size = tally_width(most_terms) * sizeof(double)
    cdef size_t row_width = tally_width(min(most_terms, MOST_SPELLED_CLASSES * task.n_outputs))
    t.rows = <double*>zeroed(memory, n * row_width * sizeof(double))
    t.total, t.means = <double*>zeroed(memory, size), <double*>zeroed(memory, size)
    t.centres, t.offsets = <double*>zeroed(memory, size), <double*>zeroed(memory, size)
    t.scales, t.class_lengths = <double*>zeroed(memory, size), <double*>scratch(memory, size)
    t.grouped, t.has_rows = task.n_slots and task.n_outputs == 1, True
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
    for j in range(WEIGHT, LENGTH + 1):
        tally[width - j] += row[row_width - j]


cdef inline size_t field_of_class(const Tallies* t, size_t k) noexcept nogil:
    """Of grouped classes. The mirror image has no term, and gets a spare field past the end."""
    return t.width * (1 - k) if t.mirrored else k


cdef inline void add_row(const Search* s, double* tally, size_t position) noexcept nogil:
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef double w = s.general.weights.of_row[position]
    if t.grouped:
        tally[field_of_class(t, t.classes.class_of_slot[s.samples[position].target.slot])] += w
        tally[t.width - WEIGHT] += w
        tally[t.width - ROWS] += 1
    elif t.n_listed:
        add_listed(tally, t.width, t.rows + position * t.row_width, t.row_width, t.n_listed)
    else:
        add_tally(tally, t.rows + position * t.width, t.width)


cdef inline void end_row(double* end, double weight) noexcept nogil:
    end[-WEIGHT], end[-ROWS], end[-LENGTH] = weight, 1, 0


cdef inline void end_node(Tallies* t, const Weights* weights, size_t n) noexcept nogil:
    t.total[t.width - WEIGHT], t.total[t.width - ROWS] = weights.total, n
    t.steepest = -1


cdef void write_class_rows(Tallies* t, const Search* s) noexcept nogil:
    cdef const double* weights = s.general.weights.of_row
    cdef size_t i, j, k, n = s.n, width = t.row_width
    cdef double* rows = t.rows
    if t.has_rows:
        return
    t.has_rows = True
    if not (t.n_listed or t.mirrored):
        memset(rows, 0, n * width * sizeof(double))
    for i in range(n):
        end_row(rows + (i + 1) * width, weights[i])
    for j in range(t.classes.n_outputs):
        for i in range(n):
            k = class_of(t.classes, s.task, &s.samples[i], j)
            if t.mirrored:
                rows[i * width + j] = weights[i] * <int32_t>(k & 1)
            elif t.n_listed:
                rows[i * width + j] = <int32_t>k
            else:
                rows[i * width + k] = weights[i]


cdef inline void tally_classes(Tallies* t, const Search* s, const Classes* classes) noexcept nogil:
    """Under Gini, an output's second class stands for both, if no output has a third."""
    cdef size_t i, n_outputs = classes.n_outputs
    t.mirrored = s.task.criterion == GINI and classes.n_classes == 2 * n_outputs
    t.n_terms = n_outputs if t.mirrored else classes.n_classes
    t.n_listed = n_outputs if t.n_terms > MOST_SPELLED_CLASSES * n_outputs else 0
    # Grouped entropy has no use for LENGTH, whose place lets two classes fit one vector.
    t.width = tally_width(t.n_terms - (t.grouped and s.task.criterion == ENTROPY))
    t.row_width = tally_width(t.n_listed) if t.n_listed else t.width
    t.classes, t.size, t.scales[0], t.has_rows = classes, s.general.weights.total, 1, False
    if t.grouped:
        for i in range(t.n_terms):
            t.total[i] = classes.weights[i + t.mirrored]
    else:
        write_class_rows(t, s)
        memset(t.total, 0, t.width * sizeof(double))
        for i in range(s.n):
            add_row(s, t.total, i)
    end_node(t, &s.general.weights, s.n)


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
    """With shares p, a row of class c has the squared distance 1 - 2 p[c] + p.p in an output."""
    cdef double square = t.n_listed * (1 + 1e-14) + squared_means  # the excess covers cancellation
    cdef size_t j
    for j in range(t.n_listed):
        square -= 2 * t.means[<int64_t>row[j]]
    return row[t.row_width - WEIGHT] * sqrt(square)


cdef inline void measure_class_lengths(Tallies* t) noexcept nogil:
    """For grouped classes. A row of share p is 1 - p from its own term's mean, and the other
    classes' shares from theirs."""
    cdef const double* weights = t.classes.weights
    cdef double weight = weight_in(t, t.total), squares = 0, rest
    cdef size_t k
    for k in range(t.classes.n_classes):
        squares += weights[k] * weights[k]
    t.steepest = 0
    for k in range(t.classes.n_classes):
        rest = weight - weights[k]
        if not t.mirrored:  # the excess covers cancellation
            rest = sqrt(rest * rest + (squares * (1 + 1e-14) - weights[k] * weights[k]))
        t.class_lengths[k] = rest / weight
        t.steepest = max(t.steepest, t.class_lengths[k])


cdef void measure_lengths(Tallies* t, size_t n) noexcept nogil:
    cdef size_t i, k
    cdef double* row
    cdef double length, steepest = 0, squared_means = 0
    if t.steepest >= 0:
        return
    if t.grouped:
        measure_class_lengths(t)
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


cdef double carrying_weight(Tallies* t, const Search* s) noexcept nogil:
    """Weight x impurity over the greatest loss of a row, by the squared error of the terms.

    No prediction is further from a row than twice the steepest length, which makes a factor of 4.
    Another 4 allows for the logarithmic losses.
    """
    cdef const double* end
    cdef double carrying = 0, share
    cdef size_t i
    measure_lengths(t, s.n)
    if t.grouped:
        for i in range(t.classes.n_classes):
            share = t.class_lengths[i] / t.steepest
            carrying += share * share * t.classes.weights[i]
    else:
        for i in range(s.n):
            end = t.rows + (i + 1) * t.row_width
            share = end[-LENGTH] / t.steepest
            carrying += share * share / end[-WEIGHT]
    return carrying / 16
