# The general search's state. Each struct belongs to the file that its comment names.

cdef struct Weights:  # weights.pxi: a node's weights as whole numbers
    double* of_row  # by position
    double scale  # from the true weights
    double total
    double lightest  # no row weighs less
    double least_side  # the least weight of a child
    double tolerance  # the share of the node's impurity that rounding may cost
    double error  # what rounding does to the rows that are too light for that; 0 without any

cdef struct Classes:  # classes.pxi: those that a node holds, in the outputs that are not pure
    size_t n_outputs, n_classes
    int32_t* outputs
    int32_t* first_class  # by place in `outputs`
    int32_t* class_of_slot
    # One output only.
    double* weights  # by class
    int32_t* slots  # in the order of the rows
    int64_t* weight_so_far  # ... and the weight up to the end of each

cdef struct Tallies:  # tallies.pxi: the sums that a row adds to its side
    size_t n_terms
    size_t width  # of a tally: the terms, padding, then LENGTH, ROWS and WEIGHT
    size_t row_width  # of `rows`
    size_t n_listed  # if not 0, a row lists its term in this many outputs, in place of amounts
    bint mirrored  # each term stands for both classes of an output
    bint counts_positives  # after the terms come their numbers of positive targets
    const Classes* classes
    bint grouped  # classes of one output, which need `rows` only for sorting
    bint has_rows
    double* class_lengths  # grouped: per unit of weight
    double* rows
    double* total
    double* means  # by term, per unit of weight
    double size  # the most that a term's amounts sum to, without their signs
    double steepest  # the greatest length per unit of weight; negative until lengths are measured
    # By output: a target is centre + offset + amount / (scale * weight).
    double* centres
    double* offsets
    double* scales

cdef struct Tile:  # tiles.pxi: some splits, REAL_LANES to a step
    size_t most_steps
    Reals* sums  # [field of a tally, step]: the left sides. Step 0 is where a scan stood before.
    Reals* gains  # by step, like the next three
    Reals* bounds  # on the gain between a step and the one before
    Reals* directions  # of the monotonic constraints
    const double** addends  # [step - 1, lane]: the rows or bins to move left
    Reals* listed  # [field of a listed row, step]

cdef struct Accumulator:
    # A criterion, as the scanner sees it. squares.pxi, entropy.pxi and poisson.pxi each make one.
    void* state
    # Take up a node. Sets the two numbers below; False if no split can be valid.
    bint (*start)(Accumulator*, const Tallies*) noexcept nogil
    # Fill the tile's gains, from a first to a last step. Negative for a forbidden split.
    void (*score)(void*, const Tallies*, Tile*, size_t, size_t) noexcept nogil
    # Fill its bounds up to a last step, just after `score` from 0. Also gets the lightest weight.
    void (*bound)(void*, const Tallies*, Tile*, size_t, double) noexcept nogil
    bint needs_lengths  # for its bounds
    double unit  # from a gain to the decrease of whole weight x impurity, summed over outputs
    double noise  # a gain up to this is rounding

cdef enum:
    PLACED_ROWS = 128  # whose bins are worked out at a time

cdef struct Scanner:  # scanner.pxi, bins.pxi and class_bins.pxi
    Accumulator accumulator
    Tallies tallies
    Tile tile
    double lower, upper  # the node's monotonic bounds, as amounts per unit of weight
    double* left  # a sweep's tally, with a spare field like the next
    double* spare
    size_t n_queued
    double* queue  # the left tallies of splits that wait to fill a tile
    int32_t* queued_candidates
    int32_t* queued_cuts
    Bins* bins
    double* histograms  # [bin, lane, field]
    int64_t* planes  # the same memory, for grouped classes: [class or ROWS, bin, lane]
    double* bounds  # [bin, lane]
    Keys* places  # some rows' places in `histograms`
    uint8_t* is_open

cdef struct Ranked:  # a row, in the order of one output's targets
    int64_t weight, amount
    double value  # amount / weight

cdef struct Link:
    uint32_t before, after

cdef struct Median:  # of one side; medians.pxi explains the sums
    size_t place
    int64_t excess, moment

cdef struct Medians:  # medians.pxi
    uint32_t* places  # [output, position], from 1
    Ranked* ranked  # [output, place]
    Median* of_node  # by output
    double* units  # by output, from an amount to weight x target
    double centre, scale  # of the first output's values
    double node_cost
    Link* links  # [side, place]
    double* costs  # by the number of rows on the left
    double* values  # monotonic constraints only: [rows on the left, side]

cdef struct TwoSided:  # two_sided.pxi
    bint started  # for this node
    double* centres  # by output
    size_t n_sums
    double* sums  # the weight, then by class, or (centred sum, plain sum) by output
    double node_score
    double* right_scores  # by the number of rows on the left
    double* right_values  # monotonic constraints only
    # Absolute error, by [output, place in the order of its targets].
    uint32_t* places
    double* ordered
    double* fenwick

cdef enum Method:
    BY_SCANNER, BY_MEDIANS, BY_TWO_SIDES

cdef struct General:
    Method method  # for this node
    double noise  # a gain up to this is rounding
    Weights weights
    Classes classes
    Scanner scanner
    Medians medians
    TwoSided two_sided
