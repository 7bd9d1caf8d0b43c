/* The two loops of descent_avx512.pyx. Both follow `next_node` of nodes.pxd, on narrow nodes. */
#ifndef RFCORE_DESCENT_AVX512_H
#define RFCORE_DESCENT_AVX512_H
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define WALK_ROWS 256 /* so a row's number fits the byte below a node's */
#define CROWN_ROWS 128
#define CROWN_EXITS 32

#define INLINE static inline __attribute__((always_inline))
#define LOAD(from) _mm512_loadu_si512(from)
#define ALL(x) _mm512_set1_epi32(x)
/* Keeps the compiler from making a gather instruction, which is slower on many processors. */
#define SINGLY(x) __asm__("" : "+r"(x))

typedef struct {
    const float *cells; /* of its column */
    float threshold;
    uint32_t kept; /* the exits that a row can still reach if it goes right */
    int missing_goes_right;
} CrownSplit;

/* The exits of CROWN_ROWS rows from `first` on. */
INLINE void leave_crown(const CrownSplit *splits, size_t n_splits, const uint32_t *exits,
                        size_t first, uint32_t *nodes, int any_gaps) {
    __m512i open[CROWN_ROWS / 16];
    for (int j = 0; j < CROWN_ROWS / 16; j++)
        open[j] = ALL(-1);
    for (const CrownSplit *split = splits; split < splits + n_splits; split++) {
        const __m512 threshold = _mm512_set1_ps(split->threshold);
        const __m512i kept = ALL(split->kept);
#define CLOSE_IF(test)                                                                     \
    for (int j = 0; j < CROWN_ROWS / 16; j++)                                              \
    open[j] = _mm512_mask_and_epi32(                                                       \
        open[j], _mm512_cmp_ps_mask(threshold, _mm512_loadu_ps(split->cells + first + 16 * j), \
                                    test), open[j], kept)
        if (any_gaps && split->missing_goes_right)
            CLOSE_IF(_CMP_NGE_UQ);
        else
            CLOSE_IF(_CMP_LT_OQ);
#undef CLOSE_IF
    }
    for (int j = 0; j < CROWN_ROWS / 16; j++) {
        /* As a float, bit k has the exponent 127 + k. A permutation reads five bits. */
        __m512i lowest = open[j] & _mm512_sub_epi32(ALL(0), open[j]);
        __m512i k = _mm512_srli_epi32((__m512i)_mm512_cvtepu32_ps(lowest), 23);
        _mm512_storeu_si512(nodes + 16 * j, _mm512_permutex2var_epi32(
            LOAD(exits), _mm512_add_epi32(k, ALL(1)), LOAD(exits + 16)));
    }
}

typedef struct {
    const char *next, *end;
} Ahead; /* memory to prefetch meanwhile */

/* Take up to WALK_ROWS rows from their `nodes` to leaves, and count the steps. A step is four
 * passes: single loads and whole vectors take turns. `nodes` has room for a vector more. */
INLINE size_t walk_to_leaves(const void *tree, int bits, const float *cells, uint32_t n_columns,
                             size_t n, uint32_t *nodes, Ahead *ahead, int any_gaps) {
    enum { ROOM = WALK_ROWS + 16 };
    _Alignas(64) uint32_t rows[ROOM], links[ROOM], places[ROOM], ended[ROOM];
    _Alignas(64) uint32_t thresholds[ROOM], values[ROOM];
    _Alignas(64) uint64_t loaded[ROOM];
    const uint64_t *packed = (const uint64_t *)tree;
    const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i column_mask = ALL((1 << bits) - 1);
    Ahead lines = *ahead;
    size_t n_ended = 0, steps = 0;
    for (uint32_t i = 0; i < WALK_ROWS; i++)
        rows[i] = i;
    while (n) {
        _mm512_storeu_si512(nodes + n, ALL(0));
        for (size_t i = 0; i < n; i += 8) {
            uint32_t own[8]; /* all read first, or they would wait for the stores' addresses */
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) {
                own[j] = nodes[i + j];
                SINGLY(own[j]);
            }
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) {
                uint64_t node;
                memcpy(&node, packed + own[j], 8);
                SINGLY(node);
                loaded[i + j] = node;
            }
        }
        size_t kept = 0;
        for (size_t i = 0; i < n; i += 16) {
            __m512i low = LOAD(loaded + i), high = LOAD(loaded + i + 8), row = LOAD(rows + i);
            __m512i threshold = _mm512_permutex2var_epi32(low, even, high);
            __m512i link = _mm512_permutex2var_epi32(low, even | ALL(1), high);
            __mmask16 used = _bzhi_u32(0xFFFF, n - i < 16 ? n - i : 16);
            __mmask16 goes_on =
                _mm512_mask_cmp_ps_mask(used, (__m512)threshold, (__m512)threshold, _CMP_EQ_OQ);
            _mm512_storeu_si512(ended + n_ended, _mm512_maskz_compress_epi32(
                used & ~goes_on, _mm512_slli_epi32(LOAD(nodes + i), 8) | row));
            n_ended += __builtin_popcount(used & ~goes_on);
            row = _mm512_maskz_compress_epi32(goes_on, row);
            link = _mm512_maskz_compress_epi32(goes_on, link);
            _mm512_storeu_si512(rows + kept, row);
            _mm512_storeu_si512(links + kept, _mm512_srlv_epi32(link, ALL(bits)));
            _mm512_storeu_si512(thresholds + kept, _mm512_maskz_compress_epi32(goes_on, threshold));
            _mm512_storeu_si512(places + kept, _mm512_add_epi32(
                _mm512_mullo_epi32(row, ALL(n_columns)), link & column_mask));
            kept += __builtin_popcount(goes_on);
        }
        steps += n, n = kept;
        _mm512_storeu_si512(places + n, ALL(0));
        _mm512_storeu_si512(links + n, ALL(0));
        for (size_t i = 0; i < n; i += 8) {
            uint32_t own[8];
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) {
                own[j] = places[i + j];
                SINGLY(own[j]);
            }
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) {
                uint32_t value;
                memcpy(&value, cells + own[j], 4);
                SINGLY(value);
                values[i + j] = value;
                /* A link is twice the left child, plus the side for gaps. */
                __builtin_prefetch((const uint32_t *)tree + links[i + j]);
            }
        }
        for (size_t i = 0; i < n; i += 16) {
            __m512 value = (__m512)LOAD(values + i);
            __m512i link = LOAD(links + i), left = _mm512_srli_epi32(link, 1);
            __mmask16 right = _mm512_cmp_ps_mask(value, (__m512)LOAD(thresholds + i), _CMP_GT_OQ);
            if (any_gaps)
                right |= _mm512_mask_cmp_ps_mask(_mm512_test_epi32_mask(link, ALL(1)), value, value,
                                                 _CMP_UNORD_Q);
            _mm512_storeu_si512(nodes + i, _mm512_mask_add_epi32(left, right, left, ALL(1)));
            if (lines.end - lines.next >= 128) {
                __builtin_prefetch(lines.next, 0, 2);
                __builtin_prefetch(lines.next + 64, 0, 2);
                lines.next += 128;
            }
        }
    }
    for (size_t i = 0; i < n_ended; i++)
        nodes[ended[i] & 0xFF] = ended[i] >> 8;
    *ahead = lines;
    return steps;
}

#undef SINGLY
#undef ALL
#undef LOAD
#undef INLINE
#endif
