"""Values to ranks: a cell's rank is the place of its value among its column's distinct values."""

cimport numpy as cnp
from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport (
    bit_length, double_key, float_key, is_set, keyed, prefetch_outer, scratch, sort_keyed,
)
from rfcore._grow.value_keys cimport (
    FLOAT_KEYS, MOST_DRIFT, MOST_WHOLE, UNLISTED, WHOLE_KEYS, float_to_key, has_float_key,
)
from rfcore._model.nodes cimport float_at_least

import numpy as np

cnp.import_array()

cdef enum:
    HASH_BITS = 16
    MOST_HASHED = 1 << (HASH_BITS - 2)  # a quarter-full table keeps probes short
    TILE_ROWS = 256
    ROWS_AHEAD = 64  # to prefetch
    DIGIT_BITS = 11  # three digits make a key
    N_DIGITS = 1 << DIGIT_BITS
    SPARE_CELLS = 16  # after each column's copy, so that the copies spread over the cache
    FEW_VALUES = 32  # extra trees search so short a list quickly

ctypedef fused narrow_rank:
    uint8_t
    uint16_t
    int32_t

cdef struct Space:
    uint64_t* items
    uint64_t* spare
    uint16_t* table  # 1 + the number of the distinct value in each hash slot
    uint64_t* seen_keys
    void* seen_values  # of the cells' type
    int32_t* seen_ranks


cdef int reserve(Space* space, list memory, size_t n, uint64_t* room) except -1:
    """`room` holds 2 * n items."""
    cdef size_t n_seen = min(n, MOST_HASHED) + 1
    space.items, space.spare = room, room + n
    space.table = <uint16_t*>scratch(memory, 2 << HASH_BITS)
    space.seen_keys = <uint64_t*>scratch(memory, 8 * n_seen)
    space.seen_values = scratch(memory, 8 * n_seen)
    space.seen_ranks = <int32_t*>scratch(memory, 4 * n_seen)
    return 0


cdef inline uint64_t ordered_bits(floating value) noexcept nogil:
    """Ordered like the values, with every NaN last. A float fills only the upper half."""
    if value != value:
        return 0xFFFFFFFF00000000ULL
    if floating is float:
        return <uint64_t>float_key(value) << 32
    else:
        return double_key(value)


cdef inline void place_by_digit(const uint64_t* items, uint64_t* to, size_t n, uint32_t* places,
                                int shift) noexcept nogil:
    cdef uint64_t[4] own
    cdef size_t i, j, digit
    for i from 0 <= i < n & ~3 by 4:
        memcpy(own, items + i, sizeof(own))  # later, these loads would wait for the stores
        for j in range(4):
            digit = own[j] >> shift & N_DIGITS - 1
            to[places[digit]] = own[j]
            places[digit] += 1
    for i in range(n & ~3, n):
        digit = items[i] >> shift & N_DIGITS - 1
        to[places[digit]] = items[i]
        places[digit] += 1


cdef uint64_t* sort_cells(Space* space, const floating* cells, size_t n) noexcept nogil:
    """By the upper half of their keys. A long column counts all its digits in one pass."""
    cdef uint32_t[3][N_DIGITS] places
    cdef uint64_t* items = space.items
    cdef uint64_t* spare = space.spare
    cdef uint32_t key, count, total
    cdef size_t i, k
    for i in range(n):
        items[i] = keyed(ordered_bits(cells[i]) >> 32, i)
    if n < N_DIGITS:
        return sort_keyed(items, spare, n)
    memset(places, 0, sizeof(places))
    for i in range(n):
        key = items[i] >> 32
        for k in range(3):
            places[k][key >> k * DIGIT_BITS & N_DIGITS - 1] += 1
    for k in range(3):
        if places[k][items[0] >> 32 + k * DIGIT_BITS & N_DIGITS - 1] == n:
            continue
        total = 0
        for i in range(N_DIGITS):
            count = places[k][i]
            places[k][i] = total
            total += count
        place_by_digit(items, spare, n, places[k], 32 + k * DIGIT_BITS)
        items, spare = spare, items
    return items


cdef inline float float_of_key(uint32_t key) noexcept nogil:
    """Undoes `float_key`."""
    cdef float value
    key ^= (key >> 31) - 1U | 0x80000000U
    memcpy(&value, &key, 4)
    return value


