from libc.stdint cimport uint32_t

cdef struct Rows:
    # The state of a fit. Scores and derivatives are rows x width, and the latter are weighted.
    size_t width
    const double* targets  # a number, or a class's code
    const float* weights
    double* scores
    float* descents  # the negative gradients
    float* curvatures  # the Hessians' diagonals

cdef struct Residual:
    float value, weight


cdef class Loss:
    cdef readonly size_t width
    cdef readonly bint needs_room
    cdef double longest_step

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil
    cdef void find_step(self, const Rows* rows, const uint32_t* leaf, size_t n, double ridge,
                        Residual* room, double* step) noexcept nogil
