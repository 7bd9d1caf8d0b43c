/* Vector primitives for the split search.
 *
 * Keys, Words and Floats hold LANES numbers of 32 bits, and Reals and Longs REAL_LANES of 64. All
 * take C's arithmetic operators. No result depends on the lane count, so every build grows the
 * same forest.
 */
#ifndef RFCORE_LANES_H
#define RFCORE_LANES_H
#include <math.h>
#include <stdint.h>
#include <string.h>

static inline int32_t word_at(const void *row, size_t byte) {
    int32_t word;
    memcpy(&word, (const char *)row + byte, 4);
    return word;
}

#if defined(__GNUC__) && !defined(RFCORE_ONE_LANE)

#if defined(__AVX512F__) && defined(RFCORE_AVX512)
#include <immintrin.h>
#define LANES 16
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#else
#define LANES 4
#if defined(__SSE2__)
#include <emmintrin.h>
#endif
#endif
#define REAL_LANES (LANES / 2)
#define VECTOR(bytes) __attribute__((vector_size(bytes), aligned(4), may_alias))
#define PRIMITIVE static inline __attribute__((always_inline))

typedef int32_t Keys VECTOR(4 * LANES);
typedef uint32_t Words VECTOR(4 * LANES);
typedef float Floats VECTOR(4 * LANES);
typedef uint64_t Longs VECTOR(4 * LANES);
typedef int32_t HalfKeys VECTOR(2 * LANES);
typedef double Reals VECTOR(4 * LANES);
typedef int64_t RealBits VECTOR(4 * LANES);
typedef double Pair VECTOR(16);

PRIMITIVE Keys keys_all(int32_t x) { return (Keys){0} + x; }
PRIMITIVE Keys keys_equal(Keys a, Keys b) { return a == b; }
PRIMITIVE Keys keys_less(Keys a, Keys b) { return a < b; }
PRIMITIVE Keys floats_less(Floats a, Floats b) { return a < b; }
PRIMITIVE Floats floats_with_bits(Keys a) { return (Floats)a; }
PRIMITIVE Keys bits_of_floats(Floats a) { return (Keys)a; }
PRIMITIVE Longs bits_of_reals(Reals a) { return (Longs)a; }
PRIMITIVE Reals reals_all(double x) { return x - (Reals){0}; }
PRIMITIVE Reals reals_abs(Reals a) { return (Reals)((RealBits)a & INT64_MAX); }
PRIMITIVE Reals reals_at_most(Reals a, Reals b) { return (Reals)(a <= b); }
PRIMITIVE Reals reals_where(Reals test, Reals a) { return (Reals)((RealBits)test & (RealBits)a); }
PRIMITIVE void add_pair(double *sums, const double *pair) { *(Pair *)sums += *(const Pair *)pair; }

#if LANES == 16 /* only what the plain search needs */

