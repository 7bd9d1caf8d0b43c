import numpy as np

class FullTrees:
    def __init__(
        self,
        node_start: np.ndarray,
        column: np.ndarray,
        child: np.ndarray,
        threshold: np.ndarray,
        value: np.ndarray,
        n_columns: int,
        depth: int,
    ) -> None: ...
    @property
    def fits(self) -> bool: ...
    def means(self, matrix: np.ndarray, first: int, last: int, out: np.ndarray) -> None: ...
