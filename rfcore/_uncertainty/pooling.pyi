from collections.abc import Sequence

import numpy as np

from .._model.members import Members
from .._model.routing import Router

class LeafIndex:
    largest_leaf: int
    def __init__(self, members: Sequence[Members], leaf_rows: np.ndarray, n_rows: int) -> None: ...
    def quantiles(
        self,
        router: Router,
        nodes: np.ndarray,
        ranks: np.ndarray,
        targets: np.ndarray,
        levels: np.ndarray,
        out: np.ndarray,
        stop: np.ndarray,
    ) -> None: ...
    def heaviest(
        self,
        router: Router,
        nodes: np.ndarray,
        indices: np.ndarray,
        weights: np.ndarray,
        stop: np.ndarray,
    ) -> None: ...