PRIMITIVE Keys keys_min(Keys a, Keys b) { return (Keys)_mm512_min_epi32((__m512i)a, (__m512i)b); }
PRIMITIVE Keys keys_max(Keys a, Keys b) { return (Keys)_mm512_max_epi32((__m512i)a, (__m512i)b); }
PRIMITIVE unsigned keys_bits(Keys tests) { return _mm512_movepi32_mask((__m512i)tests); }
PRIMITIVE Reals reals_max(Reals a, Reals b) { return _mm512_max_pd(a, b); }
PRIMITIVE Reals reals_min(Reals a, Reals b) { return _mm512_min_pd(a, b); }
PRIMITIVE Reals reals_if_less(Reals a, Reals b, Reals yes, Reals no) {
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes);
}
PRIMITIVE Reals reals_from(const int32_t *keys, int shift) {
    return _mm512_cvtepi32_pd((__m256i)(*(const HalfKeys *)keys >> shift));
}
PRIMITIVE Keys keys_pick(const int32_t *row, const int32_t *at) {
#define SPREAD(k) _mm256_set1_epi32(row[(uint32_t)at[k]]) /* a load and no shuffle */
#define TWO(k) _mm256_blend_epi32(SPREAD(k), SPREAD(k + 1), 0xAA)
#define FOUR(k) _mm256_blend_epi32(TWO(k), TWO(k + 2), 0xCC)
#define EIGHT(k) _mm256_blend_epi32(FOUR(k), FOUR(k + 4), 0xF0)
    return (Keys)_mm512_inserti64x4(_mm512_castsi256_si512(EIGHT(0)), EIGHT(8), 1);
#undef EIGHT
#undef FOUR
#undef TWO
#undef SPREAD
}
/* Here n_vectors is 1 or even. */
PRIMITIVE Keys keys_pick_near(const int32_t *row, const int32_t *at, int n_vectors) {
    const Keys *vectors = (const Keys *)row;
    const __m512i places = (__m512i)*(const Keys *)at;
    if (n_vectors == 1)
        return (Keys)_mm512_permutexvar_epi32(places, (__m512i)vectors[0]);
    __m512i found = _mm512_permutex2var_epi32((__m512i)vectors[0], places, (__m512i)vectors[1]);
    for (int k = 2; k < n_vectors; k += 2)
        found = _mm512_mask_blend_epi32(
            _mm512_cmpge_epi32_mask(places, _mm512_set1_epi32(16 * k)), found,
            _mm512_permutex2var_epi32((__m512i)vectors[k], places, (__m512i)vectors[k + 1]));
    return (Keys)found;
}
PRIMITIVE Reals four_pairs(const void *a, const void *b, const void *c, const void *d) {
    return _mm512_insertf64x4(
        _mm512_castpd256_pd512(_mm256_set_m128d(*(const Pair *)b, *(const Pair *)a)),
        _mm256_set_m128d(*(const Pair *)d, *(const Pair *)c), 1);
}
PRIMITIVE void reals_from_pairs(const double *const *pairs, Reals *first, Reals *second) {
    Reals even = four_pairs(pairs[0], pairs[2], pairs[4], pairs[6]);
    Reals odd = four_pairs(pairs[1], pairs[3], pairs[5], pairs[7]);
    *first = _mm512_unpacklo_pd(even, odd);
    *second = _mm512_unpackhi_pd(even, odd);
}
PRIMITIVE void reals_from_neighbours(const double *pairs, Reals *first, Reals *second) {
    const RealBits even = {0, 2, 4, 6, 8, 10, 12, 14};
    const Reals low = ((const Reals *)pairs)[0], high = ((const Reals *)pairs)[1];
    *first = _mm512_permutex2var_pd(low, (__m512i)even, high);
    *second = _mm512_permutex2var_pd(low, (__m512i)(even + 1), high);
}
PRIMITIVE void reals_from_samples(const void *samples, Reals *counts, Reals *targets) {
    reals_from_neighbours((const double *)samples, counts, targets);
    *counts = _mm512_cvtepi64_pd((__m512i)((Longs)*counts >> 32));
}
PRIMITIVE void reals_store_pairs(double *pairs, Reals first, Reals second) {
    const RealBits low = {0, 8, 1, 9, 2, 10, 3, 11};
    ((Reals *)pairs)[0] = _mm512_permutex2var_pd(first, (__m512i)low, second);
    ((Reals *)pairs)[1] = _mm512_permutex2var_pd(first, (__m512i)(low + 4), second);
}

#elif LANES == 8

