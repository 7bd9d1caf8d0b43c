import numpy as np

from .._input import Matrix
from .._model.sampler import Sampler

def columns_of_tree(seed: int, usable: np.ndarray, wanted: int) -> np.ndarray: ...

class Cutter:
    def __init__(
        self,
        matrix: Matrix,
        sampler: Sampler,
        *,
        usable: np.ndarray,
        parts: np.ndarray,
        n_drawn: int,
        max_depth: int,
        level_counts: np.ndarray,
        first_score: np.ndarray,
        gap_shares: np.ndarray,
        unseen_shares: np.ndarray,
        level_shares: np.ndarray,
        rest: np.ndarray,
        stop: np.ndarray,
    ) -> None: ...
    def grow(self, seeds: np.ndarray) -> tuple[np.ndarray, ...]: ...