cdef size_t rank_by_sorting(Space* space, const floating* cells, size_t n, int32_t* ranks,
                            floating* values) noexcept nogil:
    cdef size_t i, start = 0, end, n_values = 0
    cdef uint32_t at
    cdef uint64_t upper
    cdef uint64_t* run
    cdef double value, previous = 0
    cdef uint64_t* items = sort_cells(space, cells, n)
    cdef uint64_t* spare = space.spare if items == space.items else space.items
    if floating is double:
        # Cells that tie on the upper half of their keys are sorted again by the lower half.
        while start < n:
            upper, end = items[start] >> 32, start + 1
            while end < n and items[end] >> 32 == upper:
                end += 1
            if end - start > 1:
                for i in range(start, end):
                    at = <uint32_t>items[i]
                    items[i] = keyed(<uint32_t>ordered_bits(cells[at]), at)
                run = sort_keyed(items + start, spare, end - start)
                for i in range(start, end):
                    items[i] = run[i - start]
            start = end
    for i in range(n):
        at = <uint32_t>items[i]
        prefetch_outer(ranks + <uint32_t>items[min(i + ROWS_AHEAD, n - 1)])
        if floating is float:
            value = float_of_key(items[i] >> 32)
        else:
            prefetch_outer(cells + <uint32_t>items[min(i + ROWS_AHEAD, n - 1)])
            value = cells[at]
        if value != value:
            ranks[at] = n_values
            continue
        n_values += (value != previous) | (i == 0)
        values[n_values - 1] = value + 0.0
        ranks[at] = n_values - 1
        previous = value
    return n_values


cdef int64_t rank_by_hashing(Space* space, const floating* cells, size_t n, int32_t* ranks,
                             floating* values) noexcept nogil:
    """Wins when few values are distinct, as only those are sorted. -1 if there are many."""
    cdef int n_bits = min(HASH_BITS, bit_length(n))
    cdef size_t i, slot, found, n_seen = 0, most = (<size_t>1 << n_bits) // 4
    cdef size_t probes_left = 2 * n  # so colliding values cannot make this quadratic
    cdef uint64_t key
    memset(space.table, 0, 2 << n_bits)
    for i in range(n):
        key = ordered_bits(cells[i])
        slot = ((key ^ key >> 29) * 0x9E3779B97F4A7C15ULL) >> (64 - n_bits)
        found = space.table[slot]
        while found and space.seen_keys[found - 1] != key:
            probes_left -= 1
            if probes_left == 0:
                return -1
            slot = (slot + 1) & ((1 << n_bits) - 1)
            found = space.table[slot]
        if not found:
            if n_seen == most:
                return -1
            space.seen_keys[n_seen] = key
            (<floating*>space.seen_values)[n_seen] = cells[i]
            n_seen += 1
            found = n_seen
            space.table[slot] = found
        ranks[i] = found - 1
    cdef size_t n_values = rank_by_sorting(
        space, <floating*>space.seen_values, n_seen, space.seen_ranks, values)
    for i in range(n):
        ranks[i] = space.seen_ranks[ranks[i]]
    return n_values


cdef bint rank_two_values(const floating* cells, size_t n, int32_t* ranks,
                          floating* values) noexcept nogil:
    """Wins on flags and one-hot columns, where two comparisons per cell vectorise."""
    cdef size_t i = 1
    cdef int32_t others = 0
    while i < n and cells[i] == cells[0]:
        i += 1
    if i == n:
        return False
    cdef floating low = min(cells[0], cells[i]), high = max(cells[0], cells[i])
    cdef size_t start
    if not (cells[0] < cells[i] or cells[i] < cells[0]):
        return False
    for start from 0 <= start < n by TILE_ROWS:
        for i in range(start, min(n, start + TILE_ROWS)):
            ranks[i] = cells[i] == high
            others |= (cells[i] != high) & (cells[i] != low)
        if others:
            return False
    values[0], values[1] = low + 0.0, high + 0.0
    return True


