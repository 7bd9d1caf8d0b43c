import numpy as np

NOT_NUMBERS: int
LIKE_CODES: int

def parse_numbers(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
