import numpy as np

CRITERIA: dict[str, int]

class Problem:
    @property
    def is_plain(self) -> bool: ...
    def __init__(self, n_rows: int, stop: np.ndarray) -> None: ...
    def set_columns(
        self,
        n_values: np.ndarray,
        has_gaps: np.ndarray,
        level_counts: np.ndarray,
        first_value: np.ndarray,
        values: np.ndarray,
        float32_values: bool,
    ) -> None: ...
    def set_dense(
        self, matrix: np.ndarray, packed: np.ndarray, places: np.ndarray, tight: bool
    ) -> None: ...
    def set_sparse(
        self,
        cell_start: np.ndarray,
        cell_row: np.ndarray,
        cell_rank: np.ndarray,
        zero_ranks: np.ndarray,
        row_start: np.ndarray,
        row_columns: np.ndarray,
        row_ranks: np.ndarray,
    ) -> None: ...
    def set_targets(
        self,
        values: np.ndarray,
        first_slot: np.ndarray | None,
        row_weights: np.ndarray | None,
        criterion: str,
    ) -> None: ...
    def set_rules(
        self,
        *,
        max_features: int,
        max_depth: int,
        min_split: int,
        min_leaf: int,
        max_leaves: int,
        min_weight_share: float,
        min_decrease: float,
        ccp_alpha: float,
        monotonic: np.ndarray | None,
        balance_each_tree: bool,
        random_thresholds: bool,
        columns: np.ndarray | None,
    ) -> None: ...

class NodeSplitter: ...
