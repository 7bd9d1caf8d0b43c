import numpy as np

from .._input import Matrix
from .._model.routing import Router
from .oob import OutOfBagSums

GROUP: int

def add_trees(
    router: Router,
    X: Matrix,
    first: int,
    last: int,
    first_tree: int,
    bags: np.ndarray,
    state: OutOfBagSums,
    changes: np.ndarray,
) -> None: ...
