"""The methods that both forests have."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._fit.settings import Settings
from .._fit.training import read_data, train
from .._fit.updating import fit_batch, read_warm_start
from .._grow.training_set import TrainingSet
from .._input.pairing import warn_of_other_order
from .._model.model import Model
from .._model.prediction import find_leaves, find_paths
from .._uncertainty import neighbours
from .attributes import TreeAttributes

if TYPE_CHECKING:
    from .._inspect.tree_view import TreeView

PARAMETER_DOCS = """
    n_estimators : int or "auto", default=100
        The number of trees. "auto" doubles it, from 100 up to 1,000, while that still lowers the
        out-of-bag (OOB) Brier score or squared error.
    max_features : int, float, "sqrt", "log2", "oob" or None
        Candidate columns at each node: a count, a share, a rule, or None for all. "oob" chooses
        the count with the best `oob_score`. The default is "sqrt" for classes and 1.0 otherwise.
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_samples_split : int or float, default=2
        The fewest distinct rows, or share of rows, that a node needs to be split.
    min_samples_leaf : int, float or "oob", default=1
        The fewest distinct rows, or share of rows, in a leaf. "oob" chooses among 1, 3, 10, 30, ...
        by `oob_score`.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_leaf_nodes : int, optional
        The most leaves. The best splits are made first.
    min_impurity_decrease : float, default=0.0
        The least weighted decrease of impurity that a split must bring.
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning.
    monotonic_cst : array-like of -1, 0 and 1, or a dict by column name, optional
        By column: the prediction may only fall, is free, or may only rise with it.
    bootstrap : bool
        Whether each tree grows on rows drawn at random, or on all rows. The default is True for
        random forests and False for extra trees.
    replace : bool, default=True
        With False, a tree draws distinct rows, by default 63.2% of them.
    max_samples : int or float, optional
        The draws per tree, as a count or a share of the total weight. By default the row count.
        With `groups` it counts groups. With `class_sampling` a share is of the rarest class.
    oob_score : bool, str or callable, default=False
        Whether to compute OOB figures, and by which metric: a name, or ``f(y_true, y_pred)``.
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    text_features : names, positions or a mask, optional
        Columns to read by their words, beside those that hold free text.
    time_feature : "auto", a name, a position or None, default="auto"
        The column that orders the rows. "auto" takes the date column that they follow best. A fit
        that reads OOB rows then also checks how well earlier rows predict later ones.
    keep_rows : bool, default=False
        Whether to keep the training targets and each leaf's rows, also in model files. Quantiles,
        intervals, sets and similar rows need them.
    warm_start : bool, default=False
        Whether `fit` adds to the trees of the last fit.
    max_trees : int, optional
        With `partial_fit`, keep only this many of the newest trees.
    n_jobs : int, optional
        Threads. By default joblib's setting, else all usable cores. It never changes a result.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : int, default=0
        From 1 up, `fit` shows a progress bar.
"""


class Forest(TreeAttributes):
    _is_bagged = True
    __metadata_request__partial_fit: ClassVar = {"groups": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the forest. If this fails or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
            May hold text, categories, dates and gaps.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            With a bootstrap, the odds that a row is drawn.
        groups : array-like of shape (rows,), optional
            A label for each row. Trees draw whole groups, so that every out-of-bag figure is
            about groups that the trees have not seen.

        Returns
        -------
        self
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups)
        settings = self._settings()
        self._model = train(settings, *self._read_for_fit(settings, X, y, sample_weight, groups))
        return self

    def _read_for_fit(
        self, settings: Settings, X: Any, y: Any, weights: Any, groups: Any = None
    ) -> tuple[TrainingSet, Model | None]:
        """The training set, and in a warm start the model to add to."""
        if settings.warm_start and self.__sklearn_is_fitted__():
            return read_warm_start(settings, self._model, X, y, weights, groups)
        return read_data(settings, X, y, weights, groups), None

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Grow `n_estimators` more trees on this batch alone, and keep the newest `max_trees`.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `fit`. A batch may lack classes and categories, or bring new ones.
        classes : array-like, optional
            Fixes the set of classes from now on; one list per output if there are several.

        Returns
        -------
        self
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups)
        model = vars(self).get("_model")
        self._model = fit_batch(self._settings(), model, X, y, classes, sample_weight, groups)
        return self

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of the leaf that each row reaches, of shape (rows, trees)."""
        return find_leaves(self._fitted().router, self._read(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, np.ndarray]:
        """Return the nodes that each row passes.

        Returns
        -------
        indicator : CSR matrix of shape (rows, nodes of all trees)
        n_nodes_ptr : ndarray of shape (trees + 1,)
            Each tree's first column in `indicator`.
        """
        model, matrix = self._fitted(), self._read(X)
        return find_paths(model.router, matrix, self.n_jobs), model.trees.node_start.copy()

    def to_sklearn(self) -> Any:
        """Return the same forest as a fitted scikit-learn estimator.

        Refuses unordered categories, calibration and a decision threshold, which scikit-learn
        cannot express, and warns where its float32 input merges thresholds.
        """
        from .._inspect.sklearn_export import to_sklearn

        return to_sklearn(self)

    def similar_rows(self, X: Any, k: int = 10) -> neighbours.SimilarRows:
        """Return the training rows behind each prediction. Needs ``keep_rows=True``.

        A training row's weight is its share of the in-bag weight of the leaf reached, as a mean
        over the trees. Over all training rows the weights sum to 1. They reproduce the prediction,
        unless absolute error, constraints, hard voting or calibration changed it.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        k : int, default=10
            How many training rows to return for each row.

        Returns
        -------
        indices : ndarray of shape (rows, k)
            Positions in the training table, heaviest first. Unused places hold -1.
        weights : ndarray of shape (rows, k)
            Unused places hold 0.
        """
        return neighbours.similar_rows(self._fitted(), self._read(X), k, self.n_jobs)

    def __len__(self) -> int:
        return self.n_estimators_

    def __bool__(self) -> bool:
        return True  # not len(), which an unfitted forest lacks

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> "Iterator[TreeView]":
        return iter(self.estimators_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
