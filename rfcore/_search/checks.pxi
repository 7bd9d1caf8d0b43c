# What memory safety and exact sums rest on. The C compiler refuses a build that breaks one.

cdef extern from * nogil:
    """
    #define rf_require(condition) ((void)sizeof(char[(condition) ? 1 : -1]), \
                                   (void)sizeof(struct { int constant : (condition); }))
    """
    void require "rf_require"(bint condition)


cdef inline void check_constants() noexcept nogil:
    require(<int>PREFETCH_ROWS < <int>SPARE_SAMPLES)  # load_dense reads that far past a node
    require(<int>ROW_STEP < <int>SPARE_SAMPLES)  # and so does sum_targets
    require(2 * <int>ROWS_AHEAD < <int>SPARE_SAMPLES)  # and number_columns
    require(<int>ROW_STEP % <int>REAL_LANES == 0)
    require(<int>LANES <= 8)  # LANE_NUMBERS, and the words that ranks.py adds after the last row
    require(<int>MOST_SORTED == <int>MOST_BLOCKS * <int>BLOCK)
    require(<int>MOST_SORTED * sizeof(Keys) <= 0xFFFF)  # network steps are 16-bit offsets
    require(<int>MOST_SORTED_WEIGHT <= 0xFFFF)  # RowClass.count
    require(<int>MOST_SORTED * <int>REAL_LANES <= 0xFFFF)  # RowClass.first_seen
    require(<int>MOST_SUBTREE_CELLS <= 0xFFFF)  # Subtree.number and Subtree.ends
    require(<int>FEWEST_BINS <= <int>MOST_BINS)
    require(sizeof(Sample) == 16)  # reals_from_samples knows its layout


check_constants()