PRIMITIVE Keys keys_min(Keys a, Keys b) { return (Keys)_mm256_min_epi32((__m256i)a, (__m256i)b); }
PRIMITIVE Keys keys_max(Keys a, Keys b) { return (Keys)_mm256_max_epi32((__m256i)a, (__m256i)b); }
PRIMITIVE unsigned keys_bits(Keys tests) { return _mm256_movemask_ps((__m256)tests); }
PRIMITIVE Keys keys_from_floats(Floats a) { return (Keys)_mm256_cvttps_epi32(a); }
PRIMITIVE Floats floats_from_keys(Keys a) { return _mm256_cvtepi32_ps((__m256i)a); }
PRIMITIVE void store_as_doubles(double *to, Floats a) {
    ((Reals *)to)[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(a));
    ((Reals *)to)[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(a, 1));
}
PRIMITIVE Reals reals_max(Reals a, Reals b) { return _mm256_max_pd(a, b); }
PRIMITIVE Reals reals_min(Reals a, Reals b) { return _mm256_min_pd(a, b); }
PRIMITIVE Reals reals_if_less(Reals a, Reals b, Reals yes, Reals no) {
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ));
}
PRIMITIVE Reals reals_from(const int32_t *keys, int shift) {
    return _mm256_cvtepi32_pd((__m128i)(*(const HalfKeys *)keys >> shift));
}
PRIMITIVE Keys keys_pick(const int32_t *row, const int32_t *at) {
    return (Keys){row[at[0]], row[at[1]], row[at[2]], row[at[3]],
                  row[at[4]], row[at[5]], row[at[6]], row[at[7]]};
}
PRIMITIVE Keys keys_at_bytes(const int32_t *row, const int32_t *at) {
    return (Keys){word_at(row, at[0]), word_at(row, at[1]), word_at(row, at[2]),
                  word_at(row, at[3]), word_at(row, at[4]), word_at(row, at[5]),
                  word_at(row, at[6]), word_at(row, at[7])};
}
PRIMITIVE Keys keys_pick_near(const int32_t *row, const int32_t *at, int n_vectors) {
    const __m256i *vectors = (const __m256i *)row, places = (__m256i)*(const Keys *)at;
    __m256i found = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(vectors), places);
    for (int k = 1; k < n_vectors; k++) {
        __m256i later = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(vectors + k), places);
        found = _mm256_blendv_epi8(found, later, (__m256i)((Keys)places >= 8 * k));
    }
    return (Keys)found;
}
PRIMITIVE void keys_from_records(const void *const *records, Keys *fields) {
    __m256i pairs[4];
    for (int k = 0; k < 4; k++)
        pairs[k] = (__m256i)_mm256_set_m128d(*(const Pair *)records[k + 4], *(const Pair *)records[k]);
    __m256i a = _mm256_unpacklo_epi32(pairs[0], pairs[1]);
    __m256i b = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
    __m256i c = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
    __m256i d = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
    fields[0] = (Keys)_mm256_unpacklo_epi64(a, b), fields[1] = (Keys)_mm256_unpackhi_epi64(a, b);
    fields[2] = (Keys)_mm256_unpacklo_epi64(c, d), fields[3] = (Keys)_mm256_unpackhi_epi64(c, d);
}
PRIMITIVE Longs longs_from_half(Keys tests, int half) {
    return (Longs)_mm256_cvtepi32_epi64(half ? _mm256_extracti128_si256((__m256i)tests, 1)
                                             : _mm256_castsi256_si128((__m256i)tests));
}
PRIMITIVE void reals_from_pairs(const double *const *pairs, Reals *first, Reals *second) {
    __m256d even = _mm256_set_m128d(*(const Pair *)pairs[2], *(const Pair *)pairs[0]);
    __m256d odd = _mm256_set_m128d(*(const Pair *)pairs[3], *(const Pair *)pairs[1]);
    *first = _mm256_unpacklo_pd(even, odd);
    *second = _mm256_unpackhi_pd(even, odd);
}
PRIMITIVE void reals_from_neighbours(const double *pairs, Reals *first, Reals *second) {
    reals_from_pairs((const double *[]){pairs, pairs + 2, pairs + 4, pairs + 6}, first, second);
}
PRIMITIVE void reals_from_samples(const void *samples, Reals *counts, Reals *targets) {
    const Pair *each = (const Pair *)samples;
    __m256d even = _mm256_set_m128d(each[2], each[0]), odd = _mm256_set_m128d(each[3], each[1]);
    __m256i heads = _mm256_srli_epi64((__m256i)_mm256_unpacklo_pd(even, odd), 32);
    *counts = (Reals)((RealBits)heads | 0x4330000000000000LL) - 4503599627370496.0; /* 2**52 */
    *targets = _mm256_unpackhi_pd(even, odd);
}
PRIMITIVE void reals_store_pairs(double *pairs, Reals first, Reals second) {
    __m256d even = _mm256_unpacklo_pd(first, second), odd = _mm256_unpackhi_pd(first, second);
    ((Pair *)pairs)[0] = _mm256_castpd256_pd128(even);
    ((Pair *)pairs)[1] = _mm256_castpd256_pd128(odd);
    ((Pair *)pairs)[2] = _mm256_extractf128_pd(even, 1);
    ((Pair *)pairs)[3] = _mm256_extractf128_pd(odd, 1);
}

