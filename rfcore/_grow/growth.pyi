from collections.abc import Callable
from typing import Any

import numpy as np

from .._model.sampler import Sampler
from .problem import NodeSplitter, Problem

LEAST_LENT_ROWS: int

class Crew:
    n_lent: int
    def __init__(self, n_batches: int) -> None: ...
    def end_batch(self) -> None: ...

class Brancher:
    def __init__(
        self,
        problem: Problem,
        splitter_type: Callable[[Problem, int], NodeSplitter],
        most_rows: int,
        crew: Crew,
    ) -> None: ...
    def help(self) -> None: ...

class Grower:
    def __init__(
        self, brancher: Brancher, sampler: Sampler, most_trees: int, keep_rows: bool = False
    ) -> None: ...
    def grow(self, seeds: np.ndarray) -> dict[str, Any]: ...
    def split_root(
        self, seed: int, lower: float = ..., upper: float = ...
    ) -> dict[str, Any] | None: ...
