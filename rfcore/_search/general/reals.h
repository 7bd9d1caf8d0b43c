/* More primitives on Reals, for the accumulators. Like those of lanes.h, each gives a lane the
 * same bits in every build.
 */
#ifndef RFCORE_REALS_H
#define RFCORE_REALS_H
#include "../lanes.h"

#if REAL_LANES == 4

PRIMITIVE Reals reals_sqrt(Reals a) { return _mm256_sqrt_pd(a); }
PRIMITIVE Reals reals_if_equal(Reals a, Reals b, Reals yes) {
    return _mm256_and_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ), yes);
}
PRIMITIVE Reals reals_first(const double *values, size_t n) {
    return _mm256_maskload_pd(values, (__m256i)((RealBits){0, 1, 2, 3} < (int64_t)n));
}
PRIMITIVE Reals reals_look_up_both(const double *table, const double *other, Reals at) {
    __m128i words = _mm256_cvttpd_epi32(at);
    uint64_t low = _mm_cvtsi128_si64(words), high = _mm_extract_epi64(words, 1);
    size_t a = (uint32_t)low, b = low >> 32, c = (uint32_t)high, d = high >> 32;
    return (Reals){table[a] + other[a], table[b] + other[b], table[c] + other[c],
                   table[d] + other[d]};
}
PRIMITIVE void reals_pair_of_each(const double *const *rows, size_t at, Reals *first,
                                  Reals *second) {
    __m256d even = _mm256_set_m128d(*(const Pair *)(rows[2] + at), *(const Pair *)(rows[0] + at));
    __m256d odd = _mm256_set_m128d(*(const Pair *)(rows[3] + at), *(const Pair *)(rows[1] + at));
    *first = _mm256_unpacklo_pd(even, odd);
    *second = _mm256_unpackhi_pd(even, odd);
}

#elif REAL_LANES == 2

PRIMITIVE Reals reals_sqrt(Reals a) { return (Reals){sqrt(a[0]), sqrt(a[1])}; }
PRIMITIVE Reals reals_if_equal(Reals a, Reals b, Reals yes) {
    return (Reals)((RealBits)(a == b) & (RealBits)yes);
}
PRIMITIVE Reals reals_first(const double *values, size_t n) {
    return (Reals){values[0], n > 1 ? values[1] : 0};
}
PRIMITIVE Reals reals_look_up_both(const double *table, const double *other, Reals at) {
    int64_t a = at[0], b = at[1];
    return (Reals){table[a] + other[a], table[b] + other[b]};
}
PRIMITIVE void reals_pair_of_each(const double *const *rows, size_t at, Reals *first,
                                  Reals *second) {
    *first = (Reals){rows[0][at], rows[1][at]};
    *second = (Reals){rows[0][at + 1], rows[1][at + 1]};
}

#else

PRIMITIVE Reals reals_sqrt(Reals a) { return sqrt(a); }
PRIMITIVE Reals reals_if_equal(Reals a, Reals b, Reals yes) { return a == b ? yes : 0; }
PRIMITIVE Reals reals_first(const double *values, size_t n) { return (void)n, values[0]; }
PRIMITIVE Reals reals_look_up_both(const double *table, const double *other, Reals at) {
    return table[(int64_t)at] + other[(int64_t)at];
}
PRIMITIVE void reals_pair_of_each(const double *const *rows, size_t at, Reals *first,
                                  Reals *second) {
    *first = rows[0][at];
    *second = rows[0][at + 1];
}

#endif

/* From 2**52 to 2**53, a double's low bits are the whole number past 2**52. */
PRIMITIVE Reals reals_from_whole(const int64_t *values) {
    Longs bits;
    Reals shifted;
    memcpy(&bits, values, sizeof bits);
    bits |= (uint64_t)1075 << 52;
    memcpy(&shifted, &bits, sizeof bits);
    return shifted - 4503599627370496.0;
}

/* The bits of a positive double, read as an integer, are 2**52 times its binary logarithm, up to
 * a constant and an error of 0 to 0.087. So their rounded difference is the exponent to add. */
PRIMITIVE Reals reals_double_toward(Reals start, Reals goal, Reals *doublings) {
    const uint64_t one = (uint64_t)1 << 52;
    Longs from, to, step;
    memcpy(&from, &start, sizeof from);
    memcpy(&to, &goal, sizeof to);
    step = (to - from + one / 2) & ~(one - 1);
    from += step;
    step = (step + 2048 * one) >> 52 | 1075 * one; /* the bits of 2**52 + 2048 + doublings */
    memcpy(&start, &from, sizeof start);
    memcpy(doublings, &step, sizeof step);
    *doublings -= 4503599627370496.0 + 2048;
    return start;
}

#endif