#else /* 128-bit vectors: SSE2, NEON and others */

PRIMITIVE Keys keys_min(Keys a, Keys b) { return a ^ ((a ^ b) & (a > b)); }
PRIMITIVE Keys keys_max(Keys a, Keys b) { return b ^ ((a ^ b) & (a > b)); }
PRIMITIVE unsigned keys_bits(Keys tests) {
#if defined(__SSE2__)
    return _mm_movemask_ps((__m128)tests);
#else
    Keys bits = tests & (Keys){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}
PRIMITIVE Keys keys_from_floats(Floats a) { return (Keys){a[0], a[1], a[2], a[3]}; }
PRIMITIVE Floats floats_from_keys(Keys a) { return (Floats){a[0], a[1], a[2], a[3]}; }
PRIMITIVE void store_as_doubles(double *to, Floats a) {
    to[0] = a[0], to[1] = a[1], to[2] = a[2], to[3] = a[3];
}
PRIMITIVE Reals reals_if_less(Reals a, Reals b, Reals yes, Reals no) {
#if defined(__SSE2__) /* GCC splits 64-bit selects into scalars here */
    __m128d less = _mm_cmplt_pd(a, b);
    return _mm_or_pd(_mm_and_pd(less, yes), _mm_andnot_pd(less, no));
#else
    RealBits less = (RealBits)(a < b);
    return (Reals)(((RealBits)yes & less) | ((RealBits)no & ~less));
#endif
}
#if defined(__SSE2__)
PRIMITIVE Reals reals_max(Reals a, Reals b) { return _mm_max_pd(a, b); }
PRIMITIVE Reals reals_min(Reals a, Reals b) { return _mm_min_pd(a, b); }
PRIMITIVE Reals reals_from(const int32_t *keys, int shift) {
    return _mm_cvtepi32_pd(_mm_srai_epi32(_mm_loadl_epi64((const __m128i *)keys), shift));
}
#else
PRIMITIVE Reals reals_max(Reals a, Reals b) { return reals_if_less(b, a, a, b); }
PRIMITIVE Reals reals_min(Reals a, Reals b) { return reals_if_less(a, b, a, b); }
PRIMITIVE Reals reals_from(const int32_t *keys, int shift) {
    return (Reals){keys[0] >> shift, keys[1] >> shift};
}
#endif
PRIMITIVE Keys keys_pick(const int32_t *row, const int32_t *at) {
    return (Keys){row[at[0]], row[at[1]], row[at[2]], row[at[3]]};
}
#define keys_pick_near(row, at, n_vectors) keys_pick(row, at)
PRIMITIVE void keys_from_records(const void *const *records, Keys *fields) {
    const int32_t *a = records[0], *b = records[1], *c = records[2], *d = records[3];
    for (int k = 0; k < 4; k++)
        fields[k] = (Keys){a[k], b[k], c[k], d[k]};
}
PRIMITIVE Longs longs_from_half(Keys tests, int half) {
    const int k = 2 * half;
    return (Longs)(Keys){tests[k], tests[k], tests[k + 1], tests[k + 1]};
}
PRIMITIVE Keys keys_at_bytes(const int32_t *row, const int32_t *at) {
    return (Keys){word_at(row, at[0]), word_at(row, at[1]), word_at(row, at[2]),
                  word_at(row, at[3])};
}
PRIMITIVE void reals_from_pairs(const double *const *pairs, Reals *first, Reals *second) {
    Pair a = *(const Pair *)pairs[0], b = *(const Pair *)pairs[1];
    *first = (Reals){a[0], b[0]};
    *second = (Reals){a[1], b[1]};
}
PRIMITIVE void reals_from_neighbours(const double *pairs, Reals *first, Reals *second) {
    reals_from_pairs((const double *[]){pairs, pairs + 2}, first, second);
}
PRIMITIVE void reals_from_samples(const void *samples, Reals *counts, Reals *targets) {
    const int32_t *words = (const int32_t *)samples;
    *counts = (Reals){word_at(words, 4), word_at(words, 20)};
    *targets = (Reals){((const Pair *)samples)[0][1], ((const Pair *)samples)[1][1]};
}
PRIMITIVE void reals_store_pairs(double *pairs, Reals first, Reals second) {
    ((Pair *)pairs)[0] = (Pair){first[0], second[0]};
    ((Pair *)pairs)[1] = (Pair){first[1], second[1]};
}

#endif

#else /* compilers without vector types: one lane */

#define LANES 1
#define REAL_LANES 1
#define PRIMITIVE static inline
typedef int32_t Keys;
typedef uint32_t Words;
typedef float Floats;
typedef uint64_t Longs;
typedef double Reals;

PRIMITIVE Keys keys_all(int32_t x) { return x; }
PRIMITIVE Keys keys_equal(Keys a, Keys b) { return -(a == b); }
PRIMITIVE Keys keys_min(Keys a, Keys b) { return a < b ? a : b; }
PRIMITIVE Keys keys_max(Keys a, Keys b) { return a < b ? b : a; }
PRIMITIVE Keys keys_pick(const int32_t *row, const int32_t *at) { return row[at[0]]; }
#define keys_pick_near(row, at, n_vectors) keys_pick(row, at)
PRIMITIVE void keys_from_records(const void *const *records, Keys *fields) {
    memcpy(fields, records[0], 16);
}
PRIMITIVE Keys keys_less(Keys a, Keys b) { return -(a < b); }
PRIMITIVE unsigned keys_bits(Keys tests) { return tests & 1; }
PRIMITIVE Keys keys_from_floats(Floats a) { return (Keys)a; }
PRIMITIVE Keys floats_less(Floats a, Floats b) { return -(a < b); }
PRIMITIVE Floats floats_from_keys(Keys a) { return (Floats)a; }
PRIMITIVE Floats floats_with_bits(Keys a) { Floats b; memcpy(&b, &a, 4); return b; }
PRIMITIVE Keys bits_of_floats(Floats a) { Keys b; memcpy(&b, &a, 4); return b; }
PRIMITIVE Longs bits_of_reals(Reals a) { Longs b; memcpy(&b, &a, 8); return b; }
PRIMITIVE Longs longs_from_half(Keys tests, int half) { return (Longs)(int64_t)tests; }
PRIMITIVE void store_as_doubles(double *to, Floats a) { *to = a; }
PRIMITIVE Keys keys_at_bytes(const int32_t *row, const int32_t *at) { return word_at(row, at[0]); }
PRIMITIVE Reals reals_all(double x) { return x; }
PRIMITIVE Reals reals_abs(Reals a) { return fabs(a); }
PRIMITIVE Reals reals_max(Reals a, Reals b) { return a > b ? a : b; }
PRIMITIVE Reals reals_min(Reals a, Reals b) { return a < b ? a : b; }
PRIMITIVE Reals reals_if_less(Reals a, Reals b, Reals yes, Reals no) { return a < b ? yes : no; }
PRIMITIVE Reals reals_from(const int32_t *keys, int shift) { return keys[0] >> shift; }
PRIMITIVE void reals_from_pairs(const double *const *pairs, Reals *first, Reals *second) {
    *first = pairs[0][0], *second = pairs[0][1];
}
PRIMITIVE void reals_from_neighbours(const double *pairs, Reals *first, Reals *second) {
    *first = pairs[0], *second = pairs[1];
}
PRIMITIVE Reals reals_at_most(Reals a, Reals b) { return a <= b; }
PRIMITIVE Reals reals_where(Reals test, Reals a) { return test ? a : 0; }
PRIMITIVE void add_pair(double *sums, const double *pair) { sums[0] += pair[0], sums[1] += pair[1]; }
PRIMITIVE void reals_from_samples(const void *samples, Reals *counts, Reals *targets) {
    *counts = word_at((const int32_t *)samples, 4);
    memcpy(targets, (const char *)samples + 8, 8);
}
PRIMITIVE void reals_store_pairs(double *pairs, Reals first, Reals second) {
    pairs[0] = first, pairs[1] = second;
}

#endif
#endif
