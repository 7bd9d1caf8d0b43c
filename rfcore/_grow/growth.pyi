import numpy as np

from .._model.sampler import Sampler
from .problem import NodeSplitter, Problem

class Grower:
    def __init__(
        self, problem: Problem, sampler: Sampler, splitter_type: type[NodeSplitter], most_trees: int
    ) -> None: ...
    def grow(self, seeds: np.ndarray) -> dict[str, np.ndarray]: ...