cdef size_t rank_column(Space* space, const floating* cells, size_t n, int32_t* ranks,
                        floating* values, uint8_t* has_gaps) noexcept nogil:
    """Fill `ranks` and the distinct `values`, and return their count: the rank of NaN."""
    cdef int64_t n_values = -1
    cdef int32_t gaps = 0
    cdef size_t i
    has_gaps[0] = False
    if rank_two_values(cells, n, ranks, values):
        return 2
    if n > 32:
        n_values = rank_by_hashing(space, cells, n, ranks, values)
    if n_values < 0:
        n_values = rank_by_sorting(space, cells, n, ranks, values)
    for i in range(n):
        gaps |= cells[i] != cells[i]
    has_gaps[0] = gaps
    return n_values


cdef inline float float_if(bint wanted, float value) noexcept nogil:
    """Else 0. Unlike a condition, this lets the compiler vectorise the loop around it."""
    cdef int32_t bits
    memcpy(&bits, &value, 4)
    bits &= -<int32_t>wanted
    memcpy(&value, &bits, 4)
    return value


cdef int kind_of_keys(const floating* cells, size_t n, uint8_t* has_gaps) noexcept nogil:
    """WHOLE_KEYS or FLOAT_KEYS if they can hold all the values, or else 0."""
    cdef int32_t whole = 1, floats = 1, gaps = 0, gap
    cdef float value, small
    cdef size_t i, start
    for start from 0 <= start < n by TILE_ROWS:
        for i in range(start, min(n, start + TILE_ROWS)):
            gap = cells[i] != cells[i]
            value = float_if(not gap, <float>cells[i])
            small = float_if((value >= <float>0) & (value < <float>MOST_WHOLE), value)
            gaps |= gap
            floats &= gap | (value == cells[i]) & has_float_key(value)
            whole &= <float><int32_t>small == value
        if not floats:
            return 0
    has_gaps[0] = gaps
    return WHOLE_KEYS if whole else FLOAT_KEYS


cdef int key_by_value(const floating* cells, size_t n, int32_t* keys, int32_t* n_keys,
                      uint8_t* has_gaps) noexcept nogil:
    """Extra trees: keys without a sort, for whole numbers and floats. Returns their kind, or 0."""
    cdef int kind = kind_of_keys(cells, n, has_gaps)
    cdef int32_t top = 0
    cdef size_t i
    if kind == WHOLE_KEYS:
        for i in range(n):
            keys[i] = <int32_t>float_if(cells[i] == cells[i], <float>cells[i])
    elif kind == FLOAT_KEYS:
        for i in range(n):
            keys[i] = float_to_key(float_if(cells[i] == cells[i], <float>cells[i]))
    else:
        return 0
    for i in range(n):
        top = max(top, keys[i])
    for i in range(n if has_gaps[0] else 0):
        keys[i] = keys[i] if cells[i] == cells[i] else top + 1
    n_keys[0] = top + 1
    return kind


cdef bint key_doubles(Space* space, const floating* values, int32_t* n_values, int32_t* ranks,
                      size_t n) noexcept nogil:
    """Extra trees: turn ranks into float keys, if floats are fine enough for these values."""
    cdef int32_t* keys = <int32_t*>space.items  # by rank
    cdef int32_t own, key = -1
    cdef size_t i
    if n_values[0] <= FEW_VALUES:
        return False
    for i in range(<size_t>n_values[0]):
        if not has_float_key(<float>values[i]) or (values[i] != 0) != (<float>values[i] != 0):
            return False
        own = float_to_key(float_at_least(values[i]))
        keys[i] = key = max(key + 1, own)
        if key - own > MOST_DRIFT:
            return False
    if key - keys[0] < 1 << 20:  # most nodes would be too narrow for floats
        return False
    keys[n_values[0]] = key + 1  # for gaps
    n_values[0] = key + 1
    for i in range(n):
        ranks[i] = keys[ranks[i]]
    return True


cdef int encode_column(Space* space, const floating* cells, size_t n, bint by_value,
                       int32_t most_listed, int32_t* ranks, floating* values, int32_t* n_values,
                       uint8_t* has_gaps) noexcept nogil:
    """Returns 0 if the column's `values` are to be kept, or else what stands for them."""
    cdef int kind
    if by_value and not rank_two_values(cells, n, ranks, values):
        kind = key_by_value(cells, n, ranks, n_values, has_gaps)
        if kind:
            return kind
    elif by_value:
        n_values[0] = 2
        return WHOLE_KEYS if values[0] == 0 and values[1] == 1 else 0
    n_values[0] = rank_column(space, cells, n, ranks, values, has_gaps)
    if by_value and key_doubles(space, values, n_values, ranks, n):
        return FLOAT_KEYS
    return 0 if n_values[0] <= most_listed else UNLISTED


