import numpy as np

from .._model.routing import Router

def mean_curves(
    router: Router,
    nodes: np.ndarray,
    step_start: np.ndarray,
    step_place: np.ndarray,
    step_size: np.ndarray,
    columns: np.ndarray,
    survival: bool,
    out: np.ndarray,
) -> None: ...
