# Sparse rows go down a tree as sets, one bit to a row.
#
# A tree on words is mostly long chains of "this word is absent". All rows that store nothing in a
# node's column take the same step, so a set takes it at once, and only the rows that store a value
# there are looked at. On word counts a path has about 70 steps, of which 3 need a look.

cdef enum:
    SET_WORDS = 8  # one cache line
    SET_ROWS = 64 * SET_WORDS
    FEWEST_SET_ROWS = 32  # fewer share too few steps to repay the turning into columns
    MOST_SETS = 1 << 19  # columns with a value in one group of rows; bounds the memory at 32 MB

cdef struct RowSet:
    uint64_t[SET_WORDS] words

cdef struct Branch:
    RowSet rows
    size_t node

cdef struct ColumnSets:
    # Up to SET_ROWS sparse rows by column. Only columns that hold a value get a number.
    uint32_t* number  # by column; 0 stands for all the others
    RowSet* stored  # by number: the rows that hold a value
    size_t* value_end  # by number; its values start at the end of the number before
    double* values  # by number, then by row
    Branch* waiting  # the sets are disjoint and not empty, so at most SET_ROWS wait


cdef inline size_t count_bits(uint64_t word) noexcept nogil:
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef inline uint64_t below_lowest_bit(uint64_t word) noexcept nogil:
    return ~word & (word - 1)


cdef bint reserve_sets(ColumnSets* sets, Router router, const Source* source, size_t first,
                       size_t n_rows, list memory) except -1:
    """False if sets would not pay for these rows."""
    cdef size_t start, n_values = 0
    if source.row_start == NULL or n_rows < FEWEST_SET_ROWS:
        return False
    for start in range(first, first + n_rows, SET_ROWS):
        n_values = max(n_values, <size_t>(source.row_start[min(start + SET_ROWS, first + n_rows)]
                                          - source.row_start[start]))
    cdef size_t n_sets = 1 + min(n_values, router.n_columns)
    if n_sets > MOST_SETS:
        return False
    sets.number = <uint32_t*>zeroed(memory, router.n_columns * sizeof(uint32_t))
    sets.stored = <RowSet*>scratch(memory, n_sets * sizeof(RowSet))
    sets.value_end = <size_t*>scratch(memory, n_sets * sizeof(size_t))
    sets.values = <double*>scratch(memory, n_values * sizeof(double))
    sets.waiting = <Branch*>scratch(memory, SET_ROWS * sizeof(Branch))
    return True


cdef void load_sets(ColumnSets* sets, const Source* source, size_t first, size_t n) noexcept nogil:
    """A counting sort of the rows' values by column. No row may store a column twice."""
    cdef size_t row, number, count, n_sets = 1, total = 0
    cdef int64_t at
    memset(sets.stored, 0, sizeof(RowSet))
    sets.value_end[0] = 0
    for row in range(n):
        for at in range(source.row_start[first + row], source.row_start[first + row + 1]):
            number = sets.number[source.columns[at]]
            if number == 0:
                number = sets.number[source.columns[at]] = n_sets
                memset(&sets.stored[number], 0, sizeof(RowSet))
                sets.value_end[number] = 0
                n_sets += 1
            sets.stored[number].words[row >> 6] |= <uint64_t>1 << (row & 63)
            sets.value_end[number] += 1
    for number in range(n_sets):
        count = sets.value_end[number]
        sets.value_end[number] = total
        total += count
    for at in range(source.row_start[first], source.row_start[first + n]):
        number = sets.number[source.columns[at]]
        sets.values[sets.value_end[number]] = cell_at(source, at * source.column_stride)
        sets.value_end[number] += 1


cdef void unload_sets(ColumnSets* sets, const Source* source, size_t first,
                      size_t n) noexcept nogil:
    cdef int64_t at
    for at in range(source.row_start[first], source.row_start[first + n]):
        sets.number[source.columns[at]] = 0


cdef inline size_t child_for(const PackedNode* node, int bits, double value) noexcept nogil:
    """`next_node` for a row that has this value in the node's column."""
    cdef PackedNode on_first_column = node[0]
    cdef float narrow_value
    on_first_column.link -= column_of(node, bits)
    if PackedNode is NarrowNode:
        narrow_value = float_at_least(value)
        return next_node(&on_first_column, bits, &narrow_value, True)
    else:
        return next_node(&on_first_column, bits, &value, True)


cdef inline size_t split_set(const ColumnSets* sets, size_t number, const PackedNode* node,
                             int bits, RowSet* rows, RowSet* leaving) noexcept nogil:
    """Move the rows that do not go the way of a zero to `leaving`. Returns the looks it took."""
    cdef const double* values = sets.values + sets.value_end[number - 1]
    cdef size_t w, looks = 0, zero_child = child_for(node, bits, 0)
    cdef uint64_t stored, hits, below, moved
    for w in range(SET_WORDS):
        stored = sets.stored[number].words[w]
        hits, moved = rows.words[w] & stored, 0
        while hits:
            below = below_lowest_bit(hits)
            moved |= (below + 1) * (
                child_for(node, bits, values[count_bits(stored & below)]) != zero_child)
            hits &= hits - 1
            looks += 1
        values += count_bits(stored)
        leaving.words[w] = moved
        rows.words[w] ^= moved
    return looks


cdef inline bint overlap(const RowSet* one, const RowSet* other) noexcept nogil:
    cdef uint64_t common = 0
    cdef size_t w
    for w in range(SET_WORDS):
        common |= one.words[w] & other.words[w]
    return common != 0


cdef size_t descend_sets(const PackedNode* tree, int bits, const ColumnSets* sets, size_t n,
                         uint32_t* reached) noexcept nogil:
    """The nodes where the `n` loaded rows end. Returns the steps that it took."""
    cdef size_t w, node, number, zero_child, n_waiting = 1, steps = 0
    cdef Branch* leaving
    cdef RowSet rows
    cdef uint64_t word
    memset(sets.waiting, 0, sizeof(Branch))
    for w in range(n):
        sets.waiting.rows.words[w >> 6] |= <uint64_t>1 << (w & 63)
    while n_waiting:
        n_waiting -= 1
        rows, node = sets.waiting[n_waiting].rows, sets.waiting[n_waiting].node
        while not is_leaf(&tree[node]):
            number = sets.number[column_of(&tree[node], bits)]
            zero_child = child_for(&tree[node], bits, 0)
            steps += 1
            if overlap(&rows, &sets.stored[number]):
                leaving = &sets.waiting[n_waiting]
                steps += split_set(sets, number, &tree[node], bits, &rows, &leaving.rows)
                leaving.node = 2 * left_child(&tree[node], bits) + 1 - zero_child
                prefetch(&tree[leaving.node])
                n_waiting += overlap(&leaving.rows, &leaving.rows)
                if not overlap(&rows, &rows):
                    break
            node = zero_child
        for w in range(SET_WORDS):
            word = rows.words[w]
            while word:
                reached[64 * w + count_bits(below_lowest_bit(word))] = node
                word &= word - 1
    return steps
