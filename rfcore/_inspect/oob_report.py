"""The out-of-bag report."""

from typing import Any

import numpy as np

from .._base.text import printable
from .._input.targets import Classes, class_counts
from .._model.model import OutOfBag
from ..metrics._ratios import ratio
from .pickles import unpickling, versioned

_MOST_MATRIX_CLASSES = 30  # beyond this the printed confusion matrix fits no screen


class OutOfBagReport:
    """Out-of-bag figures. Print it for a table, or call `as_dict`."""

    def __init__(self, oob: OutOfBag, classes: Classes | None, positive: int | None = None) -> None:
        """`positive` is the code of the class that two-class metrics and thresholds are about."""
        self._n_rows, self._n_scored = len(oob.means), oob.n_scored
        self._error, self._fit = float(oob.error_curve[-1]), oob.fit
        self._classes, self._confusions = classes, oob.confusions
        self._positive = positive if class_counts(classes).tolist() == [2] else None

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_report, versioned(attributes=dict(vars(self)))

    def as_dict(self) -> dict[str, Any]:
        """Return the figures as plain Python values.

        Returns
        -------
        dict
            "n_rows" and "n_scored"; then for a regressor "r2", "rmse" and "mae"; for a classifier
            "accuracy", "classes" ({label: {"precision", "recall", "f1", "support"}}) and
            "confusion_matrix" (a row for each true class). With several outputs, those last two
            are in each entry of "outputs". With two classes there is also "positive_class".
        """
        figures: dict[str, Any] = {"n_rows": self._n_rows, "n_scored": self._n_scored}
        if self._classes is None:
            return figures | dict(zip(("r2", "rmse", "mae"), self._fit, strict=True))
        figures["accuracy"] = 1 - self._error
        if self._positive is not None:
            figures["positive_class"] = self._classes[0].tolist()[self._positive]
        outputs = [
            {"classes": _by_class(cells, classes), "confusion_matrix": _matrix(cells, len(classes))}
            for cells, classes in zip(self._confusions, self._classes, strict=True)
        ]
        return figures | (outputs[0] if len(outputs) == 1 else {"outputs": outputs})

    def __repr__(self) -> str:
        blocks = [f"Out-of-bag report: {self._n_scored:,} of {self._n_rows:,} rows scored"]
        if self._classes is None:
            names = ("R²", "RMSE", "MAE")
            blocks.append(_table([[n, f"{v:.4g}"] for n, v in zip(names, self._fit, strict=True)]))
            return "\n\n".join(blocks)
        blocks.append(f"accuracy  {1 - self._error:.4f}")
        if self._positive is not None:
            blocks[-1] += f"\npositive class  {printable(self._classes[0][self._positive])}"
        for k, (cells, classes) in enumerate(zip(self._confusions, self._classes, strict=True)):
            if len(self._classes) > 1:
                blocks.append(f"output {k}")
            blocks += _class_tables(cells, classes)
        return "\n\n".join(blocks)


def restore_report(state: dict[str, Any]) -> OutOfBagReport:
    with unpickling(state, "report"):
        report = OutOfBagReport.__new__(OutOfBagReport)
        vars(report).update(state["attributes"])
        return report


def _by_class(cells: np.ndarray, classes: np.ndarray) -> dict[Any, dict[str, float]]:
    true, predicted, count = cells.T
    support, claimed = (np.bincount(c, count, len(classes)) for c in (true, predicted))
    hits = np.bincount(true, count * (true == predicted), len(classes))
    ratios = {name: ratio(name, hits, claimed, support) for name in ("precision", "recall", "f1")}
    return {
        label: {name: float(each[k]) for name, each in ratios.items()}
        | {"support": int(support[k])}
        for k, label in enumerate(classes.tolist())
    }


def _matrix(cells: np.ndarray, n_classes: int) -> list[list[int]]:
    matrix = np.zeros((n_classes, n_classes), np.int64)
    matrix[cells[:, 0], cells[:, 1]] = cells[:, 2]
    return matrix.tolist()


def _class_tables(cells: np.ndarray, classes: np.ndarray) -> list[str]:
    names = list(map(printable, classes))
    rows = [["class", "precision", "recall", "F1", "support"]]
    for name, figures in zip(names, _by_class(cells, classes).values(), strict=True):
        *shares, support = figures.values()
        rows.append([name, *(f"{share:.4f}" for share in shares), f"{support:,}"])
    if len(classes) > _MOST_MATRIX_CLASSES:
        return [_table(rows), "The confusion matrix is in as_dict()."]
    counts = [[f"{n:,}" for n in row] for row in _matrix(cells, len(classes))]
    matrix = [[name, *row] for name, row in zip(names, counts, strict=True)]
    return [_table(rows), _table([["true \\ predicted", *names], *matrix])]


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
