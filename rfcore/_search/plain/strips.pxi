# A large node's ranks, in one strip for each candidate. Here a vector holds consecutive rows, so a
# pass costs in proportion to the candidates that it is for.

cdef enum:
    MOST_STRIPS = 64  # that are loaded together
    STRIPS_AT_ROOT = 8  # which bounds their memory
    STRIP_STEP = 16  # rows; a strip is filled up to a multiple with its last rank
    TILE_ROWS = 256  # that stay in the first-level cache from one loop to the next

cdef struct Strip:
    int32_t* ranks
    const int32_t* words  # the first strip that has the same word of the packed rows
    int32_t candidate, low, high
    # Its histogram. A rank's bin is (rank - origin) >> shift, and one more for the rank `top`.
    int32_t origin, shift, top
    uint32_t first_bin, n_bins, n_copies

cdef struct Strips:
    Strip[MOST_STRIPS] each
    size_t n, room
    int32_t* ranks
    uint8_t* word_of_byte  # a guess at its place among the words being loaded


cdef inline size_t strip_length(size_t n) noexcept nogil:
    """An odd number of cache lines, so that the strips spread over the cache."""
    return round_up(n, 2 * STRIP_STEP) + STRIP_STEP


cdef int reserve_strips(Strips* strips, const Task* task, list memory, size_t n) except -1:
    strips.room = max(STRIPS_AT_ROOT * strip_length(n), MOST_STRIPS * strip_length(min(n, 4096)))
    strips.ranks = <int32_t*>scratch(memory, strips.room * sizeof(int32_t))
    strips.word_of_byte = <uint8_t*>zeroed(memory, 4 * task.row_words)
    return 0


