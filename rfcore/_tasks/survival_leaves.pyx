"""Turns the rows of each leaf into its hazard at each of its event times, and its risk."""

from libc.stdint cimport uint32_t, uint64_t

import numpy as np

from rfcore._base.basics cimport key_of, keyed, position_of, sort_keyed


def summarise_leaves(const uint32_t[::1] leaf_rows, const uint32_t[::1] rows,
                     const double[::1] weights, const uint32_t[::1] turns,
                     const double[:] outcomes, const double[::1] later_events):
    """The arrays of `Trees` for leaves whose `rows` and `weights` follow each other."""
    cdef size_t n_leaves = leaf_rows.shape[0], most = np.max(leaf_rows, initial=1)
    cdef size_t leaf, i, n, end = rows.shape[0], n_free = end
    cdef uint64_t[:, ::1] room = np.empty((2, most), np.uint64)
    cdef uint32_t[::1] counts = np.zeros(n_leaves, np.uint32), places = np.empty(end, np.uint32)
    cdef double[::1] risks = np.empty(n_leaves), errors = np.empty(n_leaves), sizes = np.empty(end)
    cdef const uint64_t* items
    cdef double at_risk, leaving, hazard, risk, error
    cdef uint32_t turn
    if np.sum(leaf_rows, dtype=np.uint64) != end:
        raise ValueError("leaf_rows does not count the rows.")
    # All goes backwards. The weight at risk then only grows, so that no weight is lost by
    # subtraction, and the risk of one who lives to a time follows from that at the next.
    with nogil:
        for leaf in reversed(range(n_leaves)):
            n = leaf_rows[leaf]
            end -= n
            for i in range(n):
                room[0, i] = keyed(turns[rows[end + i]], i)
            items = sort_keyed(&room[0, 0], &room[1, 0], n)
            at_risk = leaving = risk = error = 0
            for i in reversed(range(n)):
                turn = key_of(items[i])
                leaving += weights[end + position_of(items[i])]
                if i and key_of(items[i - 1]) == turn:
                    continue
                at_risk += leaving
                if turn % 2 == 0 and leaving > 0:
                    hazard = leaving / at_risk
                    risk += hazard * (later_events[turn // 2] - risk)
                    n_free -= 1
                    places[n_free], sizes[n_free] = turn // 2, hazard
                    counts[leaf] += 1
                leaving = 0
            for i in range(end, end + n):
                error += weights[i] * (outcomes[rows[i]] - risk) * (outcomes[rows[i]] - risk)
            risks[leaf], errors[leaf] = risk, error / at_risk
    return {
        "leaf_value": np.asarray(risks)[:, None],
        "leaf_impurity": np.asarray(errors),
        "node_stats": np.empty((0, 2)),
        "leaf_steps": np.asarray(counts),
        "step_place": np.asarray(places)[n_free:],
        "step_size": np.asarray(sizes)[n_free:],
    }
