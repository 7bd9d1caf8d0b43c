import numpy as np

from .._input import Matrix
from .._model.routing import Router

GROUP: int

class Tally:
    def __init__(
        self,
        sums: np.ndarray,
        n_trees: np.ndarray,
        losses: np.ndarray,
        is_scored: np.ndarray,
        targets: np.ndarray,
        first_slot: np.ndarray,
    ) -> None: ...
    def decide_by_threshold(self, positive: int, threshold: float) -> None: ...
    def decide_by_factors(self, factors: np.ndarray, floor: float) -> None: ...
    def add_trees(
        self,
        router: Router,
        X: Matrix,
        first: int,
        last: int,
        first_tree: int,
        bags: np.ndarray,
        changes: np.ndarray,
    ) -> None: ...
