import numpy as np

from .._input import Matrix
from .._model.routing import Router

BLOCK_ROWS: int

def describe_trees(
    router: Router,
    first: int,
    last: int,
    most_nodes: int,
    leaf_weight: np.ndarray,
    shares: np.ndarray,
    right_first: np.ndarray,
    expected: np.ndarray,
    extents: np.ndarray,
) -> None: ...

class Explainer:
    def __init__(
        self,
        router: Router,
        X: Matrix,
        sources: np.ndarray,
        shares: np.ndarray,
        right_first: np.ndarray,
        expected: np.ndarray,
        points: np.ndarray,
        weights: np.ndarray,
        rule_bounds: np.ndarray,
        most_nodes: int,
        most_splits: int,
        most_points: int,
        block_rows: int,
        stop: np.ndarray,
    ) -> None: ...
    def explain(self, first: int, last: int, out: np.ndarray) -> None: ...
