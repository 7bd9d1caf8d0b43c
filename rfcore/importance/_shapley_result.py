"""Shapley values, with what plots need to label them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._columns import own_values, show_value

_MICROSECONDS_A_DAY = 86_400e6
_NUMBERS = ("number", "ignored")


@dataclass(eq=False)
class ShapleyValues:
    """Each column's part in each prediction.

    Attributes
    ----------
    values : ndarray of shape (rows, features) or (rows, features, classes or outputs)
    base_values : ndarray of shape (rows,) or (rows, classes or outputs)
        The prediction when no column is known, which is the same in every row.
    feature_names : list of str
        The columns' names, or "x0", "x1", ... if they have none.
    """

    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    # The defaults serve pickles that hold only the fields above.
    _cells: np.ndarray | None = field(default=None, repr=False)  # as read; -1 for an unseen level
    _kinds: tuple[str, ...] = field(default=(), repr=False)
    _levels: tuple[np.ndarray | None, ...] = field(default=(), repr=False)
    _output_names: list[str] | None = field(default=None, repr=False)
    _positive: int | None = field(default=None, repr=False)  # of two classes
    _quantity: str = field(default="prediction", repr=False)  # or "probability" or "score"

    def to_shap(self) -> Any:
        """Return a ``shap.Explanation`` for the plots of the shap package, which must be installed.

        Returns
        -------
        shap.Explanation
            Its `data` holds numbers in the forest's column order: levels as codes, and dates and
            durations in days. Its `display_data` holds their own values, and its `output_names`
            the classes.
        """
        import shap

        if self._cells is None:
            raise ValueError(
                "These values were pickled by rfcore 0.1.0, which kept no rows with them. "
                "Call shap_values again."
            )
        data, shown = self._cells.copy(), None
        if set(self._kinds).difference(_NUMBERS):
            shown = self._cells.astype(object)
        for j, (kind, levels) in enumerate(zip(self._kinds, self._levels, strict=True)):
            if shown is None or kind in _NUMBERS:
                continue
            texts = self._texts(j, slice(None))
            if levels is None:
                data[:, j] /= _MICROSECONDS_A_DAY
                shown[:, j] = list(map(_Days, data[:, j], texts))
            else:  # shap's scatter plot needs a place on its axis for every name
                data[:, j] = np.where(
                    data[:, j] < 0, len(levels), np.nan_to_num(data[:, j], nan=-1)
                )
                shown[:, j] = texts
        return shap.Explanation(
            self.values,
            self.base_values,
            data,
            shown,
            feature_names=self.feature_names,
            output_names=self._output_names,
        )

    def _texts(self, column: int, rows: slice) -> list[str]:
        """Some cells of a column, as the user would write them."""
        assert self._cells is not None
        cells, kind, levels = self._cells[rows, column], self._kinds[column], self._levels[column]
        texts = np.where(np.isnan(cells), "(missing)", "(unseen)").astype(object)
        known = ~np.isnan(cells) if levels is None else cells >= 0
        values = own_values(cells[known], kind, levels)
        if values.dtype.kind != "f":
            texts[known] = list(map(show_value, values))
        elif levels is not None:  # rounding could give two levels one name
            texts[known] = list(map(str, values))
        else:
            finite = self._cells[np.isfinite(self._cells[:, column]), column]
            spread = float(finite.max()) - float(finite.min()) if len(finite) else 0
            texts[known] = [show_value(each, spread) for each in values]
        return texts.tolist()


class _Days(float):
    """Prints as its date or duration.

    shap's bar and force plots take only numbers and `str`, and given a `str` its scatter plot would
    draw a tick for every date.
    """

    text: str

    def __new__(cls, days: float, text: str = "") -> "_Days":
        self = super().__new__(cls, days)
        self.text = text
        return self

    def __repr__(self) -> str:
        return self.text
