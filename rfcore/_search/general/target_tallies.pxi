# A regression node's rows as tallies: its targets are centred, scaled and rounded to whole numbers.

cdef enum:
    TARGETS_AHEAD = 4  # rows to prefetch; waiting for them was a seventh of a fit on 100 outputs

cdef double MOST_SLACK = 512  # ten of the amounts' 51 bits, to save a pass over a small node


cdef inline const double* targets_of(const Task* task, const Sample* sample) noexcept nogil:
    if task.n_outputs == 1:
        return &sample.target.value
    return task.targets + sample.row * task.n_outputs


cdef inline void clear_outputs(double* sums, size_t n_outputs) noexcept nogil:
    cdef size_t k
    for k from 0 <= k < n_outputs by REAL_LANES:
        store_reals(sums + k, reals_all(0))


cdef inline void add_reals(double* sums, Reals more) noexcept nogil:
    store_reals(sums, reals_at(sums) + more)


cdef inline void centre_targets(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    """Leave each row's difference from the first, and their mean in `offsets`. `scales` gets
    twice their summed sizes, which bounds the spread about the mean."""
    cdef const Task* task = s.task
    cdef const Sample* samples = s.samples
    cdef const double* own
    cdef const double* ahead
    cdef double* row = t.rows
    cdef double* centres = t.centres
    cdef double* offsets = t.offsets
    cdef double* spreads = t.scales
    cdef size_t i, k, n = s.n, width = t.width, n_outputs = task.n_outputs
    cdef Reals step, weight
    for k from 0 <= k < n_outputs by REAL_LANES:
        store_reals(centres + k, reals_first(targets_of(task, samples) + k, n_outputs - k))
    clear_outputs(offsets, n_outputs)
    clear_outputs(spreads, n_outputs)
    for i in range(n):
        own, weight = targets_of(task, samples + i), reals_all(weights.of_row[i])
        ahead = targets_of(task, samples + min(i + TARGETS_AHEAD, n - 1))
        for k from 0 <= k < n_outputs by REAL_LANES:
            prefetch(ahead + k)
            step = reals_first(own + k, n_outputs - k) - reals_at(centres + k)
            store_reals(row + k, step)
            add_reals(offsets + k, step * weight)
            add_reals(spreads + k, reals_abs(step * weight))
        row += width
    for k from 0 <= k < n_outputs by REAL_LANES:
        store_reals(offsets + k, reals_at(offsets + k) * (1 / weights.total))
        add_reals(spreads + k, reals_at(spreads + k))


cdef inline void measure_spreads(Tallies* t, const Search* s,
                                 const Weights* weights) noexcept nogil:
    """Replace the bound in `scales` by sum(weight * |target - mean|) itself."""
    cdef const double* row = t.rows
    cdef const double* offsets = t.offsets
    cdef double* spreads = t.scales
    cdef size_t i, k, width = t.width, n_outputs = s.task.n_outputs
    cdef Reals weight
    clear_outputs(spreads, n_outputs)
    for i in range(s.n):
        weight = reals_all(weights.of_row[i])
        for k from 0 <= k < n_outputs by REAL_LANES:
            add_reals(spreads + k, reals_abs(reals_at(row + k) - reals_at(offsets + k)) * weight)
        row += width


cdef inline bint choose_scales(Tallies* t, const Task* task) noexcept nogil:
    """Let an output's amounts sum to at most `size`. False if the node is pure.

    Squared errors add up over outputs only at one scale, so they all take the widest one's.
    """
    cdef double[REAL_LANES] widths
    cdef Reals spread = reals_all(0)
    cdef double widest = 0
    cdef size_t k
    for k from 0 <= k < task.n_outputs by REAL_LANES:
        spread = reals_max(reals_at(t.scales + k), spread)
    store_reals(widths, spread)
    for k in range(REAL_LANES):
        widest = max(widest, widths[k])
    t.size = WHOLE / 2
    if task.criterion == POISSON:
        for k in range(task.n_outputs):
            t.scales[k] = t.size / max(t.scales[k], LEAST_SPREAD) if t.scales[k] else 0
    else:
        for k from 0 <= k < task.n_outputs by REAL_LANES:
            store_reals(t.scales + k, reals_all(t.size / max(widest, LEAST_SPREAD)))
    return widest > 0


cdef inline void round_amounts(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    cdef const double* offsets = t.offsets
    cdef const double* scales = t.scales
    cdef double* row = t.rows
    cdef double* total = t.total
    cdef size_t i, k, width = t.width, n_outputs = s.task.n_outputs
    cdef Reals amount, rounder = reals_all(1.5 * WHOLE)
    cdef double weight
    clear_outputs(total, n_outputs)
    for i in range(s.n):
        weight = weights.of_row[i]
        for k from 0 <= k < n_outputs by REAL_LANES:
            amount = (reals_at(row + k) - reals_at(offsets + k)) * weight * reals_at(scales + k)
            amount = amount + rounder - rounder
            store_reals(row + k, amount)
            add_reals(total + k, amount)
        row += width
        end_row(row, weight)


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


cdef inline void measure_one_target(Tallies* t, const Search* s, const Weights* weights,
                                    bint exactly) noexcept nogil:
    """As `centre_targets` and `measure_spreads`, with the sums in registers."""
    cdef const Sample* samples = s.samples
    cdef double step, offset = 0, spread = 0, centre = samples[0].target.value
    cdef size_t i
    for i in range(s.n):
        step = (samples[i].target.value - centre) * weights.of_row[i]
        offset, spread = offset + step, spread + fabs(step)
    offset, spread = offset * (1 / weights.total), 0 if exactly else 2 * spread
    for i in range(s.n if exactly else 0):
        spread += fabs(samples[i].target.value - centre - offset) * weights.of_row[i]
    clear_outputs(t.scales, 1)
    t.centres[0], t.offsets[0], t.scales[0] = centre, offset, spread


cdef inline void round_one_target(Tallies* t, const Search* s,
                                  const Weights* weights) noexcept nogil:
    cdef const Sample* samples = s.samples
    cdef const double* of_row = weights.of_row
    cdef double* rows = t.rows
    cdef double amount, total = 0, centre = t.centres[0], offset = t.offsets[0], scale = t.scales[0]
    cdef size_t i, width = t.width
    for i in range(s.n):
        amount = (samples[i].target.value - centre - offset) * of_row[i] * scale
        rows[i * width] = amount = amount + 1.5 * WHOLE - 1.5 * WHOLE
        total += amount
        end_row(rows + (i + 1) * width, of_row[i])
    t.total[0] = total


cdef bint tally_targets(Tallies* t, const Search* s, const Weights* weights) noexcept nogil:
    """False if the node is pure."""
    # The first row alone adds its weight x |offset| to the spread, so the bound is too wide by
    # at most about twice the node's weight over that row's.
    cdef bint exactly = weights.total > MOST_SLACK * weights.of_row[0]
    if s.task.n_outputs == 1:
        measure_one_target(t, s, weights, exactly)
    else:
        centre_targets(t, s, weights)
        if exactly:
            measure_spreads(t, s, weights)
    if not choose_scales(t, s.task):
        return False
    if s.task.n_outputs == 1:
        round_one_target(t, s, weights)
    else:
        round_amounts(t, s, weights)
    if t.counts_positives:
        count_positives(t, s)
    end_node(t, weights, s.n)
    return True
