"""Read class labels and real targets, whichever library holds them."""

import datetime
import numbers
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from .errors import ColumnError
from .text import read_first

# Order matters: NumPy's timedelta64 is also an integer.
_FAMILIES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "bytes": (bytes,),
    "dates": (datetime.date, np.datetime64),
    "durations": (datetime.timedelta, np.timedelta64),
    "numbers": (numbers.Number, np.bool_),
}
_INTEGERS = (numbers.Integral, np.bool_)
_POINTED = re.compile(r"\s*[-+]?\d+\.\d+\s*")
# None and pandas' two markers, by name so that pandas need not be imported.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}
# Up to here a pass per class beats binary search, timed on a million shuffled int64 labels.
_MOST_CLASSES_TO_COMPARE = 128


def as_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return class labels as a 1-D or 2-D array, which may share memory with `y`.

    Numbers held as objects become numeric. Everything else keeps the dtype NumPy gives it.
    """
    labels = as_array(y, name)
    if labels.dtype == object:
        labels = _narrow_objects(labels, name)
    if labels.dtype.kind in "fmM":
        _refuse_non_finite(labels, name)
    if labels.dtype.kind == "f":
        fractional = labels != np.floor(labels)
        if fractional.any():
            raise ValueError(
                f"Unknown label type: continuous. {name} holds {labels[fractional][0]} in row "
                f"{_first_row(fractional)}, which is a quantity and not a class. For quantities "
                "use RandomForestRegressor and the regression metrics; if these are classes, "
                "pass them as text or whole numbers."
            )
    return labels


def encode_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of one column from `as_labels`, and each row's int32 index."""
    if labels.dtype.kind in "OUS":
        return _encode_by_hash(labels)
    if labels.dtype.kind in "biu":
        low, high = int(labels.min()), int(labels.max())
        # The table is then no longer than the labels, or tiny.
        if high - low <= max(len(labels), 1024) and high < np.iinfo(np.intp).max:
            return _encode_by_table(labels, low, high)
    return _encode_by_sort(labels)


def as_real_targets(y: Any, name: str = "y", *, allow_missing: bool = False) -> np.ndarray:
    """Return finite float64 values, 1-D or 2-D, which may share memory with `y`.

    With `allow_missing`, gaps become NaN instead of being refused.
    """
    values = as_array(y, name)
    if values.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations; convert them to numbers first.")
    if values.dtype == object:
        values = np.where(missing_objects(values), np.nan, values)
    try:
        values = np.require(values, np.float64, "A")  # Dask may hand over unaligned memory
    except (TypeError, ValueError, OverflowError) as error:
        if (amounts := _read_amounts(values)) is None:
            raise ValueError(
                f"{name} must hold real numbers: {error}. Convert it to numbers."
            ) from None
        values = amounts
    _refuse_non_finite(values, name, allow_missing=allow_missing)
    return values


def _read_amounts(values: np.ndarray) -> np.ndarray | None:
    """One column of text such as "$1,250", if it has one reading."""
    cells = values.ravel().tolist()
    texts = list({each: None for each in cells if type(each) is str})
    if len(cells) > len(values) or not texts:
        return None
    with suppress(ColumnError, TypeError, OverflowError):
        if not (reading := read_first(texts)) or reading.kind != "number":
            return None
        # No notation is kept for targets, so "1.250" must mean here what it would alone.
        if reading.notation.decimal != "," or not any(map(_POINTED.fullmatch, texts)):
            amounts = [reading.values.get(each, each) for each in cells]
            return np.array(amounts, float).reshape(values.shape)
    return None


def label_family(labels: np.ndarray) -> str:
    """Name what an array from `as_labels` holds. Labels of two families are never equal."""
    return _family(type(labels.flat[0]))


def _family(value_type: type) -> str:
    for family, members in _FAMILIES.items():
        if issubclass(value_type, members):
            return family
    return f"{value_type.__name__} objects"


