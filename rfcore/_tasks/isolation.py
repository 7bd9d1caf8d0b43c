"""Finds odd rows: trees cut at random, and a leaf holds the length of the path to it."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np

from .._input.targets import Targets
from .base import Task


def depth_limit(n_rows: int) -> int:
    return max(1, (n_rows - 1).bit_length())


def usual_lengths(n_rows: np.ndarray) -> np.ndarray:
    """The mean number of random cuts that isolate one of so many rows (Liu, Ting and Zhou, 2008).

    They are rounded to float32 as the leaves are, so rows that no tree can part score -0.5 exactly.
    """
    n = np.maximum(n_rows, 2)
    lengths = 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n
    return np.where(n_rows > 2, lengths, n_rows == 2).astype(np.float32).astype(float)


def _refuse_targets(y: Any = None, name: str = "y") -> NoReturn:
    raise TypeError(
        "This needs a forest that predicts y, and an IsolationForest has none. To see what makes "
        "rows odd, use importance.shap_values or importance.partial_dependence."
    )


@dataclass(frozen=True, eq=False)
class Isolation(Task):
    name = "isolation"
    criteria: ClassVar = {"isolation": "isolation"}
    metrics = ()
    loss_name = quantity = "path length"
    read_cells = staticmethod(_refuse_targets)

    usual_length: float = 1.0  # as a mean over the trees; 0 if each had one row
    offset: float = -0.5  # rows that score less are outliers

    @classmethod
    def read(cls, y: Any, n_rows: int) -> Targets:
        _refuse_targets()

    def figures(self, truth: Targets, outputs: np.ndarray) -> NoReturn:
        _refuse_targets()

    @property
    def description(self) -> str:
        return "how odd a row is"

    def scores(self, lengths: np.ndarray) -> np.ndarray:
        """From -1 for the oddest rows, through -0.5 for a path of the usual length, to 0."""
        return -np.exp2(-lengths / self.usual_length if self.usual_length else lengths - 1)
