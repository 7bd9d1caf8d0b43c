# Sparse rows go down a tree as sets, one bit to a row.
#
# A tree on words is mostly long chains of "this word is absent". All rows that store nothing in a
# node's column take the same step, so a set takes it at once, and only the rows that store a value
# there are looked at. On word counts a path has about 70 steps, of which 3 need a look.

cdef enum:
    SET_WORDS = 8  # one cache line; 4 and 16 were a tenth slower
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
    if source.row_start == NULL or n_rows < FEWEST_SET_ROWS or router.n_categories:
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


cdef inline size_t child_for_zero(const PackedNode* node, int bits) noexcept nogil:
    return left_child(node, bits) + (0 > node.threshold)


cdef inline size_t find_leaving(const ColumnSets* sets, size_t number, const PackedNode* node,
                                int bits, const RowSet* rows, RowSet* leaving) noexcept nogil:
    """Those of `rows` that do not go the way of a zero. Returns how many values it looked at."""
    cdef const StoredValues* summary = &sets.summary[number]
    cdef const double* values = sets.values + sets.summary[number - 1].end
    cdef size_t w, looks = 0, zero_child = child_for_zero(node, bits)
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


cdef inline size_t step_sets(const PackedNode* tree, int bits, const ColumnSets* sets,
                             size_t n_sets, uint32_t* nodes, uint32_t* parents,
                             uint32_t* to_review) noexcept nogil:
    """Every set goes the way of a zero. Lists those at a leaf, or with a value in that column.

    Each loop asks for what the next one reads, and has no branch, so the cache misses overlap.
    """
    cdef uint32_t[SET_ROWS] numbers
    cdef uint8_t[SET_ROWS] marks
    cdef const PackedNode* node
    cdef size_t i, n_listed = 0
    for i in range(n_sets):
        node, parents[i] = &tree[nodes[i]], nodes[i]
        numbers[i], marks[i] = sets.number[column_of(node, bits)], is_leaf(node)
        nodes[i] = child_for_zero(node, bits)
        prefetch(&sets.stored[numbers[i]])
        prefetch(&tree[nodes[i]])
    for i in range(n_sets):
        marks[i] |= overlap(&sets.walking[i], &sets.stored[numbers[i]])
    for i in range(n_sets):
        to_review[n_listed] = i
        n_listed += marks[i]
    for i in range(n_listed):
        prefetch(&sets.summary[numbers[to_review[i]]])
    return n_listed


cdef size_t descend_sets(const PackedNode* tree, int bits, const ColumnSets* sets, size_t n,
                         uint32_t* reached) noexcept nogil:
    """The nodes where the `n` loaded rows end. Returns the steps that it took."""
    cdef uint32_t[SET_ROWS] nodes, parents, reviewed
    cdef size_t i, w, n_reviewed, n_sets = 1, steps = 0
    cdef const PackedNode* node
    cdef RowSet* walking = sets.walking
    cdef RowSet leaving, staying
    memset(walking, 0, sizeof(RowSet))
    for i in range(n):
        walking.words[i >> 6] |= <uint64_t>1 << (i & 63)
    nodes[0] = 0
    while n_sets:
        n_reviewed = step_sets(tree, bits, sets, n_sets, nodes, parents, reviewed)
        steps += n_sets
        while n_reviewed:  # from the end, so that the last set can fill the place of one that ends
            n_reviewed -= 1
            i = reviewed[n_reviewed]
            node = &tree[parents[i]]
            if is_leaf(node):
                note_leaf(&walking[i], parents[i], reached)
                n_sets -= 1
                walking[i], nodes[i] = walking[n_sets], nodes[n_sets]
                continue
            steps += find_leaving(sets, sets.number[column_of(node, bits)], node, bits, &walking[i],
                                  &leaving)
            if not overlap(&leaving, &leaving):
                continue
            for w in range(SET_WORDS):
                staying.words[w] = walking[i].words[w] ^ leaving.words[w]
            if overlap(&staying, &staying):
                walking[i], walking[n_sets] = staying, leaving
                i, n_sets = n_sets, n_sets + 1
            nodes[i] = 2 * left_child(node, bits) + 1 - child_for_zero(node, bits)
            prefetch(&tree[nodes[i]])
    return steps