cdef void copy_columns(const floating[:, :] X, floating* cells, size_t stride) noexcept nogil:
    cdef size_t start, end, i, j, n = X.shape[0], last = X.shape[1] - 1
    cdef bint by_rows = 0 < X.strides[1] < X.strides[0]
    cdef size_t step = 16 if by_rows else n
    for start from 0 <= start < n by step:
        end = min(n, start + step)
        for i in range(start + ROWS_AHEAD, min(n, end + ROWS_AHEAD) if by_rows else 0):
            prefetch_outer(&X[i, 0])
            prefetch_outer(&X[i, last])
        for j in range(last + 1):
            for i in range(start, end):
                cells[j * stride + i] = X[i, j]


def work_words(size_t n_rows, size_t group, size_t itemsize):
    """The length of `rank_dense`'s `work`."""
    return 2 * n_rows + (group * (n_rows + SPARE_CELLS) * itemsize + 7) // 8


def rank_dense(const floating[:, :] X, floating[::1] values, int32_t[::1] n_values,
               uint8_t[::1] has_gaps, const int32_t[::1] most_listed,
               const uint8_t[::1] by_value, int32_t[::1] kinds, size_t group,
               uint64_t[::1] work, rank_room, const uint8_t[::1] stop):
    """List the distinct values of X, and return its ranks in pieces of `group` columns x rows.

    A column with more values than its `most_listed` is left out of the list, and so is one that
    gets keys `by_value`. `kinds` says which, or is 0. Pieces of int32 lie in `rank_room`, which has
    the shape of X.T.
    """
    cdef size_t n = X.shape[0], n_columns = X.shape[1], stride = n + SPARE_CELLS
    cdef size_t first, j, used = 0
    cdef list memory = [], pieces = []
    cdef Space space
    reserve(&space, memory, n, &work[0])
    cdef floating* cells = <floating*>&work[2 * n]
    cdef int32_t[:, ::1] rank_view
    for first in range(0, n_columns, group):
        rank_view = ranks = rank_room[:min(group, n_columns - first)]
        with nogil:
            copy_columns(X[:, first:first + group], cells, stride)
            for j in range(first, min(n_columns, first + group)):
                if is_set(&stop[0]):
                    break
                kinds[j] = encode_column(
                    &space, cells + (j - first) * stride, n, by_value[j], most_listed[j],
                    &rank_view[j - first, 0], &values[used], &n_values[j], &has_gaps[j])
                used += 0 if kinds[j] else n_values[j]
        if stop[0]:
            break
        most = max(n_values[first:first + group])
        if most < 1 << 16:
            pieces.append(ranks.astype(np.uint8 if most < 256 else np.uint16))
        else:
            pieces.append(ranks)
            rank_room = rank_room[group:]
    return pieces


def place_columns(const int32_t[::1] top_ranks, bint tight):
    """Give each column a (byte, shift, mask) in a packed row. Also returns its count of words.

    A rank lies within the 32 bits from its byte on, which starts a word unless `tight`.
    """
    places = np.zeros((top_ranks.shape[0], 3), np.int32)
    cdef int32_t[:, ::1] view = places
    cdef int32_t byte = 0, used = 0, width
    cdef Py_ssize_t j
    for j in range(top_ranks.shape[0]):
        width = max(1, bit_length(max(0, top_ranks[j])))
        if used + width > 32 and tight:
            byte, used = byte + used // 8, used % 8
        if used + width > 32:
            byte, used = byte + (1 if tight else 4), 0
        view[j, 0], view[j, 1], view[j, 2] = byte, used, (<uint32_t>1 << width) - 1
        used += width
    return places, (byte + 3) // 4 + 1


