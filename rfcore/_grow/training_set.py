"""The rows of one fit, read and checked."""

from dataclasses import dataclass, field

import numpy as np

from .._input import Matrix, Schema
from .._input.targets import Targets
from .._model.row_weights import RowWeights
from .._model.sampling import Sampling


@dataclass(frozen=True)
class TrainingSet:
    schema: Schema
    matrix: Matrix
    targets: Targets
    sampling: Sampling
    row_weights: np.ndarray | None  # factors on the drawn rows, for weights that steer no draw
    weights: RowWeights = field(default_factory=RowWeights)
    has_groups: bool = False  # from the user; `sampling.groups` may also come from copies
    # By row, its part in choices and claims: none for a spare copy, or if never drawn. It is set
    # once, so that it outlives a change of the targets or the sampling.
    figure_weights: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.figure_weights):
            weights = self.weights.in_figures(self.targets) * self.sampling.has_weight()
            object.__setattr__(self, "figure_weights", weights)
