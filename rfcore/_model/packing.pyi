import numpy as np

NARROW: np.dtype
WIDE: np.dtype

def column_bits(n_columns: int) -> int: ...
def node_dtype(n_columns: int, most_nodes: int, float32_thresholds: bool) -> np.dtype: ...
def unpack(
    nodes: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def widen(nodes: np.ndarray) -> np.ndarray: ...
def pack(
    column: np.ndarray,
    child: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    node_counts: np.ndarray,
    n_columns: int,
) -> np.ndarray: ...
