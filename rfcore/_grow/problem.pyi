import numpy as np

from .._input.targets import Targets
from .ranks import Ranks
from .rules import Rules

CRITERIA: dict[str, int]

def has_avx2() -> bool: ...

class Problem:
    def __init__(
        self,
        ranks: Ranks,
        targets: Targets,
        rules: Rules,
        row_weights: np.ndarray | None,
        stop: np.ndarray,
    ) -> None: ...

class NodeSplitter: ...
