# Threads share the work within a tree: one that has nothing to do waits here, and the next thread
# that holds two large nodes lends it one, to grow the whole branch. A node's split depends on its
# rows and its own random number alone, so it does not matter who grows it.

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock,
)

cdef struct Branch:
    Draft* draft  # NULL for no branch
    Node root
    Slots room  # for its splits
    size_t number  # among the draft's branches

cdef struct Hand:  # a thread, as the crew sees it
    PyThread_type_lock asleep  # held at all times; releasing it wakes the thread
    const size_t* awaited  # it also wakes when this count reaches 0
    Branch branch
    Hand* next_idle


cdef PyThread_type_lock new_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError("There is no memory left for a lock.")
    return lock


@cython.final
cdef class Crew:
    """The threads that grow `n_batches` batches of trees. One lock guards all that they share."""

    cdef PyThread_type_lock lock
    cdef Hand* idle
    cdef uint8_t any_idle  # a hint, read without the lock
    cdef size_t n_batches  # not yet ended
    cdef readonly size_t n_lent  # branches so far

    def __cinit__(self, size_t n_batches):
        self.lock, self.n_batches = new_lock(), n_batches

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    def end_batch(self):
        """Call it for every batch that was begun, even one that failed."""
        with nogil:
            self.count_down(&self.n_batches)

    cdef bint lend(self, Branch branch) noexcept nogil:
        """False if no thread is idle after all."""
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        cdef Hand* hand = self.idle
        if hand != NULL:
            branch.number = branch.draft.n_branches
            branch.draft.n_branches += 1
            branch.draft.n_lent += 1
            self.n_lent += 1
            hand.branch = branch
            self.wake(&self.idle)
        PyThread_release_lock(self.lock)
        return hand != NULL

    cdef bint wait(self, Hand* hand, const size_t* awaited) noexcept nogil:
        """True once the hand has a branch to grow, or False once the count is 0."""
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        cdef bint sleeps = awaited[0] > 0
        hand.awaited, hand.branch.draft = awaited, NULL
        if sleeps:
            hand.next_idle, self.idle, self.any_idle = self.idle, hand, True
        PyThread_release_lock(self.lock)
        if sleeps:
            PyThread_acquire_lock(hand.asleep, WAIT_LOCK)
        return hand.branch.draft != NULL

    cdef void count_down(self, size_t* count) noexcept nogil:
        cdef Hand** link = &self.idle
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        count[0] -= 1
        while count[0] == 0 and link[0] != NULL:
            if link[0].awaited == count:
                self.wake(link)
            else:
                link = &link[0].next_idle
        PyThread_release_lock(self.lock)

    cdef void wake(self, Hand** link) noexcept nogil:
        cdef Hand* hand = link[0]
        link[0] = hand.next_idle
        self.any_idle = self.idle != NULL
        PyThread_release_lock(hand.asleep)
