import numpy as np

def hash_dense(
    X: np.ndarray, hashes: np.ndarray, steps: np.ndarray | None = None, shift: float = 0
) -> None: ...
def hash_sparse(
    data: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    hashes: np.ndarray,
    steps: np.ndarray | None = None,
    shift: float = 0,
) -> None: ...
