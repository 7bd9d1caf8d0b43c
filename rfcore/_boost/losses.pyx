"""What a chain knows of a loss: its derivatives at each row, and the best step for a leaf."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from rfcore._base.basics cimport prefetch

cdef enum:
    AHEAD = 12  # rows that are fetched early, since a leaf's lie far apart
    BLOCK = 16  # classes whose sums are gathered together


cdef inline float exponential(float x) noexcept nogil:
    """exp(x) to 4e-6, for x up to 60 in size. Unlike libm's, it has the same bits everywhere."""
    cdef int32_t bits, size
    cdef float power, rest
    memcpy(&bits, &x, 4)  # compilers turn a clamp of integers into vector code, but not of floats
    size = bits & 0x7FFFFFFF
    bits = bits - size + (size if size < 0x42700000 else 0x42700000)
    memcpy(&x, &bits, 4)
    bits = <int32_t>(x * <float>1.442695041 + <float>127.5)
    rest = x - <float>(bits - 127) * <float>0.6931471806
    bits <<= 23
    memcpy(&power, &bits, 4)
    return power * (<float>1 + rest * (<float>1 + rest * (<float>0.5 + rest * (
        <float>0.16666667 + rest * (<float>0.04191753 + rest * <float>0.00833333)))))


cdef class Loss:
    """Half the squared error. Other losses replace what differs."""

    def __init__(self):
        self.width, self.longest_step = 1, INFINITY

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil:
        cdef size_t i
        for i in range(first, last):
            rows.descents[i] = rows.weights[i] * <float>(rows.targets[i] - rows.scores[i])
            rows.curvatures[i] = rows.weights[i]

    cdef void find_step(self, const Rows* rows, const uint32_t* leaf, size_t n, double ridge,
                        Residual* room, double* step) noexcept nogil:
        """Newton's step for each score."""
        cdef double[BLOCK] descents, curvatures
        cdef double descent = 0, curvature = ridge
        cdef size_t i, k, first, count, width = rows.width
        if width == 1:
            for i in range(n):
                descent += rows.descents[leaf[i]]
                curvature += rows.curvatures[leaf[i]]
            step[0] = bounded(descent, curvature, self.longest_step)
            return
        for first from 0 <= first < width by BLOCK:
            count = min(<size_t>BLOCK, width - first)
            for k in range(count):
                descents[k], curvatures[k] = 0, ridge
            for i in range(n):
                if i + AHEAD < n:
                    prefetch(rows.descents + leaf[i + AHEAD] * width + first)
                    prefetch(rows.curvatures + leaf[i + AHEAD] * width + first)
                for k in range(count):
                    descents[k] += rows.descents[leaf[i] * width + first + k]
                    curvatures[k] += rows.curvatures[leaf[i] * width + first + k]
            for k in range(count):
                step[first + k] = bounded(descents[k], curvatures[k], self.longest_step)


cdef inline double bounded(double descent, double curvature, double most) noexcept nogil:
    return max(-most, min(most, descent / curvature)) if curvature > 0 else 0


cdef class Logistic(Loss):
    """The log loss of two classes, whose one score is the log odds of the second."""

    def __init__(self):
        self.width, self.longest_step = 1, 4

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil:
        cdef size_t i
        cdef float odds, share
        for i in range(first, last):
            odds = exponential(<float>-rows.scores[i])
            share = <float>1 / (<float>1 + odds)
            rows.descents[i] = rows.weights[i] * (<float>rows.targets[i] - share)
            rows.curvatures[i] = rows.weights[i] * (odds * share) * share


