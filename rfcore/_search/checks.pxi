# What memory safety and exact sums rest on. The C compiler refuses a build that breaks one.

cdef extern from * nogil:
    """
    #define rf_require(condition) ((void)sizeof(char[(condition) ? 1 : -1]), \
                                   (void)sizeof(struct { int constant : (condition); }))
    """
    void require "rf_require"(bint condition)


cdef inline void check_constants() noexcept nogil:
    require(<int>PREFETCH_ROWS + 24 <= <int>SPARE_SAMPLES)  # loads read so far past a node
    require(<int>ROW_STEP % <int>REAL_LANES == 0)
    require(<int>LANES <= 16)  # LANE_NUMBERS, and the words that ranks.py adds after the last row
    require(<int>MOST_SORTED == <int>MOST_BLOCKS * <int>BLOCK)
    require(<int>MOST_SORTED * sizeof(Keys) <= 0xFFFF)  # network steps are 16-bit offsets
    require(sizeof(Sample) == 16)  # reals_from_samples and `Step` know its layout


check_constants()
check_own_constants()  # each search has some
