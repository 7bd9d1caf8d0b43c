# Sorting networks, which sort every lane at once and without a branch.

cdef enum:
    MOST_SORTED = 128
    BLOCK = 8  # rows that are sorted in registers
    MOST_BLOCKS = 16

# For each count of blocks, the byte offsets of the pairs of blocks to merge.
cdef uint16_t* network_steps
cdef uint32_t[MOST_BLOCKS + 2] network_start
cdef list network_memory = []


cdef size_t write_network(size_t n, uint16_t* steps) noexcept nogil:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M). With NULL it only counts."""
    cdef size_t top = 1 << bit_length(n - 1) >> 1, p = top, q, r, distance, i, used = 0
    while p:
        q, r, distance = top, 0, p
        while distance:
            for i in range(n - distance):
                if i & p == r:
                    if steps != NULL:
                        steps[used] = i * BLOCK * sizeof(Keys)
                        steps[used + 1] = (i + distance) * BLOCK * sizeof(Keys)
                    used += 2
            distance, q, r = q - p, q // 2, p
        p //= 2
    return used


cdef int build_networks() except -1:
    global network_steps
    cdef size_t n
    for n in range(2, MOST_BLOCKS + 1):
        network_start[n + 1] = network_start[n] + write_network(n, NULL)
    network_steps = <uint16_t*>scratch(network_memory, 2 * network_start[MOST_BLOCKS + 1])
    for n in range(2, MOST_BLOCKS + 1):
        write_network(n, network_steps + network_start[n])
    return 0


cdef inline void order_keys(Keys* keys, size_t i, size_t j) noexcept nogil:
    keys[i], keys[j] = keys_min(keys[i], keys[j]), keys_max(keys[i], keys[j])


cdef inline void sort_four(Keys* keys) noexcept nogil:
    order_keys(keys, 0, 1)
    order_keys(keys, 2, 3)
    order_keys(keys, 0, 2)
    order_keys(keys, 1, 3)
    order_keys(keys, 1, 2)


cdef inline void sort_block(Keys* keys) noexcept nogil:
    cdef size_t i
    sort_four(keys)
    sort_four(keys + 4)
    for i in range(4):
        order_keys(keys, i, i + 4)
    for i in range(2, 4):
        order_keys(keys, i, i + 2)
    for i in range(3):
        order_keys(keys, 2 * i + 1, 2 * i + 2)


cdef inline void merge_blocks(Keys* lower, Keys* upper) noexcept nogil:
    """Batcher's odd-even merge. In place of a comparison, it makes any network sort blocks."""
    cdef Keys[2 * BLOCK] keys
    cdef size_t i
    for i in range(BLOCK):
        keys[i], keys[BLOCK + i] = keys_min(lower[i], upper[i]), keys_max(lower[i], upper[i])
    for i in range(4, 8):
        order_keys(keys, i, i + 4)
    for i in range(3):
        order_keys(keys, 4 * i + 2, 4 * i + 4)
        order_keys(keys, 4 * i + 3, 4 * i + 5)
    for i in range(7):
        order_keys(keys, 2 * i + 1, 2 * i + 2)
    for i in range(BLOCK):
        lower[i] = keys[i]
    for i in range(BLOCK):
        upper[i] = keys[BLOCK + i]


cdef inline size_t padded_size(size_t n) noexcept nogil:
    return 4 if n <= 4 else (n + BLOCK - 1) & -<size_t>BLOCK


cdef inline void sort_padded(Keys* keys, size_t size) noexcept nogil:
    cdef size_t i, n_blocks = size // BLOCK
    if size == 4:
        sort_four(keys)
        return
    for i in range(n_blocks):
        sort_block(keys + i * BLOCK)
    for i from network_start[n_blocks] <= i < network_start[n_blocks + 1] by 2:
        merge_blocks(<Keys*>(<char*>keys + network_steps[i]),
                     <Keys*>(<char*>keys + network_steps[i + 1]))


build_networks()
