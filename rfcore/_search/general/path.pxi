# The general path: every criterion, real weights, several outputs and constraints.

include "criteria.pxi"
include "scan.pxi"


cdef int reserve_general(Search* s, list memory, size_t n) except -1:
    cdef Sides* sides = &s.sides
    cdef const Task* task = s.task
    cdef size_t count, n_outputs = task.n_outputs, n_sums = 1 + task.n_slots + 2 * n_outputs
    sides.weights = <double*>scratch(memory, n * sizeof(double))
    sides.scores = <double*>scratch(memory, (n + 1) * sizeof(double))
    sides.means = <double*>scratch(memory, (n + 1) * sizeof(double))
    sides.sums = <double*>scratch(memory, n_sums * sizeof(double))
    sides.node_sums = <double*>scratch(memory, n_sums * sizeof(double))
    sides.group_sums = <double*>scratch(memory, (LANES * GROUP_ROOM + n_sums) * sizeof(double))
    sides.screened = <double*>scratch(memory, 2 * task.max_features * sizeof(double))
    if task.n_slots:
        sides.sum_of_slot = <int32_t*>scratch(memory, task.n_slots * sizeof(int32_t))
        sides.first_sum = <int32_t*>scratch(memory, (n_outputs + 1) * sizeof(int32_t))
    else:
        sides.centred = <double*>scratch(memory, n * n_outputs * sizeof(double))
        sides.centres = <double*>scratch(memory, n_outputs * sizeof(double))
    if task.criterion == ABSOLUTE_ERROR:
        sides.places = <uint32_t*>scratch(memory, n * n_outputs * sizeof(uint32_t))
        sides.ordered = <double*>scratch(memory, n * n_outputs * sizeof(double))
        sides.fenwick = <double*>scratch(memory, 2 * (n + 1) * n_outputs * sizeof(double))
    if task.criterion == ENTROPY and task.counted:
        # Past a million, differences of x log x would lose the precision that splits need.
        sides.n_logs = min(2 * n, 1 << 20)
        sides.x_log_x = <double*>zeroed(memory, sides.n_logs * sizeof(double))
        for count in range(1, sides.n_logs):
            sides.x_log_x[count] = count * log(count) * LOG2_E
    return 0
