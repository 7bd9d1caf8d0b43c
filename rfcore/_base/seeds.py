"""From `random_state` to one whole number."""

from numbers import Integral
from typing import Any

import numpy as np


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    # As in scikit-learn, None follows numpy.random.seed.
    return int.from_bytes((np.random if random_state is None else random_state).bytes(8), "little")
