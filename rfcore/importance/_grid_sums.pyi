from collections.abc import Sequence

import numpy as np

from .._input import Matrix
from .._model.routing import Router

class GridWalker:
    def __init__(
        self,
        router: Router,
        X: Matrix,
        grid: Matrix,
        axes: np.ndarray,
        sizes: Sequence[int],
        block_rows: int,
    ) -> None: ...
    def add(
        self, first: int, last: int, sums: np.ndarray, weights: np.ndarray | None, stop: np.ndarray
    ) -> None: ...
