# Small tools that every kernel shares: memory, random numbers and sorting.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef extern from * nogil:
    """
    #if defined(__GNUC__)
    #define rf_bit_length(x) (63 - __builtin_clzll(2 * (uint64_t)(x) + 1))
    #define rf_lowest_bit(x) __builtin_ctzll(x)
    /* Without the empty asm, GCC drops calls to a function that only prefetches. */
    #define rf_fetch(address, level) ({ __builtin_prefetch(address, 0, level); __asm__(""); })
    #define rf_prefetch(address) rf_fetch(address, 3)
    #define rf_prefetch_outer(address) rf_fetch(address, 2)
    #else
    #define rf_prefetch(address) ((void)(address))
    #define rf_prefetch_outer rf_prefetch
    static inline int rf_bit_length(uint64_t x) { int n = 0; for (; x; x >>= 1) n++; return n; }
    #define rf_lowest_bit(x) (rf_bit_length((x) & (0 - (x))) - 1)
    #endif
    #define rf_is_set(flag) (*(const volatile uint8_t *)(flag))
    """
    int bit_length "rf_bit_length"(uint64_t x)
    int lowest_bit "rf_lowest_bit"(uint64_t x)  # its place; x is not 0
    void prefetch "rf_prefetch"(const void* address)
    void prefetch_outer "rf_prefetch_outer"(const void* address)  # into the second-level cache
    bint is_set "rf_is_set"(const uint8_t* flag)  # a flag that another thread may set


cdef inline void* keep_aligned(list owner, cnp.ndarray block) except NULL:
    owner.append(block)
    return <void*>((<size_t>cnp.PyArray_DATA(block) + 63) & ~<size_t>63)


cdef inline void* scratch(list owner, size_t n_bytes) except NULL:
    """Uninitialised memory, aligned to a cache line, that lives as long as `owner`."""
    cdef cnp.npy_intp size = n_bytes + 63
    return keep_aligned(owner, cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, 0))


cdef inline void* zeroed(list owner, size_t n_bytes) except NULL:
    """Unlike memset, this leaves the pages untouched until they are used."""
    cdef cnp.npy_intp size = n_bytes + 63
    return keep_aligned(owner, cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, 0))


cdef inline void* address(list owner, object array, int dtype) except? NULL:
    """The data of `array` in C order as `dtype`, kept alive by `owner`. NULL for None."""
    if array is None:
        return NULL
    cdef cnp.ndarray held = cnp.PyArray_FROM_OTF(array, dtype, cnp.NPY_ARRAY_IN_ARRAY)
    owner.append(held)
    return cnp.PyArray_DATA(held)


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood, 2014). Saved seeds rely on this exact stream."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint32_t random_below(uint64_t* state, uint32_t n) noexcept nogil:
    """floor(n * u) for a 64-bit fraction u, so the bias is under n / 2**64."""
    cdef uint64_t bits = random_bits(state)
    return <uint32_t>(((bits >> 32) * n + ((<uint64_t><uint32_t>bits * n) >> 32)) >> 32)


cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    return <double><int64_t>(random_bits(state) >> 11) / 9007199254740992.0


cdef inline uint64_t keyed(uint32_t key, uint32_t position) noexcept nogil:
    """An item to sort: a key, and the position that it came from."""
    return <uint64_t>key << 32 | position


cdef inline uint32_t key_of(uint64_t item) noexcept nogil:
    return <uint32_t>(item >> 32)


cdef inline uint32_t position_of(uint64_t item) noexcept nogil:
    return <uint32_t>item


cdef inline uint64_t* sort_keyed(uint64_t* items, uint64_t* spare, size_t n) noexcept nogil:
    """Sort `keyed` items with distinct positions by key. Returns `items` or `spare`."""
    cdef size_t i, j, place
    if n > 32:
        return radix_sort(items, spare, n)
    # Counting the smaller items is quadratic, but has no branch to mispredict.
    for i in range(n):
        place = 0
        for j in range(n):
            place += items[j] < items[i]
        spare[place] = items[i]
    return spare


cdef inline uint64_t* radix_sort(uint64_t* items, uint64_t* spare, size_t n) noexcept nogil:
    cdef uint32_t[2048] places
    cdef uint32_t low = key_of(items[0]), high = low, differing = 0
    cdef uint32_t key, mask, total, count
    cdef size_t i
    cdef int shift = 0, n_bits, n_passes, digit = 11 if n >= 2048 else 8
    for i in range(n):
        key = key_of(items[i])
        low = min(low, key)
        high = max(high, key)
        differing |= key ^ key_of(items[0])
    if low == high:
        return items
    while not differing >> shift & 1:
        shift += 1
    n_bits = bit_length(high - low) - shift
    n_passes = (n_bits + digit - 1) // digit
    digit = (n_bits + n_passes - 1) // n_passes
    mask = (1 << digit) - 1
    for _ in range(n_passes):
        memset(places, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            places[(key_of(items[i]) - low) >> shift & mask] += 1
        total = 0
        for i in range(mask + 1):
            count = places[i]
            places[i] = total
            total += count
        for i in range(n):
            key = (key_of(items[i]) - low) >> shift & mask
            spare[places[key]] = items[i]
            places[key] += 1
        items, spare = spare, items
        shift += digit
    return items


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline uint32_t float_key(float value) noexcept nogil:
    """An integer in the order of the floats. Both zeros share one."""
    cdef uint32_t bits
    value += <float>0
    memcpy(&bits, &value, 4)
    return bits ^ (-(bits >> 31) | 0x80000000U)


cdef inline uint64_t double_key(double value) noexcept nogil:
    cdef uint64_t bits = bits_of(value + 0.0)
    return bits ^ (-(bits >> 63) | 0x8000000000000000ULL)
