"""The one optimiser. SciPy is imported on first use, so that importing rfcore stays quick."""

from collections.abc import Callable, Sequence

import numpy as np


def minimise(
    loss_and_gradient: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: Sequence[tuple[float, float]],
) -> np.ndarray:
    """A few numbers within bounds, to about a millionth of the loss at the start."""
    from scipy.optimize import minimize

    scale = loss_and_gradient(start)[0] or 1.0

    def scaled(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = loss_and_gradient(numbers)
        return loss / scale, gradient / scale

    options = {"ftol": 1e-6, "maxiter": 40}
    return minimize(scaled, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x
