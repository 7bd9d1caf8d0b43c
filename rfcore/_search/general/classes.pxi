# Numbers for the classes that a node holds, so that absent classes and pure outputs cost nothing.

cdef int reserve_classes(Classes* classes, const Task* task, list memory) except -1:
    classes.outputs = <int32_t*>scratch(memory, task.n_outputs * sizeof(int32_t))
    classes.first_class = <int32_t*>zeroed(memory, (task.n_outputs + 1) * sizeof(int32_t))
    classes.class_of_slot = <int32_t*>scratch(memory, task.n_slots * sizeof(int32_t))
    classes.weights = <double*>scratch(memory, task.n_slots * sizeof(double))
    classes.slots = <int32_t*>scratch(memory, task.n_slots * sizeof(int32_t))
    classes.weight_so_far = <int64_t*>scratch(memory, task.n_slots * sizeof(int64_t))
    return 0


cdef inline size_t slot_of(const Task* task, const Sample* sample, size_t output) noexcept nogil:
    return task.slots[sample.row * task.n_outputs + output] if output else sample.target.slot


cdef inline size_t class_of(const Classes* classes, const Task* task, const Sample* sample,
                            size_t j) noexcept nogil:
    """A row's class in the j-th output that is not pure."""
    return classes.class_of_slot[slot_of(task, sample, classes.outputs[j])]


cdef inline void number_groups(Classes* classes, const Search* s,
                               const double* weights) noexcept nogil:
    """For one output, whose rows are grouped by class. Two classes keep their slots' order."""
    cdef const Sample* samples = s.samples
    cdef int64_t* so_far = classes.weight_so_far
    cdef int32_t* slots = classes.slots
    cdef int64_t slot, last_slot = samples[0].target.slot, total = 0
    cdef size_t i, k, last = 0
    for i in range(s.n):
        slot = samples[i].target.slot
        last += slot != last_slot
        total += <int64_t>weights[i]
        slots[last], so_far[last], last_slot = slot, total, slot
    total = 0
    for i in range(last + 1):
        k = last - i if slots[0] > slots[last] else i
        classes.class_of_slot[slots[i]], classes.weights[k], total = k, so_far[i] - total, so_far[i]
    classes.n_outputs, classes.outputs[0] = 1, 0
    classes.n_classes = classes.first_class[1] = last + 1


cdef bint number_classes(Classes* classes, const Search* s) noexcept nogil:
    """For several outputs. False if the node is pure."""
    cdef const Task* task = s.task
    cdef int32_t* class_of_slot = classes.class_of_slot
    cdef size_t i, k, slot, n_outputs = 0
    cdef int32_t present, n_classes = 0
    memset(class_of_slot, 0, task.n_slots * sizeof(int32_t))
    for i in range(s.n):
        for k in range(task.n_outputs):
            class_of_slot[slot_of(task, &s.samples[i], k)] = 1
    for k in range(task.n_outputs):
        for slot in range(<size_t>task.first_slot[k], <size_t>task.first_slot[k + 1]):
            present, class_of_slot[slot] = class_of_slot[slot], n_classes
            n_classes += present
        present = n_classes > classes.first_class[n_outputs] + 1
        n_classes -= 1 - present
        classes.outputs[n_outputs] = k
        n_outputs += present
        classes.first_class[n_outputs] = n_classes
    classes.n_outputs, classes.n_classes = n_outputs, n_classes
    return n_outputs > 0
