import numpy as np

def tree_seeds(forest_seed: int, first: int, n: int) -> np.ndarray: ...

class Sampler:
    def __init__(
        self,
        n_rows: int,
        n_draws: int,
        weights: np.ndarray | None = None,
        replace: bool = True,
        groups: np.ndarray | None = None,
        classes: np.ndarray | None = None,
    ) -> None: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_draws(self) -> int: ...
    def rows(self, seed: int) -> np.ndarray: ...
    def mark_in_bag(self, seeds: np.ndarray, bits: np.ndarray) -> None: ...
