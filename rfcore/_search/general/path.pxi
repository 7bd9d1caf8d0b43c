# The general search: every criterion, real weights, several outputs and constraints.
#
# Most nodes go to the scanner. Absolute error has its own sweep, and weights that are too far
# apart to round fall to the two-sided scan. The choice depends on the node's rows alone.

from libc.float cimport DBL_EPSILON

include "reals.pxi"
include "weights.pxi"
include "classes.pxi"
include "tallies.pxi"
include "target_tallies.pxi"
include "tiles.pxi"
include "squares.pxi"
include "entropy.pxi"
include "poisson.pxi"
include "scanner.pxi"
include "class_bins.pxi"
include "bins.pxi"
include "medians.pxi"
include "two_sided.pxi"

fill_x_log_x()


cdef int reserve_general(Search* s, list memory, size_t n) except -1:
    cdef General* general = &s.general
    general.weights.of_row = <double*>scratch(memory, n * sizeof(double))
    reserve_classes(&general.classes, s.task, memory)
    reserve_two_sided(&general.two_sided, s.task, memory, n)
    if s.task.criterion == ABSOLUTE_ERROR:
        return reserve_medians(&general.medians, s.task, memory, n)
    return reserve_scanner(&general.scanner, s.task, memory, n)


cdef bint start_general(Search* s) noexcept nogil:
    """Take up a node. False if it is pure, or can have no valid split."""
    cdef General* general = &s.general
    cdef double carrying = 0
    cdef bint grouped = s.task.n_slots and s.task.n_outputs == 1
    if grouped and s.samples[0].target.slot == s.samples[s.n - 1].target.slot:
        return False
    if not weigh_rows(&general.weights, s):
        return False
    if grouped:
        number_groups(&general.classes, s, general.weights.of_row)
    elif s.task.n_slots and not number_classes(&general.classes, s):
        return False
    general.method = BY_MEDIANS if s.task.criterion == ABSOLUTE_ERROR else BY_SCANNER
    general.two_sided.started = False
    if not (start_scanner(s) if general.method == BY_SCANNER else start_medians(s, &carrying)):
        return False
    if general.weights.error and general.method == BY_SCANNER:
        carrying = carrying_weight(&general.scanner.tallies, s)
    if s.path == TWO_SIDED or (
            general.weights.error and not rounding_is_harmless(&general.weights, s, carrying)):
        general.method = BY_TWO_SIDES
        start_two_sided(s)
    return True


cdef inline void take_unless_constrained(Search* s, double gain, int32_t candidate,
                                         uint64_t last_left, int direction, const double* values,
                                         double centre) noexcept nogil:
    """A better split, whose sides predict the two values. They are read only with a direction.

    They were summed about `centre`, so one that is right at a bound may have rounded past it.
    """
    cdef double low, high, slack
    if direction:
        low, high = min(values[0], values[1]), max(values[0], values[1])
        slack = DBL_EPSILON * (fabs(centre) + max(fabs(low), fabs(high)))
        if ((values[1] - values[0]) * direction < 0 or low + slack < s.node.lower
                or high - slack > s.node.upper):
            return
        s.best.middle = min(max((low + high) / 2, s.node.lower), s.node.upper)
    s.best.gain, s.best.candidate, s.best.cut = gain, candidate, <int32_t>key_of(last_left) - 1


cdef const uint64_t* sort_lane(Search* s, int32_t lane, bint by_network) noexcept nogil:
    """The lane's rows in order, keyed by rank + 1."""
    cdef const int32_t* keys = <int32_t*>(s.sorted_keys if by_network else s.keys) + lane
    cdef uint64_t* items = s.items
    cdef int bits = s.position_bits
    cdef size_t i
    if by_network:
        for i in range(s.n):
            items[i] = keyed((keys[i * LANES] >> bits) + 1, keys[i * LANES] & (1 << bits) - 1)
        return items
    for i in range(s.n):
        items[i] = keyed(keys[i * LANES] + 1, i)
    return sort_keyed(items, s.spare_items, s.n)


cdef void sweep_lane(Search* s, int32_t lane, int32_t candidate, bint by_network) noexcept nogil:
    if s.general.method == BY_MEDIANS:
        if scan_medians(s, sort_lane(s, lane, by_network), candidate) or is_set(s.task.stop):
            return
        if not s.general.two_sided.started:
            start_two_sided(s)
    scan_two_sides(s, sort_lane(s, lane, by_network), candidate)


cdef void search_general(Search* s) noexcept nogil:
    """Offer the best split of the batch."""
    cdef bint by_network = s.n <= s.most_sorted
    cdef int32_t lane
    if s.general.method == BY_SCANNER:
        scan_batch(s)
        return
    if by_network:
        sort_lanes(s)
    for lane in range(s.batch.n_lanes):
        if s.batch.low[lane] != s.batch.high[lane] and not is_set(s.task.stop):
            sweep_lane(s, lane, s.batch.first_candidate + lane, by_network)


cdef void search_general_stored(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """Search a sparse column from its cells in `items`. `end_general_candidates` must follow."""
    cdef int32_t* keys = <int32_t*>s.keys
    cdef size_t i
    if s.general.method == BY_SCANNER:
        scan_stored_cells(s, candidate, n_items)
        return
    s.batch.n_lanes = 0  # its ranks are overwritten
    for i in range(s.n):
        keys[i * LANES] = s.columns[s.candidates[candidate].column].zero_rank
    for i in range(n_items):
        keys[<size_t>position_of(s.items[i]) * LANES] = <int32_t>key_of(s.items[i]) - 1
    sweep_lane(s, 0, candidate, False)


cdef inline void end_general_candidates(Search* s) noexcept nogil:
    if s.general.method == BY_SCANNER:
        score_queue(s)


cdef inline void finish_general(Search* s) noexcept nogil:
    """Complete the best split, whose column is in the batch."""
    if s.best.gain <= s.general.noise:
        s.best.gain = 0  # or rounding alone would earn importance
    if s.general.method == BY_SCANNER and direction_of(s, s.best.candidate):
        s.best.middle = min(max(scanned_middle(s), s.node.lower), s.node.upper)
