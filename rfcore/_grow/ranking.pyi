import numpy as np

def work_words(n_rows: int, group: int, itemsize: int) -> int: ...
def rank_dense(
    X: np.ndarray,
    values: np.ndarray,
    n_values: np.ndarray,
    has_gaps: np.ndarray,
    most_listed: np.ndarray,
    by_value: np.ndarray,
    kinds: np.ndarray,
    group: int,
    work: np.ndarray,
    rank_room: np.ndarray,
    stop: np.ndarray,
) -> list[np.ndarray]: ...
def place_columns(top_ranks: np.ndarray, tight: bool) -> tuple[np.ndarray, int]: ...
def pack_rows(
    pieces: list[np.ndarray], places: np.ndarray, packed: np.ndarray, first: int, last: int
) -> None: ...
def rank_sparse(
    data: np.ndarray,
    cell_start: np.ndarray,
    n_rows: int,
    cell_rank: np.ndarray,
    values: np.ndarray,
    n_values: np.ndarray,
    has_gaps: np.ndarray,
    zero_ranks: np.ndarray,
    stop: np.ndarray,
) -> None: ...
def ranks_by_row(
    cell_row: np.ndarray, cell_rank: np.ndarray, row_start: np.ndarray
) -> np.ndarray: ...
