from collections.abc import Callable
from typing import Any

import numpy as np

from .._model.sampler import Sampler
from .problem import NodeSplitter, Problem

class Grower:
    def __init__(
        self,
        problem: Problem,
        sampler: Sampler,
        splitter_type: Callable[[Problem, int], NodeSplitter],
        most_trees: int,
        keep_rows: bool = False,
    ) -> None: ...
    def grow(self, seeds: np.ndarray) -> dict[str, Any]: ...
    def split_root(
        self, seed: int, lower: float = ..., upper: float = ...
    ) -> dict[str, Any] | None: ...
