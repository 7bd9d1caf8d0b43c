# Describing the chosen split: the ranks at the cut and the side for gaps.
#
# Every path also moves the rows alike. Those below the cut fill the node's place in the other half
# of the bag from the front, and the rest from the back. So those come out reversed, which still
# keeps classes together and rows in order.

cdef inline void place_split(const Search* s, Split* split, Candidate candidate, size_t n,
                             bint any_gaps, Neighbours ranks, Neighbours rows) noexcept nogil:
    """From the ranks on either side of the cut, and rows that have them. Gaps that the node never
    saw go with the most rows."""
    cdef const Column* column = &s.columns[candidate.column]
    split.column, split.direction, split.below_goes_right = candidate.column, 0, ranks.below == -1
    if ranks.below == -1 or ranks.above == column.gap_rank:
        # Missing against present. Everything up to infinity goes left.
        split.threshold.sides, split.missing_left = Neighbours(-1, -1), False
        return
    split.threshold.sides = rows if column.first_value == UNLISTED else ranks
    split.missing_left = candidate.gaps_first != 0 if any_gaps else 2 * <size_t>split.n_below > n
    if s.task.monotonic != NULL:
        split.direction, split.middle = s.task.monotonic[split.column], s.best.middle
