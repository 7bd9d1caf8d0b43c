# The working state of one thread's split search.
#
# With W a node's weight, T the weighted sum of a term (the target, or one class) and W_l, T_l
# those of the left child, the term's imbalance is d = T_l * W - T * W_l. A split's gain is
#
#     sum(d**2) / (W_l * (W - W_l))  =  W * (the decrease of weight x impurity).
#
# On the fast paths every sum is a whole number below 2**53. It is exact in any order, so all
# paths compute the same bits for one split and break ties alike.

cdef struct Candidate:
    # A column with gaps is two candidates, one for each side that the gaps can take.
    int32_t column
    bint gaps_first  # missing values get the rank -1 in place of the highest

cdef struct Choice:
    double gain  # negative until a split is found
    int32_t candidate  # its place among the node's candidates; the earlier one wins a tie
    int32_t cut  # ranks up to this go left
    double middle  # monotonic constraints only: between the children's values

cdef struct Batch:
    # Up to LANES candidates whose ranks are in Search.keys.
    int32_t first_candidate, n_lanes
    int32_t[LANES] low
    int32_t[LANES] high
    int32_t[LANES] kind  # of dense columns

cdef struct Bins:
    # A rank's bin is (rank - origin) >> shift, and one more for the rank `top`.
    int32_t[LANES] origin, shift, top
    size_t n_bins
    bint coarse  # some bin may hold several ranks

cdef struct RandomCuts:
    uint32_t seed  # of the node
    int32_t* cuts  # by candidate
    double* thresholds  # by candidate
    Keys* left_counts  # by class
    # Regression; see scores.pxi.
    double least, rounder
    uint64_t weight, total

cdef struct RowCell:
    int32_t row, rank

cdef struct Subtree:
    size_t start, end  # of its root's rows, in their half of the bag
    bint covers_node
    uint16_t* number  # by column, from 1; 0 if it stores nothing here
    int32_t* columns  # those that have a number
    size_t n_columns
    uint16_t* ends  # by number, in `cells`
    RowCell* cells

cdef enum Path:  # tests name one; growth leaves the choice to the node's size
    AUTO, SORTING, HISTOGRAMS, TWO_SIDED

PATHS = {"auto": AUTO, "sorting": SORTING, "histograms": HISTOGRAMS, "two-sided": TWO_SIDED}

cdef struct Search:
    const Task* task
    Path path
    const Bag* bag
    const Column* columns
    size_t row_vectors  # that hold a packed row; 0 if its ranks cross words
    bint single_draws  # every row of the bag has the count 1
    # The node.
    const Node* node
    const Sample* samples
    size_t n
    double weight
    size_t n_classes  # that it holds; 0 for regression
    size_t n_terms  # 1 for regression and for two classes, whose imbalances mirror each other
    double* totals  # by term
    uint32_t* class_end  # its samples are grouped by class
    int32_t* class_of_slot
    double* pairs  # by position: (weight + size x SIZE_UNIT, amount); see node_sums.pxi
    double gain_unit  # gain to decrease
    double drift  # of the mean amount from the one that sizes are measured about
    double steepest  # the most that a unit of weight can add to the length of d
    # Its candidates.
    int32_t* drawable
    int32_t* order  # the same columns, shuffled only while a node draws
    uint32_t* disturbed  # the places in `order` that it changed
    int32_t* differences  # a packed row, if the node's are `compared`
    bint compared
    size_t most_compared
    Candidate* candidates
    Batch batch
    Keys* keys  # by position
    Choice best
    # Small nodes.
    Keys* sorted_keys
    int position_bits
    size_t most_sorted
    # Room to sort `keyed` items, for whichever path is running.
    uint64_t* items
    uint64_t* spare_items
    double* left_sums
    double* zero_sums
    # Sparse columns.
    uint32_t* position_of_row  # in its half of the bag
    int32_t* live  # the candidates that may hold more than zeros
    Subtree subtree
    RandomCuts random_cuts
    General general


cdef inline void take_node(Search* s, const Node* node) noexcept nogil:
    s.node, s.samples, s.n, s.compared = node, node.samples, node.n, False
    s.random_cuts.seed = <uint32_t>node.random


cdef inline size_t place_in_half(const Bag* bag, const Sample* samples) noexcept nogil:
    cdef size_t place = samples - bag.samples
    return place if place < bag.half else place - bag.half


cdef inline void offer(Search* s, double gain, int32_t candidate, int32_t cut) noexcept nogil:
    """Keep the better split. A tie goes to the earlier candidate, then to the lower cut."""
    if gain > s.best.gain or (gain == s.best.gain and (
            candidate < s.best.candidate or (candidate == s.best.candidate and cut < s.best.cut))):
        s.best.gain, s.best.candidate, s.best.cut = gain, candidate, cut


cdef inline int32_t take_best_lane(Search* s, const double* gains) noexcept nogil:
    """Return the lane that beats `best`, or -1. No earlier offer has a later candidate, so nothing
    need branch. NaN, the gain of a cut with an empty side, never wins."""
    cdef int32_t lane, winner = -1
    cdef double best = s.best.gain
    for lane in range(s.batch.n_lanes):
        winner = lane if gains[lane] > best else winner
        best = gains[lane] if gains[lane] > best else best
    if winner >= 0:
        s.best.gain, s.best.candidate = best, s.batch.first_candidate + winner
    return winner


cdef inline void offer_lanes(Search* s, const double* gains, const double* cuts) noexcept nogil:
    """`offer` each lane's best split."""
    cdef int32_t winner = take_best_lane(s, gains)
    if winner >= 0:
        s.best.cut = <int32_t>cuts[winner]
