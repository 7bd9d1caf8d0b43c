# Declarations of lanes.h. Cython takes the vector types for scalars and passes operators through.

cdef extern from "_search/lanes.h" nogil:
    enum:
        LANES
        REAL_LANES
    ctypedef int Keys
    ctypedef unsigned int Words
    ctypedef float Floats
    ctypedef double Reals
    ctypedef unsigned long long Longs

    Keys keys_all(int32_t x)
    Keys keys_equal(Keys a, Keys b)  # -1 in the lanes that are equal, else 0
    Keys keys_less(Keys a, Keys b)  # a test, like keys_equal
    unsigned keys_bits(Keys tests)  # a bit for each lane
    Keys keys_min(Keys a, Keys b)
    Keys keys_max(Keys a, Keys b)
    Keys keys_pick(const int32_t* row, const int32_t* at)  # row[at[lane]]
    # The same, for at[lane] < n_vectors * LANES.
    Keys keys_pick_near(const int32_t* row, const int32_t* at, int n_vectors)
    Keys keys_at_bytes(const int32_t* row, const int32_t* at)  # from byte at[lane] of the row
    int32_t word_at(const void* row, size_t byte)
    # The first four int32 of each lane's record, as four vectors.
    void keys_from_records(const void** records, Keys* fields)
    Keys keys_from_floats(Floats a)  # rounds toward zero
    Keys floats_less(Floats a, Floats b)
    Floats floats_from_keys(Keys a)
    Floats floats_with_bits(Keys a)
    Keys bits_of_floats(Floats a)
    void store_as_doubles(double* to, Floats a)
    Longs bits_of_reals(Reals a)
    Longs longs_from_half(Keys tests, int half)  # the lower or upper lanes' tests, widened
    Reals reals_all(double x)
    Reals reals_abs(Reals a)
    Reals reals_max(Reals a, Reals b)  # b where a is NaN
    Reals reals_min(Reals a, Reals b)
    Reals reals_if_less(Reals a, Reals b, Reals yes, Reals no)
    Reals reals_from(const int32_t* keys, int shift)  # keys[lane] >> shift
    void reals_from_pairs(const double** pairs, Reals* first, Reals* second)  # one for each lane
    void reals_from_neighbours(const double* pairs, Reals* first, Reals* second)
    void add_pair(double* sums, const double* pair)
    Reals reals_at_most(Reals a, Reals b)  # a test
    Reals reals_where(Reals test, Reals a)  # a where the test holds, else 0
    # Here a lane is a row, not a candidate: REAL_LANES samples, or pairs, that follow each other.
    void reals_from_samples(const void* samples, Reals* counts, Reals* targets)
    void reals_store_pairs(double* pairs, Reals first, Reals second)

cdef int32_t[16] LANE_NUMBERS = list(range(16))


cdef inline Keys keys_if(Keys test, Keys yes, Keys no) noexcept nogil:
    return yes & test | no & ~test


cdef inline bint keys_any(Keys tests) noexcept nogil:
    return keys_bits(tests) != 0


cdef inline Reals reals_at(const double* values) noexcept nogil:
    return (<const Reals*>values)[0]


cdef inline void store_reals(double* values, Reals a) noexcept nogil:
    (<Reals*>values)[0] = a
