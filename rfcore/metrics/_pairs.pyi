import numpy as np

def weigh_pairs(
    turns: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> tuple[float, float]: ...
