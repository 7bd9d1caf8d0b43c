"""Notices a pandas index that would pair the rows otherwise than their positions do."""

from typing import Any

from .._base.warn import DataWarning, warn


def warn_of_other_order(X: Any, **by_row: Any) -> None:
    """After a sort the index is right; after `reset_index` the position is. Only the user knows."""
    ours: Any = getattr(X, "index", None)
    for name, values in by_row.items():
        theirs: Any = getattr(values, "index", None)
        if not (hasattr(ours, "equals") and hasattr(theirs, "equals")):
            continue
        if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
            warn(
                f"X and {name} have the same index labels in different orders, and rows are paired "
                f"by position. To pair them by label, pass {name}.loc[X.index]; if the positions "
                f"are right, pass {name}.to_numpy().",
                DataWarning,
            )
