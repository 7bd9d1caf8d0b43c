"""The transformer that fills gaps."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from .._base.sklearn import TransformerMixin, renames_output
from .._fit.parameters import FLAG, check_values, whole
from .._fit.recounting import read_counting_copies_once
from .._imputing.fitting import Plan, fit_imputation
from .._imputing.imputation import Imputation
from .._imputing.sheet import Sheet
from .._imputing.storing import MOST_PASSES, restore_imputation, store_imputation
from .._imputing.writers import writer_for
from .._imputing.writing import fill_sparse, write_fills
from .._input import read_like, read_training
from .._input.errors import listing
from .._input.reading import open_table
from .._input.selection import by_position, locate_columns
from .._input.sparse import is_sparse
from .._model.trees import MAX_TREES
from .attributes import ColumnAttributes

_OPTIONS = {
    "n_estimators": [whole(1, MAX_TREES)],
    "max_iter": [whole(1, MOST_PASSES)],
    "add_indicator": [FLAG],
}


class Imputer(TransformerMixin, ColumnAttributes):
    """A transformer that fills gaps.

    Parameters
    ----------
    n_estimators : int, default=30
        The trees in each column's forest.
    max_iter : int, default=2
        The passes over the columns. The first reads the gaps as they are, and each later one reads
        the fills of the one before. Each takes about as much time and space as the first.
    add_indicator : bool, default=False
        Whether to append a column of flags for each column that had gaps at fit.
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    text_features : names, positions or a mask, optional
        Columns to read as free text, beside those that look like it. Their words help to fill
        other columns, and their own gaps stay.
    n_jobs : int, optional
        Threads. By default joblib's setting, else all usable cores. It never changes a result.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : int, default=0
        From 1 up, `fit` shows a progress bar.
    """

    _model: Imputation
    _fitted: Callable[[], Imputation]
    add_indicator: bool

    def __init__(
        self,
        n_estimators: int = 30,
        *,
        max_iter: int = 2,
        add_indicator: bool = False,
        categorical_features: Any = "from_dtype",
        text_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _stored_model(self) -> dict[str, Any]:
        return store_imputation(self._fitted())

    def _restore_model(self, stored: Any, version: int, parameters: dict[str, Any]) -> Imputation:
        return restore_imputation(stored)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow a forest for each column. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
            May hold text, categories, dates and gaps.
        y : None
            Not read. Pipelines pass it.

        Returns
        -------
        self
        """
        own = self._parameters()
        check_values(type(self).__name__, own, _OPTIONS)
        plan = Plan(**{name: own[name] for name in Plan.__annotations__})
        marks, texts = own["categorical_features"], own["text_features"]
        read = partial(read_training, X, marks, text_features=texts)
        schema, matrix, _ = read_counting_copies_once(read, None, own["n_jobs"])
        self._model = fit_imputation(plan, schema, matrix, None if is_sparse(X) else open_table(X))
        return self

    def transform(self, X: Any) -> Any:
        """Return a copy of X with its gaps filled: the same kind of table, with the same types.

        A list of rows gives an array. Gaps stay in the columns whose `oob_errors_` is NaN.
        """
        model, owner = self._fitted(), type(self).__name__
        schema = model.schema
        sheet = Sheet(read_like(X, schema, owner), schema.n_columns)
        fills, marks = model.fill(sheet, self.n_jobs), {}
        for j, name in self._indicators(self._names()).items():
            marks[name] = np.zeros(sheet.n_rows, bool)
            marks[name][sheet.gaps.get(j, [])] = True
        if is_sparse(X):
            positions = by_position(X.shape[1], schema, owner)
            return fill_sparse(X, positions, fills, list(marks.values()))
        table = open_table(X)
        positions = locate_columns(table, schema, owner, [])
        if renames_output(self) and positions != list(range(table.n_columns)):
            raise ValueError(
                "set_output names the columns in the order of the fit, and X has others or another "
                "order. Pass the columns of the fit, in its order."
            )
        if taken := [name for name in table.labels or () if name in marks]:
            raise ValueError(
                f"X already has the columns {listing(taken)}, which add_indicator would add. "
                "Rename or drop them."
            )
        writer = writer_for(table)
        write_fills(writer, positions, model, sheet, fills)
        return writer.close(marks)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit on X, and return `transform` of X."""
        return self.fit(X).transform(X)

    def _names(self) -> list[str]:
        schema = self._fitted().schema
        return list(schema.names or (f"x{j}" for j in range(schema.n_columns)))

    def _indicators(self, names: list[str]) -> dict[int, str]:
        columns = np.flatnonzero(self._model.had_gaps).tolist() if self.add_indicator else []
        return {j: f"missingindicator_{names[j]}" for j in columns}

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of the fit, or these, and then those of the flags."""
        names = self._names()
        if input_features is not None:
            if self._model.schema.names and list(input_features) != names:
                raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
            if len(input_features) != len(names):
                raise ValueError(
                    f"input_features should have length equal to the {len(names)} columns of the "
                    f"fit, but has {len(input_features)}."
                )
            names = list(input_features)
        return np.array([*names, *self._indicators(names).values()], object)

    @property
    def oob_errors_(self) -> np.ndarray:
        """By column, the out-of-bag error as a share of that of its mean or commonest level.

        Near 0 the fills are nearly exact, and at 1 they are that mean or level. It is NaN for a
        column that is not filled: an identifier, free text, or one that held only gaps.
        """
        model = self._fitted()
        errors = np.full(model.schema.n_columns, np.nan)
        errors[list(model.fillers)] = [each.error for each in model.fillers.values()]
        return errors

    @property
    def n_iter_(self) -> int:
        """The passes of the fit."""
        return self._fitted().n_passes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
