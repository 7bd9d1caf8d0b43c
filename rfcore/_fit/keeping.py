"""What a fit with `keep_rows` adds to the model."""

from dataclasses import replace

from .._grow.training_set import TrainingSet
from .._model.kept_rows import KeptRows
from .._model.model import Model
from .forward import Forecasts
from .margins import fit_margins
from .oob import OutOfBagSums
from .side_forests import SideForests


def check_kept_start(earlier: Model, data: TrainingSet, digest: int) -> None:
    """In a warm start, old and new trees must number the same rows."""
    if (kept := earlier.bagged.kept) is None:
        raise ValueError(
            "A warm start cannot turn keep_rows on, since the earlier trees did not keep theirs. "
            "Set warm_start=False, or keep_rows=False."
        )
    if kept.n_rows != data.sampling.n_rows or earlier.runs[0].digest != digest:
        raise ValueError(
            "A warm start with keep_rows=True needs the rows of the earlier fit, in the same "
            "order. Pass those rows, or set warm_start=False."
        )


def with_kept_rows(
    model: Model, side: SideForests, sums: OutOfBagSums | None, forecasts: Forecasts | None
) -> Model:
    """`sums` are those of the finished forest, or None without a bootstrap."""
    values, task = side.data.targets.values, model.task
    numbers = values.copy() if values.dtype.kind == "f" else None  # y stays the caller's
    model = model.with_bagging(kept=KeptRows(len(values), numbers))
    if not sums or task.n_outputs > 1:
        return model
    means = task.as_whole_forest(sums.means(), sums.n_trees)
    return replace(model, margins=fit_margins(task, side, means, model.importances, forecasts))
