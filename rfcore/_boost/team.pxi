# Idle threads help the one that grows a chain. Its steps last microseconds, too short to sleep
# between, so helpers spin. No result depends on who takes a task.

cdef extern from "_boost/team.h" nogil:
    int64_t load "rf_load"(int64_t* at)
    void store "rf_store"(int64_t* at, int64_t value)
    int64_t fetch_add "rf_fetch_add"(int64_t* at, int64_t value)
    void give_way "rf_yield"()

cdef enum:
    SPINS = 2000  # before a waiting thread offers its core to others
    SHARED_WORK = 4000  # cells or rows; less is done sooner than handed over

ctypedef void (*Task)(void* state, size_t index) noexcept nogil

cdef struct Team:
    int64_t ticket  # the number of tasks << 32 | the next one
    int64_t n_done, n_helpers, is_open
    Task task
    void* state
    char[64] apart  # keeps what follows off the cache line that helpers watch


cdef inline bint take_task(Team* team) noexcept nogil:
    cdef int64_t ticket = load(&team.ticket)
    if <uint32_t>ticket >= ticket >> 32:
        return False
    ticket = fetch_add(&team.ticket, 1)
    if <uint32_t>ticket >= ticket >> 32:
        return False
    team.task(team.state, <uint32_t>ticket)  # the step cannot end while this task is open
    fetch_add(&team.n_done, 1)
    return True


cdef void share_out(Team* team, Task task, size_t n_tasks, size_t work) noexcept nogil:
    """Do all the tasks, with whichever helpers are there."""
    cdef size_t i = 0
    if n_tasks < 2 or work < SHARED_WORK or not load(&team.n_helpers):
        for i in range(n_tasks):
            task(team.state, i)
        return
    team.task = task
    store(&team.n_done, 0)
    store(&team.ticket, <int64_t>n_tasks << 32)
    while take_task(team):
        pass
    while load(&team.n_done) < <int64_t>n_tasks:
        i += 1
        if i % SPINS == 0:
            give_way()


cdef void help_out(Team* team, const uint8_t* stop) noexcept nogil:
    cdef size_t idle = 0
    fetch_add(&team.n_helpers, 1)
    while load(&team.is_open) and not is_set(stop):
        idle = 0 if take_task(team) else idle + 1
        if idle % SPINS == SPINS - 1:
            give_way()
    fetch_add(&team.n_helpers, -1)
