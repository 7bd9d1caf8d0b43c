import numpy as np

from .._input import Matrix
from .trees import Trees

class Router:
    def __init__(self, trees: Trees, hard: bool = False) -> None: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def n_nodes(self) -> int: ...
    @property
    def n_columns(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def narrow(self) -> bool: ...
    def means(
        self,
        X: Matrix,
        first: int,
        last: int,
        out: np.ndarray | None = None,
        stop: np.ndarray | None = None,
    ) -> np.ndarray: ...
    def leaves(
        self, X: Matrix, first: int, last: int, out: np.ndarray, stop: np.ndarray | None = None
    ) -> None: ...
    def paths(
        self,
        X: Matrix,
        first: int,
        last: int,
        places: np.ndarray,
        stop: np.ndarray | None = None,
        nodes: np.ndarray | None = None,
    ) -> None: ...
