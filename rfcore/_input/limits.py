"""The shapes that a forest accepts."""

MAX_ROWS = 2**30
MAX_COLUMNS = 2**24


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not two-dimensional, is empty or is past the limits."""
    if len(shape) == 1 and shape[0]:
        raise ValueError(
            f"X must have rows and columns, but is one-dimensional (shape={shape}). Reshape your "
            "data: np.reshape(X, (-1, 1)) if it is one column, np.reshape(X, (1, -1)) if it is "
            "one row. For a Series, use series.to_frame() or frame.iloc[[row]]."
        )
    if shape[:1] == (0,):
        raise ValueError(f"X has 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if len(shape) != 2:
        raise ValueError(
            f"X must have rows and columns, but has {len(shape)} dimensions (shape={shape}). "
            "Reshape your data to (n_rows, n_columns)."
        )
    n_rows, n_columns = shape
    if n_columns == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Pass the rows in batches."
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Drop some columns."
        )
