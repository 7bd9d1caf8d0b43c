"""Class labels in the types that ONNX has."""

import numpy as np

from .._input.cells import microseconds, plain_value
from .._input.labels import label_family
from .graph import utf8


def label_table(classes: np.ndarray) -> np.ndarray:
    """Booleans, int64, uint64 or doubles where one of those holds the labels, and else text.

    Dates and durations are microseconds, as in the inputs.
    """
    kind = classes.dtype.kind
    if kind == "b" or (kind == "u" and classes.max() > np.iinfo(np.int64).max):
        return classes
    if kind in "iuf":
        return classes.astype(float if kind == "f" else np.int64)
    if kind in "Mm":
        return microseconds(classes).astype(float)
    if label_family(classes) in ("dates", "durations"):
        return np.array([plain_value(label) for label in classes], float)
    texts = [
        label.decode(errors="surrogateescape") if isinstance(label, bytes) else str(label)
        for label in classes.tolist()
    ]
    for text in texts:
        utf8(text, "y has the label")
    return np.array(texts, object)
