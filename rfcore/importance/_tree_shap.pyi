import numpy as np

from .._input import Matrix
from .._model.routing import Router
from ._shapley import Plan

BLOCK_ROWS: int

def survey(router: Router, first: int, last: int, leaf_weight: np.ndarray, plan: Plan) -> None: ...

class Explainer:
    def __init__(
        self, router: Router, X: Matrix, plan: Plan, block_rows: int, stop: np.ndarray
    ) -> None: ...
    def explain(self, first: int, last: int, out: np.ndarray) -> None: ...
