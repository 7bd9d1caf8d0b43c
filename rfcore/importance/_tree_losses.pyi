import numpy as np

from .._model.routing import Router

def predictions(router: Router, tree: int, nodes: np.ndarray) -> np.ndarray: ...
def squared_losses(
    router: Router, tree: int, nodes: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> np.ndarray: ...
def add_decreases(
    router: Router,
    index: int,
    leaf_weight: np.ndarray,
    reached: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    output_of_slot: np.ndarray,
    by_column: np.ndarray,
    stop: np.ndarray,
) -> None: ...
