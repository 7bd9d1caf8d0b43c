import numpy as np

from .._input import Matrix

class Descent:
    def __init__(self, router: Router, n_rows: int) -> None: ...

class Router:
    def __init__(
        self,
        *,
        nodes: np.ndarray,
        node_start: np.ndarray,
        level_counts: np.ndarray,
        score_start: np.ndarray,
        level_scores: np.ndarray,
        listed_keys: np.ndarray | None,
        listed_start: np.ndarray | None,
        class_counts: np.ndarray,
        leaf_value: np.ndarray,
        leaf_classes: np.ndarray,
        share_slot: np.ndarray,
        share_value: np.ndarray,
        hard: bool,
        vectors: type[Descent] | None,
    ) -> None: ...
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
