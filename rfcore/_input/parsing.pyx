# cython: freethreading_compatible=True
"""Python objects and text as float64, in one pass that also says what each column held."""

cimport numpy as cnp
from cpython.conversion cimport PyOS_string_to_double
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, fabs
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

import numpy as np

cnp.import_array()


cdef enum:
    # A block's rows stay in the cache while its columns are read, whatever the array's layout.
    BLOCK_ROWS = 64


cpdef enum:
    NOT_NUMBERS = 1  # some cell is no plain number, so the column's floats are undefined
    LIKE_CODES = 2  # some text has a leading zero, or is an integer too long for float64


cdef frozenset NUMPY_NUMBERS = frozenset(
    {np.bool_, np.float32, np.float64, np.int8, np.int16, np.int32, np.int64, np.uint8}
)


cdef inline bint is_digit(char letter) noexcept nogil:
    return c"0" <= letter <= c"9"


cdef bint is_digits(const char* text, const char* end) noexcept nogil:
    while text < end and is_digit(text[0]):
        text += 1
    return text == end


cdef int parse_text(str text, double* number) except -1:
    """Accepts no more than `amounts.parse_number`, which judges whatever this does not."""
    cdef Py_ssize_t length
    cdef const char* start
    cdef char* end
    try:
        start = PyUnicode_AsUTF8AndSize(text, &length)
        while start[0] == c" ":
            start += 1
            length -= 1
        while length and start[length - 1] == c" ":
            length -= 1
        number[0] = PyOS_string_to_double(start, &end, NULL)
    except ValueError:  # also from a lone surrogate
        return NOT_NUMBERS
    if end != start + length:
        return NOT_NUMBERS
    if start[0] == c"+" or start[0] == c"-":
        start += 1
    if start[0] == c"0" and is_digit(start[1]):
        return LIKE_CODES
    return LIKE_CODES if fabs(number[0]) >= 2.0 ** 53 and is_digits(start, end) else 0


cdef inline int parse_cell(object cell, double* number) except -1:
    if type(cell) is float:
        number[0] = cell
    elif type(cell) is bool:
        number[0] = cell is True
    elif cell is None:
        number[0] = NAN
    elif type(cell) is str:
        return parse_text(<str>cell, number)
    elif type(cell) is int or type(cell) in NUMPY_NUMBERS:
        try:
            number[0] = cell
        except OverflowError:
            return NOT_NUMBERS
    else:
        return NOT_NUMBERS
    return 0


def parse_numbers(cnp.ndarray cells not None):
    """Return a matrix of objects as floats with NaN for None, and the flags of each column."""
    if cnp.PyArray_TYPE(cells) != cnp.NPY_OBJECT or cnp.PyArray_NDIM(cells) != 2:
        raise TypeError("cells must be a two-dimensional array of objects.")
    cdef Py_ssize_t n_rows = cnp.PyArray_DIM(cells, 0), n_columns = cnp.PyArray_DIM(cells, 1)
    numbers, flags = np.empty_like(cells, np.float64, subok=False), np.zeros(n_columns, np.uint8)
    cdef double[:, :] out = numbers
    cdef uint8_t[::1] found = flags
    cdef Py_ssize_t first, i, j
    cdef PyObject* cell
    for first in range(0, n_rows, BLOCK_ROWS):
        for j in range(n_columns):
            for i in range(first, min(first + BLOCK_ROWS, n_rows)):
                if found[j] & NOT_NUMBERS:
                    break
                # A field of a structured array need not be aligned, and NumPy reads NULL as None.
                memcpy(&cell, cnp.PyArray_GETPTR2(cells, i, j), sizeof(cell))
                found[j] |= parse_cell(<object>cell if cell else None, &out[i, j])
        PyErr_CheckSignals()
    return numbers, flags