cdef inline size_t strips_that_fit(const Strips* strips, size_t n_rows, size_t n) noexcept nogil:
    if n <= STRIPS_AT_ROOT:
        return n
    return min(n, <size_t>MOST_STRIPS, strips.room // strip_length(n_rows))


cdef inline void copy_words(const Search* s, size_t first, bint at_end, const int32_t* offsets,
                            int32_t** words, size_t n_words) noexcept nogil:
    """Of eight rows."""
    cdef const char* rows[8]
    cdef size_t j, row_bytes = 4 * s.task.row_words
    for j in range(8):
        rows[j] = <const char*>s.task.packed + row_bytes * s.samples[
            min(first + j, s.n - 1) if at_end else first + j].row
    for j in range(n_words):
        copy_eight_words(words[j] + first, rows, offsets[j])


cdef inline void prefetch_rows(const Task* task, const Sample* samples) noexcept nogil:
    cdef size_t j, row_words = task.row_words
    if row_words <= LINE_WORDS:  # which spares the loop over a row's lines
        for j in range(8):
            prefetch_outer(task.packed + samples[j].row * row_words)
            prefetch_outer(task.packed + samples[j].row * row_words + row_words - 1)
    else:
        for j in range(8):
            prefetch_row(task.packed + samples[j].row * row_words, row_words)


cdef inline void rank_words(const Search* s, const Strip* strip, size_t first, size_t end,
                            Keys* lows, Keys* highs) noexcept nogil:
    cdef Candidate candidate = s.candidates[strip.candidate]
    cdef Column column = s.columns[candidate.column]
    cdef const int32_t* words = strip.words
    cdef int32_t* ranks = strip.ranks
    cdef Keys rank, low = lows[0], high = highs[0]
    cdef Keys first_rank = keys_all(column.gap_rank if candidate.gaps_first else -1)
    cdef size_t i, last = s.n - 1
    if column.first_level >= 0:
        if column.rank_digits >= 0:
            for i from first <= i < end by LANES:
                rank = keys_at(words + i) >> column.shift & column.mask
                store_keys(ranks + i, keys_all(column.rank_digits) >> (rank << 2) & 7)
        else:
            for i in range(first, end):
                ranks[i] = level_rank(s, &column, words[i] >> column.shift & column.mask,
                                      s.samples[min(i, last)].row)
        words, column.shift, column.mask = ranks, 0, -1
    for i from first <= i < end by LANES:
        rank = keys_at(words + i) >> column.shift & column.mask
        rank |= keys_equal(rank, first_rank)
        low, high = keys_min(low, rank), keys_max(high, rank)
        store_keys(ranks + i, rank)
    lows[0], highs[0] = low, high


cdef void load_strips(Search* s, Strips* strips, size_t first_candidate, size_t n) noexcept nogil:
    """In one pass over the node's packed rows. Candidates that share a word share its loading."""
    cdef int32_t[MOST_STRIPS] offsets
    cdef int32_t* words[MOST_STRIPS]
    cdef Keys[MOST_STRIPS] lows, highs
    cdef Strip* strip
    cdef int32_t byte
    cdef bint far = prefetches_rows(s)
    cdef size_t j, i, first, end, word, n_words = 0, n_rows = s.n, length = strip_length(s.n)
    for j in range(n):
        strip, byte = &strips.each[j], s.columns[s.candidates[first_candidate + j].column].byte
        strip.candidate, strip.ranks = first_candidate + j, strips.ranks + j * length
        offsets[n_words], words[n_words] = byte, strip.ranks
        word = min(<size_t>strips.word_of_byte[byte], n_words)
        word = word if offsets[word] == byte else n_words
        strip.words, strips.word_of_byte[byte] = words[word], word
        n_words += word == n_words
        lows[j], highs[j] = keys_all(INT32_MAX), keys_all(-1)
    for first from 0 <= first < n_rows by TILE_ROWS:
        end = min(first + TILE_ROWS, round_up(n_rows, STRIP_STEP))
        for i from first <= i < end by 8:
            if far:
                prefetch_rows(s.task, s.samples + i + PREFETCH_ROWS)
            if i + 8 <= n_rows:
                copy_words(s, i, False, offsets, words, n_words)
            else:
                copy_words(s, i, True, offsets, words, n_words)
        for j in reversed(range(n)):  # so that a strip's words go last
            rank_words(s, &strips.each[j], first, end, &lows[j], &highs[j])
    for j in range(n):
        strips.each[j].low, strips.each[j].high = keys_lowest(lows[j]), keys_highest(highs[j])
    strips.n = n


cdef inline uint32_t row_with_rank(const Search* s, const Strip* strip,
                                   int32_t rank) noexcept nogil:
    cdef size_t i = 0
    while not keys_any(keys_equal(keys_at(strip.ranks + i), keys_all(rank))):
        i += LANES
    i += lowest_bit(keys_bits(keys_equal(keys_at(strip.ranks + i), keys_all(rank))))
    return s.samples[i].row


cdef inline void move_tile(Sample* to, const Sample* samples, const uint32_t* places,
                           size_t n) noexcept nogil:
    """Places are read some at a time, since a load waits for the addresses of earlier stores."""
    cdef size_t[8] own
    cdef size_t i, j
    for i from 0 <= i < n & ~7 by 8:
        for j in range(8):
            own[j] = places[i + j]
        for j in range(8):
            memcpy(<uint64_t*>to + own[j], samples + i + j, sizeof(Sample))
    for i in range(n & ~7, n):
        memcpy(<uint64_t*>to + places[i], samples + i, sizeof(Sample))


cdef inline size_t move_by_strip(const Search* s, const int32_t* ranks,
                                 Neighbours* sides) noexcept nogil:
    """A vector of places is worked out at once. Returns the rows below."""
    cdef int32_t[TILE_ROWS] places
    cdef Keys rank, is_above, running, cut = keys_all(s.best.cut), n_above = keys_all(0)
    cdef Keys below = keys_all(-1), above = keys_all(INT32_MAX), position = keys_at(LANE_NUMBERS)
    cdef size_t i, first, n_rows, n = s.n
    for first from 0 <= first < n by TILE_ROWS:
        n_rows = min(<size_t>TILE_ROWS, n - first)
        for i from 0 <= i < n_rows by LANES:
            rank = keys_at(ranks + first + i)
            is_above = keys_less(cut, rank)
            below = keys_max(below, rank | is_above)
            above = keys_min(above, keys_if(is_above, rank, keys_all(INT32_MAX)))
            running = keys_running(is_above)
            store_keys(places + i, <Keys>(<Words>(
                keys_if(is_above, keys_all(n) - n_above + running,
                        position - n_above + running)) << 1))
            n_above -= keys_last(running)
            position += <int32_t>LANES
        move_tile(other_half(s.bag, s.samples), s.samples + first, <uint32_t*>places, n_rows)
    sides[0] = Neighbours(keys_highest(below), keys_lowest(above))
    # The last vector was filled up with the last row.
    return (round_up(n, LANES) if ranks[n - 1] > s.best.cut else n) - keys_lowest(n_above)


cdef void partition_by_strip(Search* s, const Strip* strip, Split* split) noexcept nogil:
    cdef Candidate candidate = s.candidates[strip.candidate]
    cdef const Column* column = &s.columns[candidate.column]
    cdef Neighbours sides, rows = Neighbours(0, 0)
    split.n_below, split.decrease = move_by_strip(s, strip.ranks, &sides), s.best.gain * s.gain_unit
    if column.first_value == UNLISTED:
        rows = Neighbours(row_with_rank(s, strip, sides.below),
                          row_with_rank(s, strip, sides.above))
    place_split(s, split, candidate, s.n, (strip.low == -1) | (strip.high == column.gap_rank),
                sides, rows)
