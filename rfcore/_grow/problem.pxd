# What the trees of one fit share, and the interface between growth and split search.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from rfcore._model.nodes cimport float_at_most

cdef enum:
    FOLDS = 5  # for cross-fitting thin category levels
    SPARE_SAMPLES = 160  # after each half of a bag, so that the search may read past a node
    GROUP_NODES = 16  # small nodes that are split together; the lanes of the widest vector
    NO_SPLIT = -1
    NO_GAPS = 0x7FFFFFFF  # the gap rank of a column without missing values

cdef enum Criterion:
    GINI, ENTROPY, SQUARED_ERROR, ABSOLUTE_ERROR, POISSON

cdef struct Column:
    int32_t byte, shift, mask  # its rank is in the 32 bits from this byte of a packed row
    int32_t kind  # `first_value` if that is negative, else 0
    int32_t gap_rank  # the rank of missing values, one above all others
    int32_t zero_rank  # sparse only: the rank of the cells that are not stored
    int32_t n_values  # or, with keys made of values, one more than the highest
    int64_t first_value  # its start in Task.values, or negative; see value_keys.pxd
    int64_t first_level  # its start in the tables of a LevelOrder; -1 unless a category
    int64_t first_score  # its start in a tree's level scores
    bint has_folds  # a category whose rank depends on a row's fold; set by the grower
    int32_t rank_digits  # a small category's ranks, 4 bits for each level; else -1

cdef struct Task:
    size_t n_rows, n_columns
    const Column* columns
    const void* values  # each column's distinct values, ascending
    bint values_are_floats  # else doubles
    bint float32_values  # all could be floats
    bint any_gaps
    int32_t max_rank
    size_t n_level_slots, n_scores
    # Dense: bit-packed ranks, row by row.
    const int32_t* packed
    const int32_t* rank_bits  # `packed`, or in a sparse matrix the same for its categories
    size_t row_words
    bint tight  # ranks may cross from word to word
    const char* cells  # the matrix itself, for columns whose values are not listed
    Py_ssize_t row_stride, column_stride
    # Sparse: the stored cells, column by column.
    const int64_t* cell_start
    const int32_t* cell_row
    const int32_t* cell_rank
    const int64_t* row_start  # ... and row by row
    const int32_t* row_columns
    const int32_t* row_ranks
    # Targets, rows x outputs. A slot is a class, numbered on through the outputs.
    size_t n_outputs, n_slots
    const int32_t* slots
    const int32_t* first_slot
    const double* targets
    const int32_t* target_ranks  # absolute error only
    const int32_t* row_order  # by first class, or by first target for absolute error; else NULL
    const double* row_weights  # when they are not used for sampling
    bint balance_each_tree
    # Rules.
    Criterion criterion
    bint random_thresholds
    bint counted  # every weight is a whole number of draws
    bint fast  # counted Gini or squared error on one output, without constraints
    size_t max_features, max_depth, min_split, min_leaf, max_leaves
    double min_weight_share, min_decrease, ccp_alpha
    const int8_t* monotonic
    const int32_t* drawable  # the columns that trees may draw; NULL for all
    size_t n_drawable
    const uint8_t* stop

cdef union Target:
    double value
    int64_t slot

cdef struct Sample:
    uint32_t row, count
    Target target  # of the first output

cdef struct Node:
    Sample* samples
    uint32_t n, depth
    uint64_t random  # follows from the tree's seed and the way here, and fixes the node's draws
    size_t index
    double lower, upper  # bounds that monotonic constraints put on its value

cdef struct Neighbours:
    # The ranks on either side of a split, or rows that have them if the column's values are not
    # listed. Both are -1 for missing against present.
    int32_t below, above

cdef union Threshold:
    Neighbours sides  # the threshold is their midpoint
    double value  # in extra trees, and once growth has looked the midpoint up

cdef struct Split:
    int32_t column
    bint missing_left
    Threshold threshold
    double decrease  # of weight x impurity; NO_SPLIT for a leaf, and then nothing else is set
    uint32_t n_below  # rows below the cut, which now come first
    bint below_goes_right  # they are the missing values, against all others
    int direction  # of the column's monotonic constraint
    double middle  # with a direction, the bound between the children's values

cdef struct Bag:
    # One tree's rows. A split moves a node's samples to the same place in the other half
    # of `samples`, so the parent's stay whole until a child is split.
    Sample* samples
    size_t half
    size_t n
    double weight
    const double* row_weights  # a factor on the counts, or NULL
    uint64_t random
    # This tree's order of the category levels.
    const int32_t* level_ranks  # by (level slot, fold)
    const float* level_values  # by (first level * FOLDS + rank)
    const uint8_t* row_folds
    Column* columns  # the task's, with this tree's gap ranks


cdef inline double weight_of(const Bag* bag, const Sample* sample) noexcept nogil:
    if bag.row_weights == NULL:
        return sample.count
    return sample.count * bag.row_weights[sample.row]


cdef inline Sample* other_half(const Bag* bag, const Sample* samples) noexcept nogil:
    cdef size_t start = samples - bag.samples
    return bag.samples + (start + bag.half if start < bag.half else start - bag.half)


cdef inline int32_t rank_in_row(const Column* column, const char* row) noexcept nogil:
    cdef int32_t word
    memcpy(&word, row + column.byte, 4)
    return word >> column.shift & column.mask


cdef inline int32_t packed_rank(const Task* task, const Column* column,
                                size_t row) noexcept nogil:
    return rank_in_row(column, <const char*>(task.rank_bits + row * task.row_words))


cdef inline double value_at(const Task* task, const Column* column, size_t rank) noexcept nogil:
    if task.values_are_floats:
        return (<const float*>task.values)[column.first_value + rank]
    return (<const double*>task.values)[column.first_value + rank]


cdef inline double cell_at(const Task* task, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const char* cell = task.cells + row * task.row_stride + column * task.column_stride
    if task.values_are_floats:
        return (<const float*>cell)[0] + 0.0  # as in the lists, zero has no sign
    return (<const double*>cell)[0] + 0.0


cdef inline double level_score(const Bag* bag, const Column* column, size_t rank) noexcept nogil:
    return bag.level_values[column.first_level * FOLDS + rank]


cdef inline double point_between(const Task* task, double low, double high,
                                 double fraction) noexcept nogil:
    """A threshold in [low, high), and a float if the values are."""
    cdef double point = low * (1 - fraction) + high * fraction  # high - low could overflow
    if task.float32_values:
        point = float_at_most(point)
    return point if low <= point < high else low


cdef inline double midpoint(const Task* task, double low, double high) noexcept nogil:
    return point_between(task, low, high, 0.5)


cdef class Problem:
    cdef Task task
    cdef list memory


cdef class NodeSplitter:
    cdef size_t most_grouped  # nodes of up to so many rows are split faster in groups

    cdef void enter(self, const Bag* bag, const Node* root) noexcept nogil
    cdef void split(self, const Node* nodes, size_t n, Split* splits) noexcept nogil
