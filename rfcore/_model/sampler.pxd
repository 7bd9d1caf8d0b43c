cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


@cython.final
cdef class Sampler:
    cdef readonly size_t n_rows, n_draws
    cdef readonly size_t most_rows  # distinct, in any one tree
    cdef size_t n_units, n_strata, n_classes
    cdef bint replace, plain
    cdef const int32_t* groups
    cdef const int32_t* class_rows  # the rows with weight, class after class
    cdef const int32_t* class_start
    cdef const int32_t* units  # by place; NULL if each unit is at its own number
    cdef const int32_t* stratum_start
    cdef const double* row_weights
    cdef const double* odds  # this and the next two are by place
    cdef const double* running_odds
    cdef const int32_t* guide
    cdef list memory

    cdef lay_out_odds(self, odds, starts)
    cdef uint32_t unit_at(self, size_t place) noexcept nogil
    cdef uint32_t draw(self, uint64_t* random, size_t first, size_t n) noexcept nogil
    cdef void draw_distinct(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                            uint32_t* counts) noexcept nogil
    cdef void draw_by_priority(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                               uint32_t* counts) noexcept nogil
    cdef int draw_again(self, uint64_t* random, size_t first, size_t n, size_t wanted,
                        uint32_t* counts, const uint8_t* stop) except -1 nogil
    cdef int draw_units(self, uint64_t* random, uint32_t* counts,
                        const uint8_t* stop) except -1 nogil
    cdef int thin_classes(self, uint64_t* random, uint32_t* counts,
                          const uint8_t* stop) except -1 nogil
    cdef int count(self, uint64_t seed, uint32_t* counts, const uint8_t* stop) except -1 nogil
