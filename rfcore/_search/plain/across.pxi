# Declarations of across.h, and what both plain paths need beside them.

cdef extern from "_search/plain/across.h" nogil:
    void copy_eight_words(int32_t* to, const char** rows, size_t byte)  # one from each row
    Keys keys_running(Keys a)  # each lane's sum with those before it
    Reals reals_running(Reals a)
    Keys keys_last(Keys a)  # the last lane, in all
    Reals reals_last(Reals a)
    int32_t keys_lowest(Keys a)
    int32_t keys_highest(Keys a)
    int32_t keys_sum(Keys a)
    double reals_highest(Reals a)
    unsigned reals_bits_at_most(Reals a, Reals b)  # a bit for each lane where a <= b
    Reals reals_from_halves(const int32_t* low, const int32_t* high)  # of the doubles' bits
    # The first four int32 of record number at[lane], which counts as unsigned, as four vectors.
    void keys_from_table(const void* table, size_t stride, const int32_t* at, Keys* fields)
    Keys keys_from_bytes(const void* table, size_t stride, const int32_t* at, const int32_t* bytes)


cdef inline Keys keys_at(const int32_t* values) noexcept nogil:
    return (<const Keys*>values)[0]


cdef inline void store_keys(int32_t* values, Keys a) noexcept nogil:
    (<Keys*>values)[0] = a


cdef inline size_t round_up(size_t n, size_t power_of_two) noexcept nogil:
    return (n + power_of_two - 1) & -power_of_two


cdef inline void reals_pick_pairs(const double* table, const int32_t* at, Reals* first,
                                  Reals* second) noexcept nogil:
    """The two doubles from table[at[lane]] on."""
    cdef const double* pairs[REAL_LANES]
    cdef size_t lane
    for lane in range(REAL_LANES):
        pairs[lane] = table + <uint32_t>at[lane]
    reals_from_pairs(pairs, first, second)
