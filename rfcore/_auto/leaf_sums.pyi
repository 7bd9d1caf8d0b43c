import numpy as np

def sum_by_leaf(
    by_row: np.ndarray, rows: np.ndarray, weights: np.ndarray, leaves: np.ndarray, n_leaves: int
) -> np.ndarray: ...
