"""Fills the matrix from a table, with as few steps in Python as its columns allow."""

from collections.abc import Callable

import numpy as np

from .columns import float_dtype
from .errors import ColumnError, refuse
from .parsing import LIKE_CODES, NOT_NUMBERS, parse_numbers
from .tables import Table

_PROBE_ROWS = 32  # show most columns of words for what they are, before a matrix is made for them
_BLOCK_CELLS = 1 << 18  # bounds the Python strings that an array of fixed-width text becomes


def fill_matrix(
    table: Table,
    positions: list[int],
    names: tuple[str, ...] | None,
    non_numbers: set[int],
    read_column: Callable[[int], np.ndarray],
    infers: bool = False,
) -> np.ndarray:
    """Return the table's columns at `positions` as floats.

    Outside `non_numbers`, all numeric columns are copied in one step, or not at all, and all that
    hold numbers as objects or text are parsed in another. Every other column goes through
    `read_column`, with its position in the matrix. So does text like "007" if the caller `infers`
    the kinds.
    """
    number_dtypes, holds_objects = table.number_dtypes(), table.object_columns()
    candidates = {j: position for j, position in enumerate(positions) if j not in non_numbers}
    copied = [j for j, position in candidates.items() if number_dtypes[position] is not None]
    objects = {j: position for j, position in candidates.items() if holds_objects[position]}
    parsed, numbers = _parse(table, objects, NOT_NUMBERS | (LIKE_CODES if infers else 0))
    if len(parsed) == len(positions):
        return numbers

    dtypes = {number_dtypes[positions[j]] for j in copied}
    is_wide = parsed or any(float_dtype(np.dtype(each)) is np.float64 for each in dtypes)
    dtype = np.float64 if is_wide else np.float32
    if len(copied) == len(positions):
        return table.numbers(positions, dtype)
    matrix: np.ndarray = np.empty((table.n_rows, len(positions)), dtype, order="F")
    singles, errors = sorted(set(range(len(positions))).difference(copied, parsed)), {}
    for n_read, j in enumerate(singles):
        try:
            cells = read_column(j)
        except ColumnError as error:
            errors[j], cells = error, np.zeros(1, np.float32)
        if float_dtype(cells.dtype) is np.float64 and dtype is np.float32:
            narrow, dtype = matrix, np.float64
            matrix = np.empty_like(narrow, dtype)
            for earlier in singles[:n_read]:
                matrix[:, earlier] = narrow[:, earlier]
            del narrow
        matrix[:, j] = cells
    refuse(errors, names)
    if copied:
        matrix[:, copied] = table.numbers([positions[j] for j in copied], dtype)
    if parsed:
        matrix[:, parsed] = numbers
    return matrix


def _parse(table: Table, objects: dict[int, int], refused: int) -> tuple[list[int], np.ndarray]:
    """Return the columns that raise none of the `refused` flags, and their numbers.

    `objects` maps a column of the matrix to its position in the table.
    """
    columns = list(objects)
    if columns:
        flags = parse_numbers(table.objects(list(objects.values()), slice(_PROBE_ROWS)))[1]
        columns = [j for j, flag in zip(columns, flags & refused, strict=True) if not flag]
    numbers = np.empty((table.n_rows, len(columns)))
    if not columns:
        return columns, numbers
    positions, flags = [objects[j] for j in columns], np.zeros(len(columns), np.uint8)
    step = max(_PROBE_ROWS, _BLOCK_CELLS // len(columns))
    for first in range(0, table.n_rows, step):
        rows = slice(first, first + step)
        numbers[rows], found = parse_numbers(table.objects(positions, rows))
        flags |= found
    kept = np.flatnonzero(flags & refused == 0)
    return [columns[k] for k in kept], numbers if len(kept) == len(columns) else numbers[:, kept]
