"""The limits under which a tree grows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rules:
    """How each tree grows, in absolute numbers."""

    criterion: str
    max_features: int
    max_depth: int
    min_split: int = 2
    min_leaf: int = 1
    max_leaves: int = 0  # 0 for no limit, which grows depth first
    min_weight_share: float = 0
    min_decrease: float = 0
    ccp_alpha: float = 0
    monotonic: np.ndarray | None = None
    balance_each_tree: bool = False
    random_thresholds: bool = False  # extra trees: one random threshold for each candidate
    keep_rows: bool = False  # whether the trees list the rows of their leaves
    columns: np.ndarray | None = None  # int32, distinct: the only ones that trees may draw
