# Sparse rows go down a tree as sets, one bit to a row.
#
# A tree on words is mostly long chains of "this word is absent". All rows that store nothing in a
# node's column take the same step, so a set takes it at once, and only the rows that store a value
# there are looked at. On word counts a path has about 70 steps, of which 3 need a look.

cdef enum:
    SET_WORDS = 8  # one cache line; 16 did about as well
    SET_ROWS = 64 * SET_WORDS
    # Against one row at a time, sets broke even at about 40 rows. They were 3 to 5 times as fast
    # with 1% of the entries stored, 1.5 times with 20%, and 0.7 times with all.
    FEWEST_SET_ROWS = 64
    ENTRIES_PER_VALUE = 3
    MOST_SETS = 1 << 19  # columns with a value in one group of rows; bounds their memory at 46 MB

cdef struct RowSet:
    uint64_t[SET_WORDS] words

cdef struct StoredValues:
    double least, greatest  # both NaN if any value is
    size_t end  # in `values`; they start at the end of the column before

cdef struct ColumnSets:
    # Up to SET_ROWS sparse rows by column. Only columns that hold a value get a number.
    uint32_t* number  # by column; 0 stands for all the others
    RowSet* stored  # by number: the rows that hold a value
    StoredValues* summary  # by number
    double* values  # by number, then by row
    RowSet* walking  # the sets in one tree; disjoint and not empty, so at most SET_ROWS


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
    if n_sets > MOST_SETS or (
            ENTRIES_PER_VALUE * n_values > min(n_rows, <size_t>SET_ROWS) * router.n_columns):
        return False
    sets.number = <uint32_t*>zeroed(memory, router.n_columns * sizeof(uint32_t))
    sets.stored = <RowSet*>scratch(memory, n_sets * sizeof(RowSet))
    sets.summary = <StoredValues*>scratch(memory, n_sets * sizeof(StoredValues))
    sets.values = <double*>scratch(memory, n_values * sizeof(double))
    sets.walking = <RowSet*>scratch(memory, SET_ROWS * sizeof(RowSet))
    return True


cdef void load_sets(ColumnSets* sets, const Source* source, size_t first, size_t n) noexcept nogil:
    """A counting sort of the rows' values by column. No row may store a column twice."""
    cdef size_t row, number, count, n_sets = 1, total = 0
    cdef int64_t at
    cdef StoredValues* summary
    cdef double value
    memset(sets.stored, 0, sizeof(RowSet))
    sets.summary[0].end = 0
    for row in range(n):
        for at in range(source.row_start[first + row], source.row_start[first + row + 1]):
            number = sets.number[source.columns[at]]
            if number == 0:
                number = sets.number[source.columns[at]] = n_sets
                memset(&sets.stored[number], 0, sizeof(RowSet))
                sets.summary[number] = StoredValues(INFINITY, -INFINITY, 0)
                n_sets += 1
            sets.stored[number].words[row >> 6] |= <uint64_t>1 << (row & 63)
            sets.summary[number].end += 1
    for number in range(n_sets):
        count = sets.summary[number].end
        sets.summary[number].end = total
        total += count
    for at in range(source.row_start[first], source.row_start[first + n]):
        summary = &sets.summary[sets.number[source.columns[at]]]
        value = sets.values[summary.end] = cell_at(source, at * source.column_stride)
        summary.end += 1
        summary.least = value if value < summary.least else summary.least
        summary.greatest = value if value > summary.greatest else summary.greatest
        if value != value:
            summary.least = summary.greatest = value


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


cdef inline size_t find_leaving(const ColumnSets* sets, size_t number, const PackedNode* node,
                                int bits, const RowSet* rows, RowSet* leaving) noexcept nogil:
    """Those of `rows` that do not go the way of a zero. Returns how many values it looked at."""
    cdef const StoredValues* summary = &sets.summary[number]
    cdef const double* values = sets.values + sets.summary[number - 1].end
    cdef size_t w, looks = 0, zero_child = child_for(node, bits, 0)
    cdef size_t least_child = child_for(node, bits, summary.least)
    cdef uint64_t stored, hits, below, moved
    if summary.least <= summary.greatest and least_child == child_for(node, bits, summary.greatest):
        moved = -<uint64_t>(least_child != zero_child)  # all the values go one way
        for w in range(SET_WORDS):
            leaving.words[w] = rows.words[w] & sets.stored[number].words[w] & moved
        return 0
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
    return looks


cdef inline bint overlap(const RowSet* one, const RowSet* other) noexcept nogil:
    cdef uint64_t common = 0
    cdef size_t w
    for w in range(SET_WORDS):
        common |= one.words[w] & other.words[w]
    return common != 0


cdef inline void note_leaf(const RowSet* rows, uint32_t node, uint32_t* reached) noexcept nogil:
    cdef uint64_t word
    cdef size_t w
    for w in range(SET_WORDS):
        word = rows.words[w]
        while word:
            reached[64 * w + count_bits(below_lowest_bit(word))] = node
            word &= word - 1


cdef size_t descend_sets(const PackedNode* tree, int bits, const ColumnSets* sets, size_t n,
                         uint32_t* reached) noexcept nogil:
    """The nodes where the `n` loaded rows end. Returns the steps that it took.

    All sets take a step before any takes the next, so their loads from memory overlap.
    """
    cdef uint32_t[SET_ROWS] nodes, numbers  # by set
    cdef uint32_t[SET_ROWS] active, touched  # lists of sets
    cdef uint32_t[SET_ROWS] parents  # beside `touched`: the node that the set has just left
    cdef size_t i, w, each, kept, n_touched, n_sets = 1, n_active = 1, steps = 0
    cdef const PackedNode* node
    cdef RowSet leaving, staying
    memset(sets.walking, 0, sizeof(RowSet))
    for i in range(n):
        sets.walking.words[i >> 6] |= <uint64_t>1 << (i & 63)
    nodes[0] = active[0] = 0
    while n_active:
        kept = 0
        for i in range(n_active):
            each = active[kept] = active[i]
            numbers[each] = sets.number[column_of(&tree[nodes[each]], bits)]
            prefetch(&sets.stored[numbers[each]])
            kept += not is_leaf(&tree[nodes[each]])
        n_active, n_touched, steps = kept, 0, steps + kept
        for i in range(n_active):
            each = active[i]
            touched[n_touched] = each
            parents[n_touched] = nodes[each]
            nodes[each] = child_for(&tree[nodes[each]], bits, 0)
            prefetch(&tree[nodes[each]])
            n_touched += overlap(&sets.walking[each], &sets.stored[numbers[each]])
        for i in range(n_touched):
            prefetch(&sets.summary[numbers[touched[i]]])
        for i in range(n_touched):
            each, node = touched[i], &tree[parents[i]]
            steps += find_leaving(sets, numbers[each], node, bits, &sets.walking[each], &leaving)
            if not overlap(&leaving, &leaving):
                continue
            for w in range(SET_WORDS):
                staying.words[w] = sets.walking[each].words[w] ^ leaving.words[w]
            if overlap(&staying, &staying):
                sets.walking[each], sets.walking[n_sets] = staying, leaving
                each = active[n_active] = n_sets
                n_sets, n_active = n_sets + 1, n_active + 1
            nodes[each] = 2 * left_child(node, bits) + 1 - child_for(node, bits, 0)
    for each in range(n_sets):
        note_leaf(&sets.walking[each], nodes[each], reached)
    return steps
