"""Each row's survival or cumulative hazard over time, as arrays or as step functions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._base.threads import Workers, spans
from .._input import Matrix
from .._input.labels import as_real_targets
from .._model.model import Model
from .._model.prediction import block_rows, by_rows
from .curve_sums import mean_curves
from .neighbours import block_of

_BLOCK_CELLS = 1 << 18  # rows x (trees + times) of one task: 2 MB of scratch
_BLOCK_STEPS = 1 << 25  # a fraction of a second, so that Ctrl-C is prompt
_BRIEF_STEPS = 200_000  # about a millisecond


class StepFunction:
    """One row's curve. Call it with a time, or an array of times.

    It stores only its own steps, however many times the forest knows.

    Attributes
    ----------
    x : ndarray of shape (times,)
        The forest's `unique_times_`, read-only.
    y : ndarray of shape (times,)
        The value from each of them on.
    domain : tuple of two floats
        From 0 to the last training time. Beyond it the curve stays level.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, start: float) -> None:
        steps = np.flatnonzero(np.diff(y, prepend=start))
        self.x, self._knots, self._levels = x, x[steps], np.append(start, y[steps])

    @cached_property
    def y(self) -> np.ndarray:
        return self(self.x)

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])

    def __call__(self, x: Any) -> Any:
        levels = self._levels[self._knots.searchsorted(read_times(np.ravel(x), "x"), "right")]
        return levels.reshape(np.shape(x))[()]

    def __repr__(self) -> str:
        first, last = self._levels[[0, -1]]
        return f"<StepFunction from {first:.3g} to {last:.3g} in {len(self._knots):,} steps>"


def read_times(times: Any, name: str = "times") -> np.ndarray:
    values = as_real_targets([times] if np.ndim(times) == 0 else times, name)
    if values.ndim > 1:
        raise ValueError(f"{name} has the shape {values.shape}. Pass one list for all rows.")
    if values.min() < 0:
        raise ValueError(f"{name} holds {values.min():g}. Pass times from 0 up.")
    return values


def predict_curves(
    model: Model, matrix: Matrix, times: np.ndarray, survival: bool, n_jobs: int | None
) -> np.ndarray:
    """Rows x `times`, which may be in any order."""
    distinct, places = np.unique(times, return_inverse=True)
    out = np.empty((matrix.shape[0], len(times)))

    def keep(rows: slice, curves: np.ndarray) -> None:
        curves.take(places, axis=1, out=out[rows], mode="clip")

    _by_blocks(keep, model, matrix, distinct, survival, n_jobs)
    return out


def predict_functions(
    model: Model, matrix: Matrix, times: np.ndarray, survival: bool, n_jobs: int | None
) -> np.ndarray:
    """A `StepFunction` for each row. `times` are the task's."""
    out, shared = np.empty(matrix.shape[0], object), times.view()
    shared.flags.writeable = False

    def keep(rows: slice, curves: np.ndarray) -> None:
        out[rows] = [StepFunction(shared, each, float(survival)) for each in curves]

    _by_blocks(keep, model, matrix, times, survival, n_jobs)
    return out


def _by_blocks(
    keep: Callable[[slice, np.ndarray], None],
    model: Model,
    matrix: Matrix,
    times: np.ndarray,
    survival: bool,
    n_jobs: int | None,
) -> None:
    task: Any = model.task
    trees, router, matrix = model.trees, model.router, by_rows(matrix)
    steps = trees.step_start, trees.step_place, trees.step_size
    columns = times.searchsorted(task.times).astype(np.int64, copy=False)
    cells = len(trees) + len(times)
    work = cells + len(trees) * len(trees.step_place) // len(trees.leaf_steps)  # of a usual row
    most = min(block_rows(router, matrix, len(trees)), _BLOCK_CELLS // cells, _BLOCK_STEPS // work)

    def fill(span: tuple[int, int]) -> None:
        nodes = np.empty((span[1] - span[0], len(trees)), np.int64)
        router.leaves(block_of(matrix, *span), 0, len(nodes), nodes)
        curves = np.zeros((len(nodes), len(times)))
        mean_curves(router, nodes, *steps, columns, survival, curves)
        keep(slice(*span), curves)

    brief = matrix.shape[0] * work < _BRIEF_STEPS
    with Workers(1 if brief else n_jobs) as workers:
        workers.map(fill, spans(matrix.shape[0], most, workers.n_threads), brief)