def as_array(values: Any, name: str) -> np.ndarray:
    """Convert to a non-empty 1-D or 2-D array in which gaps and mixed types are still visible."""
    if values is None:
        raise ValueError(f"{name}: Expected array-like (array or non-string sequence), got None.")
    if hasattr(type(values), "toarray"):
        raise ValueError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    try:
        array = np.asarray(_expose_arrow_nulls(values))
    except ValueError as error:
        raise ValueError(f"{name} must have equally many values in each row: {error}") from None
    if array.ndim not in (1, 2):
        found = f"shape {array.shape}" if array.ndim else f"a single {type(values).__name__}"
        raise ValueError(f"{name} must be a 1-D or 2-D array or list, but got {found}.")
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}); at least one value is needed.")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must not hold complex numbers.")
    if array.dtype.kind == "V":
        raise ValueError(
            f"{name} is a structured array. Pass one of its fields; or, if they are an event and "
            "its time, use RandomSurvivalForest and the survival metrics."
        )
    if np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), array.astype(object))
    if array.dtype.kind == "T":
        return array.astype(object)
    if array.dtype.kind in "US" and not hasattr(values, "__array__"):
        # NumPy turns the list ["a", 1, nan] into the text "a", "1", "nan".
        objects = np.array(values, dtype=object)
        if {_family(each) for each in _types_in(objects)} != {label_family(array)}:
            return objects
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _expose_arrow_nulls(values: Any) -> Any:
    """Turn Arrow data with nulls into lists: `__array__` fills a chunked dictionary's nulls."""
    if hasattr(type(values), "itercolumns") and any(each.null_count for each in values.columns):
        return list(zip(*(each.to_pylist() for each in values.columns), strict=True))
    if hasattr(type(values), "iterchunks") and values.null_count:
        return values.to_pylist()
    return values


def _types_in(objects: np.ndarray) -> set[type]:
    return set(map(type, objects.ravel().tolist()))


def missing_objects(objects: np.ndarray) -> np.ndarray:
    def is_missing(value: Any) -> bool:
        if isinstance(value, float | Decimal | np.generic):
            return bool(value != value)
        return type(value).__name__ in _MISSING_TYPES

    return np.fromiter(map(is_missing, objects.flat), bool, objects.size).reshape(objects.shape)


def _narrow_objects(objects: np.ndarray, name: str) -> np.ndarray:
    """Check that object labels are present and of one family, and make numbers numeric."""
    types = _types_in(objects)
    if not all(issubclass(each, (str, bytes, int)) for each in types):
        _refuse_missing(missing_objects(objects), name)
    families = sorted({_family(each) for each in types})
    if len(families) > 1:
        raise ValueError(f"{name} mixes {' and '.join(families)}. Give all labels one type.")
    if families == ["numbers"]:
        if not all(issubclass(each, _INTEGERS) for each in types):
            return as_real_targets(objects, name)
        integers = np.array(objects.tolist())
        # Integers that fit no integer dtype would be rounded to floats, merging classes.
        return objects if integers.dtype.kind == "f" else integers
    if families not in (["text"], ["bytes"]):
        try:
            sorted(set(objects.flat))
        except TypeError as error:
            raise ValueError(
                f"Unknown label type: {name} holds {families[0]} that cannot be hashed and "
                f"sorted ({error}). Use text or whole numbers, one label per row."
            ) from None
    return objects


def _refuse_non_finite(values: np.ndarray, name: str, *, allow_missing: bool = False) -> None:
    if np.isfinite(values).all():
        return
    if not allow_missing:
        _refuse_missing(np.isnan(values), name)
    infinite = np.isinf(values)
    if infinite.any():
        raise ValueError(
            f"{name} contains infinity in row {_first_row(infinite)}. "
            "Drop such rows or give them finite values."
        )


def _refuse_missing(missing: np.ndarray, name: str) -> None:
    if missing.any():
        raise ValueError(
            f"{name} contains NaN, None or another missing value in row {_first_row(missing)} "
            f"({missing.sum()} missing in all). Drop such rows or fill them in."
        )


def _first_row(mask: np.ndarray) -> int:
    return int(np.nonzero(mask)[0][0])


def _encode_by_table(labels: np.ndarray, low: int, high: int) -> tuple[np.ndarray, np.ndarray]:
    """Encode integers in a narrow range by look-up, with no sort."""
    offsets = labels.astype(np.intp, copy=False)
    if low:
        offsets = offsets - low
    present = np.zeros(high - low + 1, dtype=bool)
    present[offsets] = True
    classes = (np.flatnonzero(present) + low).astype(labels.dtype)
    if present.all():
        return classes, offsets.astype(np.int32)
    return classes, (np.cumsum(present, dtype=np.int32) - 1)[offsets]


def _encode_by_sort(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encode floats, dates and integers that lie far apart."""
    # With few distinct values this is faster than np.unique, which hashes.
    ordered = np.sort(labels)
    classes = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(classes) > _MOST_CLASSES_TO_COMPARE:
        return classes, np.searchsorted(classes, labels).astype(np.int32)
    codes = np.zeros(len(labels), dtype=np.uint8)
    for label in classes[1:]:
        codes += labels >= label
    return classes, codes.astype(np.int32)


def _encode_by_hash(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encode text and objects, which compare slowly, sorting only the distinct values."""
    values = labels.tolist()
    code_of = {value: code for code, value in enumerate(sorted(set(values)))}
    classes = np.fromiter(code_of, dtype=labels.dtype, count=len(code_of))
    return classes, np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
