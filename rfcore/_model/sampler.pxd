cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t


@cython.final
cdef class Sampler:
    cdef readonly size_t n_rows, n_draws
    cdef readonly size_t most_rows  # distinct, in any one tree
    cdef const double* running_weights
    cdef const int32_t* guide
    cdef list memory

    cdef uint32_t draw(self, uint64_t* random) noexcept nogil
    cdef void count(self, uint64_t seed, uint32_t* counts) noexcept nogil
