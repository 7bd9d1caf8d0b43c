/* Primitives that work across the lanes of a vector, or bring scattered numbers into one.
 *
 * None uses a gather instruction: those are slower than single loads on many processors.
 */
#ifndef RFCORE_ACROSS_H
#define RFCORE_ACROSS_H
#include "../lanes.h"

#define RECORD(lane) ((const char *)table + (uint32_t)at[lane] * stride)

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define JOINED(first, second) ((uint64_t)(uint32_t)(first) << 32 | (uint32_t)(second))
#else
#define JOINED(first, second) ((uint64_t)(uint32_t)(second) << 32 | (uint32_t)(first))
#endif

#if LANES >= 8

PRIMITIVE void copy_eight_words(int32_t *to, const char *const *rows, size_t byte) {
#define SPREAD(k) _mm256_set1_epi32(word_at(rows[k], byte)) /* a load and no shuffle */
#define TWO(k) _mm256_blend_epi32(SPREAD(k), SPREAD(k + 1), 0xAA)
    _mm256_storeu_si256((__m256i *)to,
                        _mm256_blend_epi32(_mm256_blend_epi32(TWO(0), TWO(2), 0xCC),
                                           _mm256_blend_epi32(TWO(4), TWO(6), 0xCC), 0xF0));
#undef TWO
#undef SPREAD
}

#else

PRIMITIVE void copy_eight_words(int32_t *to, const char *const *rows, size_t byte) {
    for (int k = 0; k < 8; k++)
        to[k] = word_at(rows[k], byte);
}

#endif

/* One word from each lane's record, at a byte of its own. */
PRIMITIVE Keys keys_from_bytes(const void *table, size_t stride, const int32_t *at,
                               const int32_t *bytes) {
#define WORD(k) word_at(RECORD(k), (uint32_t)bytes[k])
#define TWO(k) _mm256_blend_epi32(_mm256_set1_epi32(WORD(k)), _mm256_set1_epi32(WORD(k + 1)), 0xAA)
#define FOUR(k) _mm256_blend_epi32(TWO(k), TWO(k + 2), 0xCC)
#define EIGHT(k) _mm256_blend_epi32(FOUR(k), FOUR(k + 4), 0xF0)
#if LANES == 16
    return (Keys)_mm512_inserti64x4(_mm512_castsi256_si512(EIGHT(0)), EIGHT(8), 1);
#elif LANES == 8
    return (Keys)EIGHT(0);
#elif LANES == 4
    return (Keys){WORD(0), WORD(1), WORD(2), WORD(3)};
#else
    return WORD(0);
#endif
#undef EIGHT
#undef FOUR
#undef TWO
#undef WORD
}

#if LANES == 16

#define LANES_UP(a, n) (Keys) _mm512_alignr_epi32((__m512i)(a), _mm512_setzero_si512(), 16 - (n))

