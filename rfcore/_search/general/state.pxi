# The general path's own state.

cdef struct Sides:
    # The general path's view of a node, by position in it.
    double* weights
    double* centred  # [position, output]
    double* centres
    size_t n_sums
    int32_t* sum_of_slot  # classes: the place in `sums` of each class that the node has
    int32_t* first_sum  # ... and where each output's classes start
    double* sums  # the weight, then by class, or (centred sum, plain sum) by output
    double* node_sums
    double* group_sums  # of rows that share a rank: `sums`, then the number of rows
    double node_score
    double* scores
    double* means
    double* screened  # sparse: each candidate's rough gain
    double* x_log_x  # by count
    size_t n_logs
    # Absolute error, by [output, place in the node's order of targets].
    uint32_t* places
    double* ordered
    double* fenwick
