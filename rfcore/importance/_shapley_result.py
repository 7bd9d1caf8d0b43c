"""Shapley values, with what plots need to label them."""

from typing import Any

import numpy as np

from .._base.warn import DataWarning, warn
from ._columns import own_values, show_value

_MICROSECONDS_A_DAY = 86_400e6
_PUBLIC = ("values", "base_values", "feature_names")
_PRIVATE = {
    "_cells": None,  # rows x features, as the forest reads them; -1 for an unseen level
    "_kinds": (),
    "_levels": (),
    "_output_names": None,
    "_positive": None,  # of two classes
    "_quantity": "prediction",  # what the values add up to; or "probability" or "score"
    "_unlike_x": None,  # why np.asarray(X) is not the data that shap's plots need
}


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

    __slots__ = (*_PUBLIC, *_PRIVATE, "__weakref__")
    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    _cells: np.ndarray | None
    _kinds: tuple[str, ...]
    _levels: tuple[np.ndarray | None, ...]
    _output_names: list[str] | None
    _positive: int | None
    _quantity: str
    _unlike_x: str | None

    def __init__(self, **state: Any) -> None:
        self.__setstate__(state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_PUBLIC, *_PRIVATE)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in (_PRIVATE | state).items():  # pickles of 0.1.0 hold only public names
            setattr(self, name, value)

    def __repr__(self) -> str:
        return f"ShapleyValues({', '.join(f'{n}={getattr(self, n)!r}' for n in _PUBLIC)})"

    def __dir__(self) -> list[str]:
        return dir(type(self))  # without reading __dict__, which may warn

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """For ``shap.Explanation(**vars(result), data=np.asarray(X))``, which 0.1.0 documented."""
        if self._unlike_x is not None:
            warn(
                f"X as an array cannot be the data of a shap.Explanation: {self._unlike_x}. "
                "Use the result's to_shap() instead.",
                DataWarning,
            )
        return {name: getattr(self, name) for name in _PUBLIC}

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
        if set(self._kinds) != {"number"}:
            shown = self._cells.astype(object)
        for j, (kind, levels) in enumerate(zip(self._kinds, self._levels, strict=True)):
            if shown is None or kind == "number":
                continue
            texts = self._texts(j, slice(None))
            if levels is None:
                data[:, j] /= _MICROSECONDS_A_DAY
                shown[:, j] = list(map(_Label, texts))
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
        # Rounding could give two levels one name.
        show: Any = str if levels is not None and values.dtype.kind == "f" else show_value
        texts[known] = list(map(show, values))
        return texts.tolist()


class _Label:
    """Prints as its text. Given a `str`, shap's scatter plot would draw a tick for every date."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text
