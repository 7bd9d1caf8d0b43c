# Extra trees draw a threshold among the values, and must then compare ranks with it. Searching a
# long list of values for that takes far longer than the rest of a split, so where it can, a dense
# column holds keys that are computed from its values in place of ranks. They have the same order.

from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

cdef enum:  # what stands in a column's `first_value` if its values are not listed
    UNLISTED = -1  # it has ranks, and thresholds come from the matrix
    WHOLE_KEYS = -2  # a key is the value itself
    FLOAT_KEYS = -3  # a key is `float_to_key` of the value

cdef enum:
    MOST_WHOLE = 1 << 24  # every whole key is a float
    ZERO_KEY = 1 << 30
    SMALL_EXPONENTS = 64 << 23  # dropping them makes room for the sign in 31 bits
    # Doubles that round up to one float take the keys after that float's, up to this many.
    MOST_DRIFT = 64


cdef inline bint has_float_key(float value) noexcept nogil:
    cdef float size = fabsf(value)
    return (size == <float>0) | (size > <float>1e-18) & (size < <float>1e18)


cdef inline int32_t float_to_key(float value) noexcept nogil:
    """A float too small to have a key of its own gets the last key of a float below it."""
    cdef int32_t bits
    memcpy(&bits, &value, 4)
    cdef int32_t size = max((bits & 0x7FFFFFFF) - <int32_t>SMALL_EXPONENTS, <int32_t>(value < 0))
    return ZERO_KEY + (size ^ bits >> 31) - (bits >> 31)


cdef inline float key_to_float(int32_t key) noexcept nogil:
    cdef int32_t size = max(key - ZERO_KEY, ZERO_KEY - key)
    cdef uint32_t bits = <uint32_t>(size + SMALL_EXPONENTS) & -<uint32_t>(size != 0)
    cdef float value
    bits |= <uint32_t>(key < ZERO_KEY) << 31
    memcpy(&value, &bits, 4)
    return value


cdef inline bint has_value_keys(int32_t kind) noexcept nogil:
    return kind < UNLISTED
