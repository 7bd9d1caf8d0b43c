# What a chain holds while it grows a tree.
#
# A slot holds whole numbers in lanes: a curvature, then one, three or seven descents. Whole sums
# are exact, so a child's histogram is its parent's less its sibling's, in any order of addition.
#
# The rows lie in a few shards, which threads take apart. Each shard has two lists: the rows that
# the tree drew, and all others. A node owns a run of each list.

cdef enum:
    MOST_LANES = 8
    MOST_SHARDS = 8
    SHARD_ROWS = 8192  # at least
    FEW_LEVELS = 8  # whose order cannot flatter a cut much; 0 to 32 did about as well
    GROUP = 4  # dense features that one pass over a node's rows counts

cdef struct Slot2:
    int32_t[2] lanes

cdef struct Slot4:
    int32_t[4] lanes

cdef struct Slot8:
    int32_t[8] lanes

ctypedef fused Slot:
    Slot2
    Slot4
    Slot8

cdef struct Run:
    uint32_t start, n

cdef struct Cut:
    float gain  # 0 if there is none
    int32_t feature, bin  # bins up to this one go left
    bint gaps_left

cdef struct Node:
    int32_t[MOST_LANES] totals, left  # of its drawn rows, and of those left of its cut
    Run[2 * MOST_SHARDS] runs  # by shard: drawn, then others
    size_t n_drawn, n_rows, depth, child
    size_t place  # of a leaf: where its rows are gathered
    int32_t* histogram  # or NULL
    Cut cut
    double low, high  # monotonic bounds on its values
    double weight
    double[MOST_LANES] undrawn  # sums for the audit

cdef struct Feature:
    size_t first_slot, n_bins  # in this tree; the slot after the bins is for gaps
    uint8_t* bins  # by row, in this tree; NULL for a rare feature
    int direction  # of a monotonic constraint
    double proven  # see audit.pxi
    const uint16_t* grades  # of a dense number, by row; else NULL
    size_t n_grades, shift, offset  # a bin is (grade + offset) >> shift
    const int32_t* codes  # of a category, by row; else NULL
    size_t n_levels, first_level  # its place among all columns' levels
    bint is_cross_fitted  # ordered by the rows that the tree did not draw
    uint8_t* level_bins  # in this tree; with "unseen" and "gap"
    float* level_sums
    uint64_t* level_order

cdef struct Shard:
    size_t first, last
    double size, descent, curvature  # sums that set the odds and the scales
    int32_t[MOST_LANES] totals

cdef struct Settings:  # see chains.py
    size_t n_leaves, least_bins, most_bins
    double step, hurry, ridge, min_leaf, row_share, focus, column_share, level_ridge
    bint random_cuts, audits

cdef struct State:
    Team team
    Settings settings
    void* loss
    Rows rows
    const uint8_t* stop
    size_t n_rows, n_training, n_lanes, n_shards, n_features, n_rare, n_slots
    Feature* features
    bint constrained

    const uint8_t* zero_bins  # see Bins
    const int64_t* cell_start
    const int32_t* cell_row
    const uint8_t* cell_bin
    const int64_t* row_start
    const uint32_t* row_slots
    uint8_t* spread  # one rare feature's bins by row, XOR its bin of 0

    # The tree that is growing.
    uint64_t seed
    size_t n_grown, most_bins
    Shard[MOST_SHARDS] shards
    uint32_t* order  # the lists of rows
    uint32_t* spare
    float* sizes  # by row: the size of its descents, then its factor in this tree, 0 if not drawn
    float* sketch  # rows x lanes, for several scores
    int32_t* lanes  # rows x lanes
    int32_t* lane_of  # by score
    float* sign_of
    float[MOST_LANES] blend  # of the lanes, by which levels are ordered
    double mean_size, descent_scale, curvature_scale
    float ridge  # on the scale of the lanes
    int32_t* drawn  # features, ascending
    size_t n_drawn, n_drawn_rare, n_drawn_numbers
    Node* nodes
    float* gains  # by node; 0 once it is split
    size_t n_nodes
    int32_t** free_histograms
    size_t n_free
    double* values  # nodes x width
    Residual* room

    # The step that the team is taking.
    Node* parent
    Node* counted  # from its rows
    Node* derived  # as the rest of the parent, or NULL
    Cut* found  # two for each task
    const uint8_t* split_bins
    uint8_t[256] goes_right


cdef inline uint64_t stream(State* s, uint64_t first, uint64_t second) noexcept nogil:
    """A random state for one use in this tree, whichever thread asks."""
    cdef uint64_t state = s.seed + first
    state = random_bits(&state) + second
    return random_bits(&state)