cdef class Softmax(Loss):
    """The log loss, with a score for each class."""

    def __init__(self, n_classes):
        self.width, self.longest_step = n_classes, 4

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil:
        cdef size_t i, k, width = rows.width
        cdef float* shares = rows.curvatures
        cdef float total, share, weight
        cdef double top
        for i in range(first, last):
            top = rows.scores[i * width]
            for k in range(i * width, (i + 1) * width):
                top = max(top, rows.scores[k])
            for k in range(i * width, (i + 1) * width):
                shares[k] = <float>max(rows.scores[k] - top, -30.0)  # no slow, subnormal floats
        for k in range(first * width, last * width):
            shares[k] = exponential(shares[k])
        for i in range(first, last):
            total, weight = 0, rows.weights[i]
            for k in range(i * width, (i + 1) * width):
                total += shares[k]
            total = <float>1 / total
            for k in range(i * width, (i + 1) * width):
                share = shares[k] * total
                rows.descents[k] = -weight * share
                rows.curvatures[k] = weight * share * max(<float>1 - share, <float>1e-7)
            rows.descents[i * width + <size_t>rows.targets[i]] += weight


cdef class Tweedie(Loss):
    """Half the deviance, where the score is the mean's logarithm. Poisson is 1, and gamma 2."""

    cdef float power

    def __init__(self, power):
        self.width, self.longest_step, self.power = 1, 2, power

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil:
        # The loss is mean^(2 - p) / (2 - p) - y mean^(1 - p) / (1 - p).
        cdef size_t i
        cdef float seen, expected, below = self.power - 1, above = 2 - self.power
        for i in range(first, last):
            seen = <float>rows.targets[i] * exponential(-below * <float>rows.scores[i])
            expected = exponential(above * <float>rows.scores[i])
            rows.descents[i] = rows.weights[i] * (seen - expected)
            rows.curvatures[i] = rows.weights[i] * (below * seen + above * expected)


cdef class Pinball(Loss):
    """The loss of a quantile. It has no curvature, so a leaf takes its residuals' quantile."""

    cdef double quantile

    def __init__(self, quantile):
        self.width, self.needs_room, self.quantile = 1, True, quantile

    cdef void derive(self, const Rows* rows, size_t first, size_t last) noexcept nogil:
        cdef size_t i
        cdef float above = self.quantile, below = self.quantile - 1
        for i in range(first, last):
            rows.descents[i] = rows.weights[i] * (above * (rows.targets[i] > rows.scores[i])
                                                  + below * (rows.targets[i] < rows.scores[i]))
            rows.curvatures[i] = rows.weights[i]

    cdef void find_step(self, const Rows* rows, const uint32_t* leaf, size_t n, double ridge,
                        Residual* room, double* step) noexcept nogil:
        cdef size_t i, kept = 0
        cdef double total = 0
        for i in range(n):
            room[kept].value = <float>(rows.targets[leaf[i]] - rows.scores[leaf[i]])
            room[kept].weight = rows.weights[leaf[i]]
            total += room[kept].weight
            kept += room[kept].weight > 0
        step[0] = 0
        if kept:
            step[0] = select(room, kept, self.quantile * total) * total / (total + ridge)


cdef double select(Residual* items, size_t n, double wanted) noexcept nogil:
    """The least value that, with all lesser ones, weighs `wanted`. It reorders the items."""
    cdef size_t i, n_less, n_more, seed = n
    cdef double less, equal
    cdef float pivot
    cdef Residual item
    while True:
        seed = seed * 1664525 + 1013904223 & 0xFFFFFFFFU
        pivot, n_less, less, equal = items[(seed >> 4) % n].value, 0, 0, 0
        for i in range(n):
            item = items[i]
            items[i] = items[n_less]
            items[n_less] = item
            n_less += item.value < pivot
            less += item.weight * (item.value < pivot)
            equal += item.weight * (item.value == pivot)
        if n_less and less >= wanted:
            n = n_less
            continue
        n_more = 0
        for i in range(n_less, n):
            items[n_more] = items[i]
            n_more += items[n_more].value > pivot
        if less + equal >= wanted or not n_more:
            return pivot
        n, wanted = n_more, wanted - less - equal
