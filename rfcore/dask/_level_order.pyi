import numpy as np

N_FOLDS: int
MOST_FEW_LEVELS: int

def score_from_sums(
    fold_weight: np.ndarray, fold_total: np.ndarray, squares: np.ndarray, n_rows: int, random: int
) -> tuple[np.ndarray, np.ndarray]: ...
