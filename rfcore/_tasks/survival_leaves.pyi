import numpy as np

def summarise_leaves(
    leaf_rows: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    turns: np.ndarray,
    outcomes: np.ndarray,
    later_events: np.ndarray,
) -> dict[str, np.ndarray]: ...
