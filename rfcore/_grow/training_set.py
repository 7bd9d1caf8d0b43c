"""The rows of one fit, read and checked."""

from dataclasses import dataclass

import numpy as np

from .._input import Matrix, Schema
from .._input.targets import Targets
from .._model.sampling import Sampling


@dataclass(frozen=True)
class TrainingSet:
    schema: Schema
    matrix: Matrix
    targets: Targets
    sampling: Sampling
    row_weights: np.ndarray | None  # factors on the drawn rows, for weights that steer no draw
    sample_weight: np.ndarray | None = None  # as given, without the class weights