cdef void pack_piece(const narrow_rank* ranks, size_t stride, size_t n_columns,
                     const int32_t* places, size_t n, int32_t* rows,
                     size_t row_words) noexcept nogil:
    cdef uint32_t[TILE_ROWS] word
    cdef size_t i, j
    cdef int32_t shift
    cdef uint32_t bits
    cdef char* place
    memset(word, 0, sizeof(word))
    for j in range(n_columns):
        shift = places[3 * j + 1]
        for i in range(n):
            word[i] |= <uint32_t>ranks[j * stride + i] << shift
        if j + 1 == n_columns or places[3 * j + 3] != places[3 * j]:
            for i in range(n):
                place = <char*>(rows + i * row_words) + places[3 * j]
                memcpy(&bits, place, 4)
                bits |= word[i]
                memcpy(place, &bits, 4)
            memset(word, 0, sizeof(word))


def pack_rows(list pieces, const int32_t[:, ::1] places, int32_t[:, ::1] packed,
              size_t first, size_t last):
    """Pack rows `first` to `last` of the rank arrays in `pieces` into zeroed `packed`."""
    cdef list memory = []
    cdef size_t n_pieces = len(pieces), start, k, n, column, stride = pieces[0].shape[1]
    cdef char** data = <char**>scratch(memory, n_pieces * sizeof(char*))
    cdef size_t* widths = <size_t*>scratch(memory, n_pieces * sizeof(size_t))
    cdef size_t* sizes = <size_t*>scratch(memory, n_pieces * sizeof(size_t))
    cdef cnp.ndarray piece
    for k, piece in enumerate(pieces):
        data[k] = <char*>cnp.PyArray_DATA(piece)
        widths[k], sizes[k] = cnp.PyArray_DIM(piece, 0), cnp.PyArray_ITEMSIZE(piece)
    with nogil:
        for start from first <= start < last by TILE_ROWS:
            n, column = min(TILE_ROWS, last - start), 0
            for k in range(n_pieces):
                if sizes[k] == 1:
                    pack_piece(<uint8_t*>data[k] + start, stride, widths[k], &places[column, 0],
                               n, &packed[start, 0], packed.shape[1])
                elif sizes[k] == 2:
                    pack_piece(<uint16_t*>data[k] + start, stride, widths[k], &places[column, 0],
                               n, &packed[start, 0], packed.shape[1])
                else:
                    pack_piece(<int32_t*>data[k] + start, stride, widths[k], &places[column, 0],
                               n, &packed[start, 0], packed.shape[1])
                column += widths[k]


def rank_sparse(const floating[::1] data, const int64_t[::1] cell_start, size_t n_rows,
                int32_t[::1] cell_rank, floating[::1] values, int32_t[::1] n_values,
                uint8_t[::1] has_gaps, int32_t[::1] zero_ranks, const uint8_t[::1] stop):
    """Rank the stored cells of some columns, and write the columns' distinct values."""
    cdef size_t n_columns = n_values.shape[0], i, j, n, start, used = 0
    cdef size_t most = np.diff(cell_start).max() + 1
    cdef list memory = []
    cdef Space space
    reserve(&space, memory, most, <uint64_t*>scratch(memory, 16 * most))
    cdef floating* cells = <floating*>scratch(memory, most * sizeof(floating))
    cdef int32_t* ranks = <int32_t*>scratch(memory, most * sizeof(int32_t))
    with nogil:
        for j in range(n_columns):
            if is_set(&stop[0]):
                break
            start, n = cell_start[j], cell_start[j + 1] - cell_start[j]
            for i in range(n):
                cells[i] = data[start + i]
            cells[n], ranks[n] = 0, 0  # stands for all cells that are not stored, if any
            n_values[j] = rank_column(&space, cells, n + (n < n_rows), ranks, &values[used],
                                      &has_gaps[j])
            for i in range(n):
                cell_rank[start + i] = ranks[i]
            zero_ranks[j] = ranks[n]
            used += n_values[j]


def ranks_by_row(const int32_t[::1] cell_row, const int32_t[::1] cell_rank, row_start):
    """The ranks of the cells of a CSC matrix, in the order of its CSR form."""
    ranks = np.empty(cell_rank.shape[0], np.int32)
    cdef int32_t[::1] by_row = ranks
    cdef int64_t[::1] places = row_start.copy()
    cdef Py_ssize_t at
    with nogil:
        for at in range(cell_row.shape[0]):
            by_row[places[cell_row[at]]] = cell_rank[at]
            places[cell_row[at]] += 1
    return ranks