PRIMITIVE Keys keys_running(Keys a) {
    a += LANES_UP(a, 1), a += LANES_UP(a, 2), a += LANES_UP(a, 4);
    return a + LANES_UP(a, 8);
}
PRIMITIVE Reals reals_running(Reals a) {
    a += (Reals)LANES_UP(a, 2), a += (Reals)LANES_UP(a, 4);
    return a + (Reals)LANES_UP(a, 8);
}
PRIMITIVE Keys keys_last(Keys a) { return (Keys)_mm512_permutexvar_epi32(_mm512_set1_epi32(15), (__m512i)a); }
PRIMITIVE Reals reals_last(Reals a) { return _mm512_permutexvar_pd(_mm512_set1_epi64(7), a); }
PRIMITIVE int32_t keys_lowest(Keys a) { return _mm512_reduce_min_epi32((__m512i)a); }
PRIMITIVE int32_t keys_highest(Keys a) { return _mm512_reduce_max_epi32((__m512i)a); }
PRIMITIVE int32_t keys_sum(Keys a) { return _mm512_reduce_add_epi32((__m512i)a); }
PRIMITIVE double reals_highest(Reals a) { return _mm512_reduce_max_pd(a); }
PRIMITIVE unsigned reals_bits_at_most(Reals a, Reals b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
PRIMITIVE Reals reals_from_halves(const int32_t *low, const int32_t *high) {
    return (Reals)((Longs)_mm512_cvtepu32_epi64((__m256i)*(const HalfKeys *)low)
                   | (Longs)_mm512_cvtepu32_epi64((__m256i)*(const HalfKeys *)high) << 32);
}
PRIMITIVE void keys_from_table(const void *table, size_t stride, const int32_t *at, Keys *fields) {
    __m512i fours[4];
    for (int k = 0; k < 4; k++)
        fours[k] = (__m512i)four_pairs(RECORD(k), RECORD(k + 4), RECORD(k + 8), RECORD(k + 12));
    __m512i a = _mm512_unpacklo_epi32(fours[0], fours[1]);
    __m512i b = _mm512_unpacklo_epi32(fours[2], fours[3]);
    __m512i c = _mm512_unpackhi_epi32(fours[0], fours[1]);
    __m512i d = _mm512_unpackhi_epi32(fours[2], fours[3]);
    fields[0] = (Keys)_mm512_unpacklo_epi64(a, b), fields[1] = (Keys)_mm512_unpackhi_epi64(a, b);
    fields[2] = (Keys)_mm512_unpacklo_epi64(c, d), fields[3] = (Keys)_mm512_unpackhi_epi64(c, d);
}

#else

PRIMITIVE void keys_from_table(const void *table, size_t stride, const int32_t *at, Keys *fields) {
    const void *records[LANES];
    for (int lane = 0; lane < LANES; lane++)
        records[lane] = RECORD(lane);
    keys_from_records(records, fields);
}

#if LANES == 1

#define keys_running(a) (a)
#define reals_running(a) (a)
#define keys_last(a) (a)
#define reals_last(a) (a)
#define keys_lowest(a) (a)
#define keys_highest(a) (a)
#define keys_sum(a) (a)
#define reals_highest(a) (a)
PRIMITIVE unsigned reals_bits_at_most(Reals a, Reals b) { return a <= b; }
PRIMITIVE Reals reals_from_halves(const int32_t *low, const int32_t *high) {
    uint64_t bits = JOINED(*low, *high);
    Reals a;
    memcpy(&a, &bits, 8);
    return a;
}

#else

#if LANES == 8

PRIMITIVE Keys keys_running(Keys a) {
    a += (Keys)_mm256_slli_si256((__m256i)a, 4);
    a += (Keys)_mm256_slli_si256((__m256i)a, 8);
    __m256i ends = _mm256_shuffle_epi32((__m256i)a, 0xFF);
    return a + (Keys)_mm256_permute2x128_si256(ends, ends, 0x08);
}
PRIMITIVE Reals reals_running(Reals a) {
    a += (Reals)_mm256_slli_si256((__m256i)a, 8);
    __m256d ends = _mm256_unpackhi_pd(a, a);
    return a + _mm256_permute2f128_pd(ends, ends, 0x08);
}
PRIMITIVE unsigned reals_bits_at_most(Reals a, Reals b) { return _mm256_movemask_pd((Reals)(a <= b)); }
PRIMITIVE Reals reals_from_halves(const int32_t *low, const int32_t *high) {
    return (Reals)((Longs)_mm256_cvtepu32_epi64((__m128i)*(const HalfKeys *)low)
                   | (Longs)_mm256_cvtepu32_epi64((__m128i)*(const HalfKeys *)high) << 32);
}

#else

PRIMITIVE Keys keys_running(Keys a) {
    a += (Keys){0, a[0], a[1], a[2]};
    return a + (Keys){0, 0, a[0], a[1]};
}
PRIMITIVE Reals reals_running(Reals a) { return a + (Reals){0, a[0]}; }
PRIMITIVE unsigned reals_bits_at_most(Reals a, Reals b) { return (a[0] <= b[0]) | (a[1] <= b[1]) << 1; }
PRIMITIVE Reals reals_from_halves(const int32_t *low, const int32_t *high) {
    return (Reals)(Longs){JOINED(low[0], high[0]), JOINED(low[1], high[1])};
}

#endif

#define REDUCE(type, n_lanes, step)              \
    type x = a[0];                               \
    for (int lane = 1; lane < (n_lanes); lane++) \
        x = (step);                              \
    return x

PRIMITIVE Keys keys_last(Keys a) { return keys_all(a[LANES - 1]); }
PRIMITIVE Reals reals_last(Reals a) { return reals_all(a[REAL_LANES - 1]); }
PRIMITIVE int32_t keys_lowest(Keys a) { REDUCE(int32_t, LANES, a[lane] < x ? a[lane] : x); }
PRIMITIVE int32_t keys_highest(Keys a) { REDUCE(int32_t, LANES, a[lane] > x ? a[lane] : x); }
PRIMITIVE int32_t keys_sum(Keys a) { REDUCE(int32_t, LANES, x + a[lane]); }
PRIMITIVE double reals_highest(Reals a) { REDUCE(double, REAL_LANES, a[lane] > x ? a[lane] : x); }

#endif
#endif
#endif
